-- The price entry that each model matched, or null.
--
-- Grain: one row for each provider and model
-- Key: provider, model
-- Inputs: derived.models_seen, derived.prices
select provider, model, derived.family(model) as family, arg_min(prices.entry, (tier, price_group)) as price_entry
from derived.models_seen
left join derived.prices using (provider, model, tier, price_group)
group by provider, model;
