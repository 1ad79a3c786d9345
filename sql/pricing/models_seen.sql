-- The models that need a price.
--
-- Grain: one row for each provider and model, as emitters name them
-- Key: provider, model
-- Inputs: derived.merged_calls
select distinct coalesce(provider, '') as provider, model
from derived.merged_calls
where model is not null;
