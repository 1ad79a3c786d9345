-- Spend by day, workload and model, on the calls that are stored. Unpriced calls are counted apart.
select
    org,
    started_at::date as day,
    workload,
    model,
    count(*) as calls,
    round(sum(cost_usd), 8) as priced_usd,
    count(*) - count(cost_usd) as unpriced_calls
from calls
group by org, day, workload, model
order by org, day, priced_usd desc, workload, model;
