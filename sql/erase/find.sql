-- Finds and counts what forgetting would erase. A unit is named by its $id, or by the hash of its $key.
-- A key is 'attribute#hash', since job 42 is not session 42.
create or replace temp table keyed as
select distinct trace_id, unnest(store.keys(conversation, session, attributes)) as key
from store.spans
where org = $org and $kind = 'unit';

create or replace temp table doomed_keys as
with configured as (
    select rule, if(key_column = 'attributes', unit_key, key_column) || '#' as prefix from model.rules where unit_key is not null
),

of_units as (
    select prefix || unit_key as key
    from model.assignments
    join configured using (rule)
    where org = $org and (unit_id = $id::uuid or unit_key::varchar = $key) and unit_key is not null
)

select key from of_units where $kind = 'unit'
union
select prefix || $key
from (
    select prefix from configured
    union values ('conversation#'), ('session#')
    -- Keys that an earlier config had stored.
    union select extra from (select unnest(extras) as extra from store.readings) where ends_with(extra, '#')
)
where $kind = 'unit' and not exists (from of_units);

create or replace temp table doomed as
select trace_id
from model.assignments
where org = $org and ($kind = 'org' or ($kind = 'unit' and unit_id = $id::uuid))
union
select trace_id from keyed semi join doomed_keys using (key)
union
select $id::uuid where $kind = 'trace';

select
    count(distinct trace_id) as traces,
    count(*) as spans,
    (select count(*) from store.labels where org = $org and ($kind = 'org' or trace_id in (from doomed))) as labels
from store.spans
where org = $org and trace_id in (from doomed);
