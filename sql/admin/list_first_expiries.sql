-- For each org, the dimensions that have values and are not kept, the day on which its oldest spans are due to go,
-- and the day that a run has announced, if one has.
with valued as (
    select distinct org, unnest(json_keys(dimensions)) as dimension
    from (select distinct org, dimensions from derived.hourly_usage)
),

oldest as (
    select org, (min(arrived_at) + to_days($days::integer))::date as due_on from store.spans group by org
)

select valued.org, valued.dimension, due_on, expires_on as announced_for
from valued
anti join derived.kept_dimensions as kept on kept.dimension = valued.dimension and coalesce(kept.org = valued.org, true)
join oldest using (org)
left join store.expiry_notices using (org, dimension)
order by org, dimension;
