-- The traced dollars of each hour from $first_ns on, for the workloads that have a costly one within the range.
with hours as materialized (
    select workload, hour_ns, sum(effective_usd)::double as usd
    from derived.traced_lines
    where org = $org and derived.in_range(hour_ns, $first_ns, $end_ns)
    group by all
)

select workload, hour_ns // derived.minutes(60) as hour, usd
from hours
where workload in (select workload from hours where hour_ns >= $start_ns and usd >= threshold.min_spike_usd())
order by workload, hour;
