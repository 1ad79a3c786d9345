-- Dollars per million tokens, where a bill gives both. Where it gives one sum for all of a model's tokens,
-- `share_of_list` stands in place of the rates.
-- An average of unlike prices is no call's rate. So there is none where the traces show that the amount covers several
-- list prices, or cached tokens that the bill does not count apart.
--
-- Grain: one row for each day, tier, endpoint, model and list price
-- Key: org, day, endpoint, model, tier, list_input, list_output
-- Inputs: derived.billed_days, derived.billed_items, derived.traced_price_mix
with items as (
    select *, 1e6 * usd::double / nullif(tokens, 0) as rate from derived.billed_items where item <> 'fee'
),

by_model as (
    select
        org,
        day,
        provider as biller,
        model_key,
        snapshot,
        tier,
        min(rate) filter (item = 'input') as input_rate,
        min(rate) filter (item = 'cache_read') as cache_read_rate,
        min(rate) filter (item = 'cache_write') as cache_write_rate,
        min(rate) filter (item = 'output') as output_rate,
        (sum(usd) filter (item = 'all'))::double as total_usd,
        sum(usd)::double as billed_usd,
        coalesce(sum(tokens) filter (item = 'input'), 0)::double as total_input,
        coalesce(sum(tokens) filter (item = 'cache_read'), 0)::double as total_cache_read,
        coalesce(sum(tokens) filter (item = 'cache_write'), 0)::double as total_cache_write,
        coalesce(sum(tokens) filter (item = 'output'), 0)::double as total_output,
        total_usd is not null and count(tokens) filter (item = 'cache_read') = 0 as hides_cache_reads,
        total_usd is not null and count(tokens) filter (item = 'cache_write') = 0 as hides_cache_writes,
        bool_and(is_from_two_exports) as is_from_two_exports
    from items
    group by org, day, provider, model_key, snapshot, tier
    having sum(tokens) > 0 and sum(usd) >= case when bool_or(is_rounded) then threshold.min_rounded_usd() else 0 end
),

traced as (
    select
        *,
        threshold.max_unlike_share() * sum(input_tokens) over same_amount as max_unlike_tokens,
        sum(input_tokens) over same_amount - sum(input_tokens) over same_price > max_unlike_tokens as has_other_prices,
        sum(cache_read_tokens) over same_amount > max_unlike_tokens as has_cache_reads,
        sum(cache_write_tokens) over same_amount > max_unlike_tokens as has_cache_writes
    from derived.traced_price_mix
    window
        same_amount as (partition by org, day, biller, model_key, snapshot, billed_tier),
        same_price as (partition by org, day, biller, model_key, snapshot, billed_tier, tier, list_input, list_output)
),

compared as (
    select *, 1e6 * billed_usd / nullif(
        total_input * list_input + total_cache_read * list_cache_read + total_cache_write * list_cache_write + total_output * list_output,
        0
    ) as billed_to_list
    from by_model
    join traced using (org, day, biller, model_key, snapshot, tier)
    join (select org, provider as biller, day, is_partial from derived.billed_days) using (org, biller, day)
)

select
    org, day, endpoint, model, tier, list_input, list_output,
    input_rate, cache_read_rate, cache_write_rate, output_rate,
    case when total_usd is not null and total_input > 0 then billed_to_list end as share_of_list
from compared
where not (has_other_prices or (hides_cache_reads and has_cache_reads) or (hides_cache_writes and has_cache_writes))
    -- Two exports of part of a day are seldom of the same part. Far from list prices, they are of different projects.
    and not (is_from_two_exports and (
        is_partial
        or coalesce(billed_to_list not between threshold.min_two_exports_ratio() and threshold.max_two_exports_ratio(), false)
    ));
