-- For each org, the dimensions that have values and are not in `kept`, the day on which its oldest spans are due to go,
-- and the day that a run has announced, if one has.
with valued as (
    select distinct org, unnest(json_keys(dimensions)) as dimension
    from (select distinct org, dimensions from derived.hourly_usage)
),

oldest as (
    select org, (min(arrived_at) + to_days($days::integer))::date as due_on from store.spans group by org
)

select org, dimension, due_on, expires_on as announced_for
from valued
anti join kept using (org, dimension)
join oldest using (org)
left join store.expiry_notices using (org, dimension)
order by org, dimension;
