-- The models that each day's calls use.
--
-- Grain: one row for each day, provider, model and service tier
-- Key: org, day, provider, model, tier
-- Inputs: derived.distinct_calls
select distinct org, day, coalesce(provider, '') as provider, model, tier from derived.distinct_calls where day in $days;
