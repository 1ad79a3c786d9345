-- Each workload's units and dollars by day, weighted for sampling. `periods` numbers the stretches between the changes
-- in what its units cost; the first is 0.
select
    unit.workload,
    store.day_of(start_ns) as day,
    coalesce(period, 0) as period,
    sum(coalesce(weight, 1)::decimal(28, 9))::double as units,
    count(*) as real_units,
    count(*) filter (cost_usd is null) as unpriced_units,
    sum((coalesce(weight, 1) * (spent_usd + discount_usd))::decimal(38, 12))::double as list_usd,
    sum((coalesce(weight, 1) * discount_usd)::decimal(38, 12))::double as discount_usd,
    sum((coalesce(weight, 1) * billed_usd)::decimal(38, 12))::double as billed_usd,
    min(start_ns) as first_ns,
    max(start_ns) as last_ns
from (
    from derived.units
    where org = $org and call_count > 0 and derived.in_range(start_ns, $start_ns, $end_ns)
) as unit
asof left join periods on periods.workload = unit.workload and periods.since_ns <= unit.start_ns
group by all
order by all;
