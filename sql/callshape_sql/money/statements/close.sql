-- Freezes a month's statement.
insert into store.closed_lines by name select * from derived.open_lines where org = $org and month = $month;

insert into store.closings by name
select $org as org, $month as month, now()::timestamp as closed_at, coalesce(sum(usd), 0) as total_usd, $unbilled_days as unbilled_days
from store.closed_lines
where org = $org and month = $month and is_billed;
