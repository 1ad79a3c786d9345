-- Each call with `list_usd`, what it costs while no bill is known. `cost_source` says which that is: the charge that its
-- span states, 0 for a refusal, its tokens at list prices, or the emitter's own figure. With an `unpriced_charge` it is
-- incomplete. Counts that the emitter's figure contradicts are unknown.
--
-- Grain: one row for each call, or sum of calls
-- Key: org, trace_id, span_id
-- Inputs: derived.call_usage, derived.prices
with thresholds as (
    select threshold.max_emitter_cost_ratio() as max_ratio, 0.0001 as rounding_usd
),

usage as (from derived.call_usage),

price_list as (from derived.prices),

checked as (
    select
        call.*,
        -- Where a total bears the counts out, it is the emitter's price list that is wrong.
        coalesce(
            is_listed and not has_total and stated_usd is null and missing_charge is null and token_usd > 0 and (
                emitter_usd > max_ratio * greatest(token_usd, uncached_usd) + rounding_usd
                or emitter_usd + rounding_usd < token_usd / max_ratio
            ),
            false
        ) as cost_contradicts
    from derived.at_list_prices(usage, price_list) as call, thresholds
),

with_source as (
    select *, case
        when stated_usd is not null then 'billed'
        when is_refused then 'refused'
        when cost_contradicts then null
        when token_usd is not null then 'list'
        when emitter_usd is not null then 'emitter'
    end as cost_source
    from checked
)

select
    * exclude (is_listed, is_sum, extras_usd, missing_charge, cost_contradicts) replace (
        is_sum as is_aggregate,
        is_contradicted or cost_contradicts as is_contradicted,
        case when stated_usd is null and token_usd is not null then missing_charge end as unpriced_charge,
        case when not cost_contradicts then input_tokens end as input_tokens,
        case when not cost_contradicts then output_tokens end as output_tokens,
        case when not cost_contradicts then token_usd end as token_usd,
        case when not cost_contradicts then uncached_usd end as uncached_usd
    ),
    case cost_source
        when 'billed' then stated_usd
        when 'refused' then 0
        when 'list' then token_usd
        when 'emitter' then emitter_usd
    end::decimal(28, 12) as list_usd
from with_source;
