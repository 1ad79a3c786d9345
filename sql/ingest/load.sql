-- Stores the spans in `decoded`, once per (org, trace, span), and returns how many were new.
-- Of two deliveries that differ, the fuller one stands, so that their order does not matter.
create or replace temp macro fullness(input, output, cache_read, end_ns, errored) as (
    (input is not null)::int + (output is not null)::int + (cache_read is not null)::int,
    end_ns,
    errored,
    coalesce(input, 0) + coalesce(output, 0)
);

create or replace temp table arrivals as
select
    position,
    trace_id::uuid as trace_id,
    span_id,
    flag::varchar as flag,
    fullness(input_tokens, output_tokens, cache_read_tokens, end_ns, errored) as fullness
from decoded;

create or replace temp table repeats as
select position
from arrivals
where span_id in (select span_id from arrivals group by span_id having count(*) > 1)
qualify row_number() over (partition by trace_id, span_id order by fullness desc) > 1;

create or replace temp table met as
with same_span_id as materialized (
    select rowid as row_id from store.spans where span_id in (select span_id from arrivals)
)

select
    arrivals.position,
    stored.rowid as row_id,
    stored.arrived_at,
    ($is_current and stored.reading_id <> $reading_id)
        or arrivals.fullness > fullness(input_tokens, output_tokens, cache_read_tokens, end_ns, errored) as is_replaced
from store.spans as stored
join arrivals using (trace_id, span_id)
where org = $org and stored.rowid in (from same_span_id) and arrivals.position not in (from repeats);

create or replace temp table unwanted as
select position from repeats union all select position from met where not is_replaced;

delete from store.spans where rowid in (select row_id from met where is_replaced);

insert into store.spans by name
select
    -- Response ids are only ever compared within a trace, so DuckDB's own hash will do.
    decoded.* exclude (position, flag) replace (if(response_id is null, null, hash(response_id)) as response_id),
    $org as org,
    $reading_id as reading_id,
    coalesce(met.arrived_at, now()::timestamp) as arrived_at
from decoded
anti join unwanted using (position)
left join met using (position);

insert into store.stale select distinct $org, trace_id from arrivals anti join unwanted using (position);

create or replace temp table flagged as
select trace_id, max(flag) as pattern from arrivals where flag is not null group by trace_id;

delete from store.flags where org = $org and trace_id in (select trace_id from flagged);

insert into store.flags select $org, trace_id, pattern from flagged where pattern <> 'none';

select (select count(*) from arrivals) - (select count(*) from repeats) - (select count(*) from met);
