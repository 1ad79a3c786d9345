-- The calls of each of `stretches`, a workload's days from `first_day` up to `end_day`, as sets of like calls with their means.
-- The units in `runaways` are left out.
-- With $by_day each day stays apart, and else each turn. `weight` is what one of the calls stands for.
-- `billed_share` is what their model and tier have lately been billed for a dollar at list prices.
with thresholds as (
    select 3 as latest_days
),

billed_days as (
    select workload, model, tier, day, sum(effective_usd) / sum(list_usd) as share
    from derived.traced_lines
    where org = $org and confirmed_usd + expected_usd > 0 and derived.in_range(hour_ns, $start_ns, $end_ns)
    group by all
    having sum(list_usd) > 0
),

billed_shares as (
    select workload, model, tier, list_median(arg_max(share, day, latest_days)) as billed_share from billed_days, thresholds group by all
),

summed as (
    select
        stretch, workload, main_family, kind, endpoint, model, tier, price_group, outcome, is_from_status, is_listed, is_cacheable,
        is_aggregate, weight, priced_ns as start_ns,
        case when $by_day then day else 0 end as on_day,
        case when $by_day then 0 else turn end as at_turn,
        case when $by_day then 0 else half end as in_half,
        sum(columns(['calls', 'units', 'unit_usd', 'unit_usd_squares'])::decimal(38, 12))::double,
        sum(columns('^list_usd$|_tokens$|^web_searches$')::decimal(38, 12))::double / sum(calls)
    from derived.like_calls
    join stretches using (workload)
    where org = $org and day >= first_day and day < end_day
        and (costly_unit_id is null or costly_unit_id not in (select unit_id::uuid from runaways))
    group by
        stretch, workload, main_family, kind, endpoint, model, tier, price_group, outcome, is_from_status, is_listed, is_cacheable,
        is_aggregate, weight, priced_ns, on_day, at_turn, in_half, list_usd is null, input_tokens is null, output_tokens is null,
        cache_read_tokens is null, derived.size_step((input_tokens / calls)::bigint, is_aggregate, (select input_size_steps from derived.settings))
),

with_shares as (
    select summed.* rename (on_day as day, at_turn as turn, in_half as half), coalesce(billed_share, 1) as billed_share
    from summed
    left join billed_shares using (workload, model, tier)
)

select * rename (is_listed as has_list_price), null::varchar as unpriced_charge from with_shares order by all;
