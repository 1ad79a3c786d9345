-- Which of a day's traced tokens lie behind each amount on a bill, and under which list price.
-- One amount may cover several prices: long prompts, or a service tier that the bill does not name.
--
-- Grain: one row for each billed day, provider and model as emitters name them, service tier and range of input sizes
-- Key: org, day, provider, model, tier, above_tokens
-- Inputs: derived.billed_items, derived.billed_names, derived.models_by_day, derived.prices
with amounts as (
    select org, day, provider as biller, model_key, snapshot, list(distinct tier) as billed_tiers
    from derived.billed_items
    where item <> 'fee'
    group by all
),

traced as (
    select used.*, biller, model_key
    from derived.models_by_day as used
    join derived.billed_names using (org, provider, model)
),

on_a_bill as (
    select traced.*, snapshot, case when list_contains(billed_tiers, tier) then tier else '' end as billed_tier
    from traced
    join amounts using (org, day, biller, model_key)
    where snapshot = '' or parse_filename(snapshot) = parse_filename(lower(model))
)

select
    used.org, used.day, used.provider, used.model, used.tier, biller, model_key, snapshot, billed_tier,
    coalesce(price.above_tokens, -1) as above_tokens,
    price.up_to_tokens,
    price.input as list_input,
    price.output as list_output,
    sum(columns(['input_tokens', 'cache_read_tokens', 'cache_write_tokens']))::bigint
from on_a_bill as used
left join derived.prices as price
    on price.provider = used.provider
    and price.model = used.model
    and price.tier = used.tier
    and price.price_group = ''
    and derived.days(used.day) >= price.from_ns and derived.days(used.day) < price.to_ns
    and price.from_time_ns = 0
    and used.above_tokens >= price.above_tokens and used.above_tokens < price.up_to_tokens
group by all;
