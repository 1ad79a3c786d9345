select distinct coalesce(provider, '') as provider, model
from model.merged_calls
where model is not null
order by provider, model;
