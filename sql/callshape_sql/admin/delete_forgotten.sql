-- Deletes what the tombstones name, and all that is derived from the store. That is then built anew.
create temp macro is_forgotten_org(the_org) as the_org in (select org from store.tombstones where kind = 'org');

create temp macro is_forgotten(the_org, id) as is_forgotten_org(the_org) or exists (
    from store.tombstones as stone
    where stone.org = the_org and stone.kind = 'trace' and stone.digest = md5(replace(id::varchar, '-', ''))::uuid
);

delete from store.evaluations as stored
where is_forgotten(stored.org, stored.trace_id)
    or rowid in (select row_id from store.evaluated_traces as evaluated where is_forgotten(evaluated.org, evaluated.trace_id));
delete from store.spans as stored where is_forgotten(stored.org, stored.trace_id);
delete from store.file_patterns as stored where is_forgotten(stored.org, stored.trace_id);
delete from store.labels as stored
where is_forgotten(stored.org, stored.trace_id) or (org, md5(unit_key)::uuid) in (select org, digest from store.tombstones where kind = 'key');
delete from store.drawn_traces as stored where is_forgotten(stored.org, stored.trace_id);
delete from store.descriptions where description_id not in (select description_id from store.spans);
delete from store.sources as stored where is_forgotten_org(stored.org);
delete from store.problems as stored where is_forgotten_org(stored.org);
delete from store.expired_traces as stored where is_forgotten_org(stored.org);
delete from store.expired_habits as stored where is_forgotten_org(stored.org);
delete from store.unit_changes as stored where is_forgotten_org(stored.org);
delete from store.billed_rates as stored where is_forgotten_org(stored.org);
delete from store.doubts as stored where is_forgotten_org(stored.org);
delete from store.stale_traces;

drop schema if exists derived cascade;
delete from store.metadata where key = 'derived';
