-- Each workload's traced dollars by day, with the units that its calls come to.
-- `periods` numbers the stretches between the changes in what a unit costs; the first is 0.
-- Calls are turned into units by the period's usual calls to a unit, so how they are grouped moves no dollar between days.
with days as (
    select
        line.workload,
        day,
        coalesce(period, 0) as period,
        sum(columns(['calls', 'unpriced_calls'])::decimal(28, 9))::double,
        sum(columns(['list_usd', 'effective_usd', 'confirmed_usd']))::double
    from (from derived.traced_lines where org = $org and not is_subscription and derived.in_range(hour_ns, $start_ns, $end_ns)) as line
    asof left join periods on periods.workload = line.workload and periods.since_ns <= line.first_ns
    group by line.workload, day, coalesce(period, 0)
),

unit_sizes as (
    select
        unit.workload,
        coalesce(period, 0) as period,
        sum(served_calls * exact_weight) filter (not is_young) / sum(exact_weight) filter (not is_young) as calls_per_unit,
        sum(served_calls * exact_weight) / sum(exact_weight) as calls_per_any_unit
    from (
        select *, coalesce(weight, 1)::decimal(18, 6) as exact_weight
        from derived.window_units($org, $start_ns::bigint, $end_ns::bigint)
        where call_count > 0
    ) as unit
    asof left join periods on periods.workload = unit.workload and periods.since_ns <= unit.start_ns
    group by unit.workload, coalesce(period, 0)
)

select days.*, calls / coalesce(nullif(calls_per_unit, 0), nullif(calls_per_any_unit, 0), 1) as units
from days
left join unit_sizes using (workload, period)
order by workload, day, period;
