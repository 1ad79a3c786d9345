-- Dollars per million tokens, where a bill gives both. Where it gives one sum for all of a model's tokens,
-- `total_usd` and those tokens stand in place of the rates.
--
-- Grain: one row for each day, tier, and provider and model as emitters name them
-- Key: org, day, provider, model, tier
-- Inputs: derived.billed_days, derived.billed_items, derived.billed_names
with thresholds as (
    select 1 as min_rounded_usd  -- below this, amounts in whole cents give no useful rate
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
        bool_and(is_from_two_exports) as is_from_two_exports
    from items, thresholds
    group by org, day, provider, model_key, tier, min_rounded_usd
    having sum(tokens) > 0 and sum(usd) >= case when bool_or(is_rounded) then min_rounded_usd else 0 end
)

select billed_names.provider, billed_names.model, by_model.* exclude (biller, model_key)
from by_model
join derived.billed_names using (org, biller, model_key)
join (select org, provider as biller, day, is_partial from derived.billed_days) using (org, biller, day)
-- Two exports of part of a day are seldom of the same part.
where not (is_partial and is_from_two_exports);
