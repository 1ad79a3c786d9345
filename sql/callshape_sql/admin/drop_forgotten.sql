-- Returns `decoded` less what was forgotten. A new trace of a forgotten unit is forgotten too. A span with a forgotten
-- value of a dimension stays, without it.
create or replace temp table with_forgotten_keys as
with keys as (
    select trace_id, unnest(store.keys(conversation, session, attributes)) as key
    from decoded
)

select distinct trace_id
from keys
where md5(key)::uuid in (select digest from store.tombstones where org = $org and kind = 'key');

insert into store.tombstones
select $org, 'trace', md5(lower(hex(trace_id)))::uuid from with_forgotten_keys
except
select * from store.tombstones;

-- Spans of such a trace that came before its key did.
insert into store.metadata
select 'erasing', 'yes'
from store.spans
where org = $org and trace_id in (select trace_id::uuid from with_forgotten_keys)
limit 1;

select decoded.* replace (case when len(digests) > 0 then list_transform(
    attributes::varchar[],
    lambda pair: case when list_contains(digests, md5(lower(pair))::uuid) then split_part(pair, '=', 1) || '=(forgotten)' else pair end
) else attributes::varchar[] end as attributes)
from decoded, (select list(digest) as digests from store.tombstones where org = $org and kind = 'value')
where md5(lower(hex(trace_id)))::uuid not in (select digest from store.tombstones where org = $org and kind = 'trace')
    and not exists (from store.tombstones where org = $org and kind = 'org');
