-- For each budget and workload, the month's spend that meets all the budget's `conditions`, and that spend's share of
-- the workload's since the time that `recent` gives.
with lines as materialized (
    select
        row_number() over () as line,
        workload,
        map_concat(derived.dimension_map(dimensions, service_version), map {
            'workload': workload, 'model': model, 'provider': seller, 'environment': environment
        }) as keys,
        month_usd,
        calls,
        unpriced_calls,
        recent_usd / nullif(sum(recent_usd) over (partition by workload), 0) as recent_share
    from (
        select
            workload, model, seller, environment, service_version, dimensions,
            coalesce(sum(usd) filter (first_ns >= $month_ns), 0) as month_usd,
            coalesce(sum(calls) filter (first_ns >= $month_ns), 0) as calls,
            coalesce(sum(unpriced_calls) filter (first_ns >= $month_ns), 0) as unpriced_calls,
            coalesce(sum(usd) filter (first_ns >= recent.since_ns), 0) as recent_usd
        from derived.spend_lines
        left join recent using (workload)
        where org = $org and first_ns >= least($month_ns, recent.since_ns) and first_ns <= $as_of_ns
        group by all
    )
),

pairs as materialized (
    select line, unnest(map_entries(keys), recursive := true) from lines
),

matching_values as (
    select budget, key, value, condition_count
    from (select distinct key, value from pairs)
    join conditions using (key)
    where regexp_full_match(value, regex) or (key = 'model' and regexp_full_match(derived.family(value), regex))
),

matching_lines as (
    select budget, line from pairs join matching_values using (key, value) group by budget, line having count(*) = min(condition_count)
)

select
    budget,
    workload,
    sum(month_usd)::double as month_usd,
    sum(calls) as calls,
    sum(unpriced_calls) as unpriced_calls,
    coalesce(sum(recent_share), 0)::double as recent_share
from matching_lines
join lines using (line)
group by budget, workload
order by budget, workload;
