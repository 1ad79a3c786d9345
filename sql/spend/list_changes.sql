-- The changes that were found with a version, oldest first.
select
    workload, changed_at::date as since, changed_at::timestamptz as changed_at, cause, before, after, usd_per_month, release,
    is_billed_rate
from store.changes
where org = $org and version = $version
order by changed_at, workload, cause;
