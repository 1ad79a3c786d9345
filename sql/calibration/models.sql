-- The weighted calls of each pattern and model, over the units in `counted`.
select
    pattern::varchar as pattern,
    kind,
    provider,
    coalesce(model, '(unnamed)') as model,
    price_entry,
    sum((calls * weight)::decimal(28, 6)) as calls
from derived.unit_models
join counted on counted.unit_id::uuid = unit_models.unit_id
where org = $org and counted.counts
group by all;
