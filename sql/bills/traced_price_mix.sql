-- Which of a day's traced tokens lie behind each amount on a bill, and under which list price.
-- One amount may cover several prices: long prompts, or a service tier that the bill does not name.
--
-- Grain: one row for each billed day, endpoint, model, service tier and list price
-- Key: org, day, endpoint, model, tier, list_input, list_output
-- Inputs: derived.billed_items, derived.billed_names, derived.usage_lines
with amounts as (
    select org, day, provider as biller, model_key, snapshot, list(distinct tier) as billed_tiers
    from derived.billed_items
    where item <> 'fee'
    group by all
),

used as (
    select
        org, day, endpoint, model, tier, list_input, list_output,
        max(columns(['list_cache_read', 'list_cache_write'])),
        coalesce(sum(columns(['input_tokens', 'cache_read_tokens', 'cache_write_tokens'])), 0)::bigint
    from derived.usage_lines
    semi join amounts using (org, day)
    group by org, day, endpoint, model, tier, list_input, list_output
)

select used.*, biller, model_key, snapshot, case when list_contains(billed_tiers, tier) then tier else '' end as billed_tier
from used
join derived.billed_names using (org, endpoint, model)
join amounts using (org, day, biller, model_key)
where snapshot = '' or parse_filename(snapshot) = parse_filename(lower(model));
