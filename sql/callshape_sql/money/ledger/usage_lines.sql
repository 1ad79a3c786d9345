-- All usage: that of the stored calls, and that of the calls that retention deleted.
--
-- Grain: one row for each row of derived.hourly_usage and store.expired_usage
-- Key: none
-- Inputs: derived.dimensions, derived.hourly_usage, store.expired_usage
with placeholders as (
    -- The config's dimensions as JSON, each with the value that stands for one that retention deleted.
    select coalesce(to_json(map_from_entries(list((name, '(expired)') order by name))), '{}') as all_expired from derived.dimensions
)

select * from derived.hourly_usage
union all by name
select expired.* replace (nullif(json_merge_patch(all_expired, dimensions)::varchar, '{}') as dimensions)
from store.expired_usage as expired, placeholders;
