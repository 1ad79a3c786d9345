-- Serves an earlier version of a window, in place of any other rollback.
begin;
update store.rollbacks set released_at = now() where org = $org and window_days = $days and released_at is null;
insert into store.rollbacks values ($org, $days, $version, $reason, now(), null);
commit;
