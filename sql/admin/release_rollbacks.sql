-- Ends an org's rollbacks, and returns how many there were.
select count(*) from store.rollbacks where org = $org and released_at is null;

update store.rollbacks set released_at = now() where org = $org and released_at is null;
