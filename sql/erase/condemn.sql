insert into store.tombstones
select $org, 'org', null where $kind = 'org'
union
select $org, 'trace', md5(model.hex(trace_id))::uuid from doomed where $kind <> 'org'
union
select $org, 'key', md5(key)::uuid from doomed_keys;
