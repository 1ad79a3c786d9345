-- The traces of the units that are labelled by their key.
--
-- Grain: one row for each such trace
-- Key: org, trace_id, unit_key
-- Inputs: derived.distinct_parts, derived.rules, store.labels
with keys as (
    select org, trace_id, rule, unnest(store.keys(conversation, session, attributes)) as unit_key from derived.distinct_parts where rule is not null
)

select distinct org, trace_id, keys.unit_key
from keys
semi join store.labels using (org, unit_key)
join derived.rules using (rule)
where starts_with(keys.unit_key, case when key_column = 'attributes' then rules.unit_key else key_column end || '#');
