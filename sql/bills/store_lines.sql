-- Stores the lines in `given` as one import, and returns its id; or nothing, if there is nothing to store.
-- With $only_changed, it leaves out the days that the latest import of the same export already has just so.
create or replace temp table incoming as
select * replace (usd::decimal(28, 12) as usd, is_partial or end_ns > epoch_ns(now()) as is_partial), $org as org
from given
where not exists (from store.tombstones where org = $org and kind = 'org');

delete from incoming
where $only_changed and (provider, account, export, store.day_of(start_ns)) in (
    with days as (
        select
            provider, account, export, store.day_of(start_ns) as day, import_id,
            list_sort(list((start_ns, end_ns, project, model, tier, is_long, item, tokens, calls, usd, is_partial))) as lines
        from (from store.bill_lines where org = $org and not is_plain union all by name from incoming)
        where start_ns >= (select min(start_ns) from incoming)
        group by all
    )

    select provider, account, export, day
    from days
    group by all
    having any_value(lines) filter (import_id is null) is not distinct from arg_max(lines, import_id)
);

create or replace temp table new_import as
select coalesce(max(import_id), 0) + 1 as import_id from store.bill_imports where org = $org having exists (from incoming);

insert into store.bill_imports select $org, import_id, $file, $layout, now()::timestamp, null from new_import;
insert into store.bill_lines by name from incoming, new_import;

from new_import;
