-- The price entry that each model matched, or null; and its `seller`, who would send the bill.
--
-- Grain: one row for each provider and model
-- Key: provider, model
-- Inputs: derived.models_seen, derived.prices
with matched as (
    select provider, model, arg_min(prices.entry, (tier, price_group)) as price_entry
    from derived.models_seen
    left join derived.prices using (provider, model, tier, price_group)
    group by provider, model
)

select
    provider,
    model,
    derived.family(model) as family,
    price_entry,
    -- The provider attribute often names the client library, so the price entry's provider comes before it.
    derived.provider_name(coalesce(derived.reseller(provider), nullif(regexp_extract(price_entry, '^([\w-]+)/', 1), ''), provider)) as seller
from matched;
