-- Finds and counts what forgetting would erase. A unit is named by its $id, or by the hash of its $key.
create or replace temp table doomed_keys as
select distinct unit_key::varchar as key
from model.assignments
where $kind = 'unit' and org = $org and unit_id = $id::uuid and unit_key is not null
union
select $key where $kind = 'unit';

create or replace temp table doomed as
select trace_id
from model.assignments
where org = $org and ($kind = 'org' or ($kind = 'unit' and unit_id = $id::uuid))
union
select trace_id
from store.spans
where org = $org and $kind = 'unit' and list_has_any(
    (select list(key) from doomed_keys),
    [conversation::varchar, session::varchar]
        || list_transform(coalesce(attributes, []), lambda pair: split_part(pair, '#', -1))
)
union
select $id::uuid where $kind = 'trace';

select
    count(distinct trace_id) as traces,
    count(*) as spans,
    (select count(*) from store.labels where org = $org and ($kind = 'org' or trace_id in (from doomed))) as labels
from store.spans
where org = $org and trace_id in (from doomed);
