-- The ledger's dollars that only a bill knows: what it has beyond the traces, or less. They are at its day's first hour.
-- A bill for part of a day does not show that more was traced than billed.
--
-- Grain: one row for each billed day, provider and model whose bill and traces differ
-- Key: org, day, biller, model
-- Inputs: derived.billed_and_traced, derived.billed_names, derived.known_models
with gaps as (
    select * rename (provider as biller), billed_usd - traced_usd as gap_usd from derived.billed_and_traced
),

-- A model keeps the names that the traces give it, also on a day without them.
traced_names as (
    select org, biller, model_key, min(model) as traced_model, case when min(seller) = max(seller) then min(seller) end as only_seller
    from derived.billed_names
    join derived.known_models using (endpoint, model)
    group by org, biller, model_key
)

select
    org,
    day,
    derived.days(day)::bigint as hour_ns,
    case when gap_usd < 0 then 'overcounted' when model_key = '(fees)' then 'fee' else 'untraced' end as kind,
    coalesce(nullif(biller, 'other'), only_seller, biller) as provider,
    biller,
    coalesce(traced_model, model) as model,
    gap_usd::decimal(28, 12) as effective_usd
from gaps
left join traced_names using (org, biller, model_key)
where gap_usd > 0 or (gap_usd < 0 and not bill_is_partial);
