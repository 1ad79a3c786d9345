-- The chat model that made most of each unit's calls.
select unit_id::blob as unit_id, arg_max(columns(['model', 'family']), (calls, model))
from derived.unit_models
where org = $org and kind = 'chat'
group by unit_id;
