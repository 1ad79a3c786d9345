-- Dollars per million tokens, where a bill gives both. Where it gives one sum for all of a model's tokens,
-- `total_usd` and those tokens stand in place of the rates.
-- An average of unlike prices is no call's rate. So there is none where the traces show that the amount covers several
-- list prices, or cached tokens that the bill does not count apart.
--
-- Grain: one row for each day, tier, provider and model as emitters name them, and range of input sizes
-- Key: org, day, provider, model, tier, above_tokens
-- Inputs: derived.billed_days, derived.billed_items, derived.traced_price_mix
with thresholds as (
    select
        1 as min_rounded_usd,  -- below this, amounts in whole cents give no useful rate
        0.02 as max_unlike_share  -- of the traced input behind an amount
),

items as (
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
        (sum(tokens) filter (item = 'input'))::double as total_input,
        coalesce(sum(tokens) filter (item = 'cache_read'), 0)::double as total_cache_read,
        coalesce(sum(tokens) filter (item = 'cache_write'), 0)::double as total_cache_write,
        coalesce(sum(tokens) filter (item = 'output'), 0)::double as total_output,
        total_usd is not null and count(tokens) filter (item = 'cache_read') = 0 as hides_cache_reads,
        total_usd is not null and count(tokens) filter (item = 'cache_write') = 0 as hides_cache_writes,
        bool_and(is_from_two_exports) as is_from_two_exports
    from items, thresholds
    group by org, day, provider, model_key, snapshot, tier, min_rounded_usd
    having sum(tokens) > 0 and sum(usd) >= case when bool_or(is_rounded) then min_rounded_usd else 0 end
),

traced as (
    select
        *,
        max_unlike_share * sum(input_tokens) over same_amount as max_unlike_tokens,
        sum(input_tokens) over same_amount - sum(input_tokens) over same_price > max_unlike_tokens as has_other_prices,
        sum(cache_read_tokens) over same_amount > max_unlike_tokens as has_cache_reads,
        sum(cache_write_tokens) over same_amount > max_unlike_tokens as has_cache_writes
    from derived.traced_price_mix, thresholds
    window
        same_amount as (partition by org, day, biller, model_key, snapshot, billed_tier),
        same_price as (partition by org, day, biller, model_key, snapshot, billed_tier, tier, list_input, list_output)
)

select
    provider,
    model,
    above_tokens,
    up_to_tokens,
    by_model.* exclude (biller, model_key, snapshot, hides_cache_reads, hides_cache_writes)
from by_model
join traced using (org, day, biller, model_key, snapshot, tier)
join (select org, provider as biller, day, is_partial from derived.billed_days) using (org, biller, day)
where not (has_other_prices or (hides_cache_reads and has_cache_reads) or (hides_cache_writes and has_cache_writes))
    -- Two exports of part of a day are seldom of the same part.
    and not (is_partial and is_from_two_exports);
