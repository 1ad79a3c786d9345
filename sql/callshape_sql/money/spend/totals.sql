-- The traced spend in a range of time, or with $is_whole_bill the whole ledger, for each selection in `conditions`, split by the keys in $by.
-- A line counts where its hour starts. It is in a selection if it meets all its conditions, each a key and a regex.
-- A missing value matches as '(none)'. A model is shown as its family, and matches by either name.
with ledger as (
    select *, 'traced' as kind from derived.traced_lines
    union all by name
    select * from derived.billed_lines where $is_whole_bill and kind <> 'unbilled'
),

lines as materialized (
    -- Grouped first, so that names are worked on once each.
    select
        row_number() over () as line_no,
        struct_pack(workload, model, provider, environment, day, service_version, dimensions) as line,
        kind,
        derived.source_of(kind, workload, biller, model) as source,
        sum(coalesce(columns(['effective_usd', 'confirmed_usd', 'expected_usd', 'unpriced_uncached_usd', 'calls', 'unpriced_calls', 'incomplete_calls']), 0))
    from ledger
    where org = $org and derived.in_range(hour_ns, $start_ns, $end_ns)
    group by workload, model, provider, environment, day, service_version, dimensions, kind, biller
),

line_values as materialized (
    select line_no, key, coalesce(derived.key_value(key, line), '(none)') as value
    from lines, (select distinct key from conditions)
),

matching_values as (
    select selection, key, value, condition_count
    from (select distinct key, value from line_values)
    join (select *, count(*) over (partition by selection) as condition_count from conditions) using (key)
    where regexp_full_match(value, regex) or (key = 'model' and regexp_full_match(derived.family(value), regex))
),

selected as (
    select selection, line_no
    from line_values
    join matching_values using (key, value)
    group by selection, line_no
    having count(*) = min(condition_count)
)

select
    selection,
    list_transform(
        $by::varchar[],
        lambda key: case key
            when 'model' then derived.family(line.model)
            when '(kind)' then kind
            when '(source)' then source
            else derived.key_value(key, line)
        end
    ) as keys,
    case when sum(unpriced_calls) < sum(calls) or sum(calls) = 0 or bool_or(kind <> 'traced') then sum(effective_usd)::double end as usd,
    sum(columns(['confirmed_usd', 'expected_usd', 'unpriced_uncached_usd']))::double,
    sum(columns(['calls', 'unpriced_calls', 'incomplete_calls']))
from selected
join lines using (line_no)
group by selection, keys
order by selection, case when ($by::varchar[])[1] in ('day', 'month') then keys[1] end, usd desc nulls last, calls desc, keys;
