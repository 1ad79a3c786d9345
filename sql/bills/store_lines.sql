-- Stores the lines in `given`, in place of those whose times they overlap. Returns how many days were replaced.
-- Files that name no provider may be of different ones, so they replace only the models that they have.
create or replace temp table replaced as
select stored.rowid as row_id, stored.start_ns
from store.bill_lines as stored
semi join (select distinct provider, export, start_ns, end_ns, case when provider = 'other' then model end as model from given) as newer
    on newer.provider = stored.provider
    and newer.export = stored.export
    and store.day_of(newer.start_ns) = store.day_of(stored.start_ns)
    and newer.start_ns < stored.end_ns
    and newer.end_ns > stored.start_ns
    and lower(newer.model) is not distinct from case when stored.provider = 'other' then lower(stored.model) end
where org = $org;

delete from store.bill_lines where rowid in (select row_id from replaced);

insert into store.bill_lines by name
select
    $org as org, provider, export, start_ns, end_ns, model, tier, item, is_rounded,
    case when count(tokens) = count(*) then sum(tokens) end as tokens,
    sum(calls) as calls,
    sum(usd::decimal(28, 12)) as usd,
    is_partial or end_ns > epoch_ns(now()) as is_partial,
    now()::timestamp as imported_at
from given
where not exists (from store.tombstones where org = $org and kind = 'org')
group by provider, export, start_ns, end_ns, model, tier, item, is_rounded, given.is_partial;

select count(distinct store.day_of(start_ns)) from replaced;
