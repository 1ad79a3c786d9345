-- The models that each day's calls use.
--
-- Grain: one row for each day, provider, model and service tier
-- Key: day, provider, model, tier
-- Inputs: derived.merged_calls, derived.twin_calls
select day, provider, model, tier from derived.merged_calls where day in $days
union
select day, provider, model, tier from derived.twin_calls where day in $days;
