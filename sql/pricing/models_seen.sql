-- What needs a price. Each model also needs its plain one, for `estimate`.
--
-- Grain: one row for each provider and model as emitters name them, service tier and price group
-- Key: provider, model, tier, price_group
-- Inputs: derived.assigned_parts, derived.models_by_day, store.expired_totals, store.expired_usage
with tiers as (
    select distinct coalesce(provider, '') as provider, model, unnest([tier, '']) as tier
    from (
        select provider, model, tier from derived.models_by_day
        union
        select provider, model, '' from store.expired_usage
        union
        select provider, model, '' from store.expired_totals
    )
    where model is not null
),

price_groups as (
    select distinct price_group from derived.assigned_parts union select ''
)

select * from tiers cross join price_groups;
