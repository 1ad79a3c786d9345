-- The models that answered each unit's calls.
--
-- Grain: one row for each unit, kind of call, provider and model
-- Key: org, unit_id, kind, provider, model
-- Inputs: derived.assigned_parts, derived.known_models, derived.merged_calls
select org, unit_id, family, kind, coalesce(call.provider, '') as provider, call.model, price_entry, count(*) as calls
from derived.merged_calls as call
join derived.assigned_parts using (org, trace_id, part_id)
left join derived.known_models on known_models.provider = coalesce(call.provider, '') and known_models.model = call.model
where not is_refused
group by all;
