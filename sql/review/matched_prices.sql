select model, price_entry, sum(calls)::bigint as calls
from model.unit_models
where org = $org and model is not null
group by model, price_entry
order by calls desc, model;
