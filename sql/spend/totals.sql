-- The spend between two times, split by $by: one of BUILT_IN_SPLITS in schemas/config.py, a dimension, or 'nothing'.
select
    case $by
        when 'nothing' then null
        when 'workload' then workload
        when 'model' then derived.family(model)
        when 'provider' then seller
        when 'environment' then environment
        when 'day' then derived.date_of(day)::varchar
        when 'service.version' then service_version
        else dimensions ->> ('/' || $by)
    end as key,
    case when sum(unpriced_calls) < sum(calls) then sum(usd)::double end as usd,
    sum(columns(['billed_usd', 'uncached_usd']))::double,
    round(sum(columns(['calls', 'unpriced_calls', 'incomplete_calls'])))::bigint
from (
    -- Grouped first, so that names are worked on once each.
    select workload, model, seller, environment, day, service_version, dimensions, sum(columns('calls$|usd$'))
    from derived.spend_lines
    where org = $org and first_ns > greatest($from_ns::hugeint, 0) and first_ns <= $to_ns
    group by workload, model, seller, environment, day, service_version, dimensions
)
group by key
order by case when $by = 'day' then key end, usd desc nulls last, calls desc, key;
