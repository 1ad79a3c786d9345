-- Fills a new store from `old`, less what was forgotten. The model is then built anew.
insert into store.tombstones select distinct * from old.store.tombstones;

create temp macro is_kept_org(the_org) as the_org not in (select org from store.tombstones where kind = 'org');

create temp macro is_kept(the_org, id) as is_kept_org(the_org) and not exists (
    from store.tombstones as stone
    where stone.org = the_org and stone.kind = 'trace' and stone.digest = md5(replace(id::varchar, '-', ''))::uuid
);

insert into store.spans from old.store.spans as kept where is_kept(kept.org, kept.trace_id);
insert into store.descriptions from old.store.descriptions semi join store.spans using (description_id);
insert into store.flags from old.store.flags as kept where is_kept(kept.org, kept.trace_id);
insert into store.labels from old.store.labels as kept where is_kept(kept.org, kept.trace_id);
insert into store.sources from old.store.sources as kept where is_kept_org(kept.org);
insert into store.problems from old.store.problems as kept where is_kept_org(kept.org);
insert into store.readings from old.store.readings;
insert into store.versions from old.store.versions;
insert into store.figures from old.store.figures;
insert into store.confirmations from old.store.confirmations;
insert into store.rollbacks from old.store.rollbacks;
