select
    org,
    window_days,
    coalesce(rollbacks.version, confirmations.version) as version,
    rollbacks.version is not null as is_rollback,
    as_of::timestamptz as as_of,
    confirmed_at::timestamptz as confirmed_at,
    max(confirmations.version) over (partition by org) as last_version
from store.confirmations
left join (from store.rollbacks where released_at is null) as rollbacks using (org, window_days)
order by org, confirmed_at desc;
