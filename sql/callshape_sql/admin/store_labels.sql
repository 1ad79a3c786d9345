-- Stores the labels in `given` as one import, except those of what was forgotten.
-- Labels that name no method are people's if they are all of traces that `labels sample` drew.
create or replace temp table arriving as
with kept as (
    select * replace (trace_id::uuid as trace_id)
    from given
    where coalesce(md5(trace_id), md5(unit_key))::uuid not in (select digest from store.tombstones where org = $org and kind in ('trace', 'key'))
        and not exists (from store.tombstones where org = $org and kind = 'org')
),

undrawn as (
    from kept anti join (from store.drawn_traces where org = $org) using (trace_id)
)

select * replace (case when method = 'unstated' and not exists (from undrawn) then 'human' else method end as method) from kept;

create or replace temp table earlier_labels as
select coalesce(trace_id::varchar, unit_key) as subject, method, juror, arg_max(outcome, (import_id, line)) as outcome
from store.labels
where org = $org
group by all;

insert into store.labels by name
select *, $org as org, $import_id as import_id, $file as file, now() as imported_at, $is_sample as is_sample from arriving;

with stored_keys as (
    select unnest(store.keys(conversation, session, attributes)) from store.spans where org = $org and $has_keys
),

checked as (
    select
        line,
        coalesce(trace_id in (select trace_id from store.spans where org = $org) or unit_key in (from stored_keys), false) as has_trace,
        coalesce(earlier.outcome <> arriving.outcome, false) and earlier.method = arriving.method and earlier.juror is not distinct from arriving.juror
            as replaces
    from arriving
    left join earlier_labels as earlier on subject = coalesce(trace_id::varchar, unit_key)
)

select line, bool_or(has_trace) as has_trace, bool_or(replaces) as replaces from checked group by line order by line;
