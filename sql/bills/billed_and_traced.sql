-- Each bill beside the traces of the same days. Fees share one row. A day whose bill is not grouped by model has one row.
--
-- Grain: one row for each billed day, provider, and model that the bill or the traces have
-- Key: org, day, provider, model_key
-- Inputs: derived.billed_days, derived.billed_items, derived.traced_lines
with days as (
    select org, provider, day, is_partial, has_dollars, coalesce(bool_or(model is null and item <> 'fee'), false) as is_ungrouped
    from derived.billed_days
    left join derived.billed_items using (org, provider, day)
    group by all
),

billed as (
    select
        org,
        day,
        provider,
        case when is_ungrouped then '(all models)' when item = 'fee' then '(fees)' else model_key end as name,
        max(model) as model,
        sum(usd) as usd,
        sum(calls) as calls,
        sum(tokens) filter (item in ('input', 'cache_read', 'cache_write')) as input_tokens,
        sum(tokens) filter (item = 'cache_read') as cache_read_tokens,
        sum(tokens) filter (item = 'output') as output_tokens,
        bool_or(is_rounded) as is_rounded
    from derived.billed_items
    join days using (org, provider, day)
    group by org, day, provider, name
),

on_a_bill as (
    select * replace (biller as provider) from derived.traced_lines where biller is not null
),

traced_items as (
    select *, effective_usd - tool_fee_usd as usd from on_a_bill
    union all by name
    select org, day, provider, '(fees)' as model_key, tool_fee_usd as usd from on_a_bill where tool_fee_usd > 0
),

traced as (
    select
        org,
        day,
        provider,
        case when is_ungrouped then '(all models)' else model_key end as name,
        max(model) as model,
        sum(columns(['usd', 'confirmed_usd', 'calls', 'input_tokens', 'cache_read_tokens', 'output_tokens', 'unpriced_calls']))
    from traced_items
    join days using (org, provider, day)
    group by org, day, provider, name
)

select
    org,
    day,
    provider,
    name as model_key,
    case when name like '(%' then name else coalesce(billed.model, traced.model) end as model,
    is_partial as bill_is_partial,
    coalesce(is_rounded, false) as is_rounded,
    coalesce(billed.usd, case when has_dollars then 0 end) as billed_usd,
    billed.calls::double as billed_calls,
    -- A model that is not on the bill was billed no tokens.
    case when billed.name is null then 0 else billed.input_tokens end::double as billed_input,
    case when billed.name is null then 0 else billed.cache_read_tokens end::double as billed_cache_read,
    case when billed.name is null then 0 else billed.output_tokens end::double as billed_output,
    coalesce(traced.usd, 0) as traced_usd,
    coalesce(traced.confirmed_usd, 0) as traced_confirmed_usd,
    coalesce(traced.calls, 0) as traced_calls,
    coalesce(traced.input_tokens, 0) as traced_input,
    coalesce(traced.cache_read_tokens, 0) as traced_cache_read,
    coalesce(traced.output_tokens, 0) as traced_output,
    coalesce(traced.unpriced_calls, 0) as unpriced_calls
from billed
full join traced using (org, day, provider, name)
join days using (org, provider, day);
