-- Stores the spans in `decoded`, once per (org, trace, span), and returns how many were new.
-- Of two deliveries that differ, the fuller one stands, so that their order does not matter.
create or replace temp macro fullness(span) as (
    (span.input_tokens is not null)::int + (span.output_tokens is not null)::int
        + (span.cache_read_tokens is not null)::int,
    span.end_ns,
    span.errored,
    coalesce(span.input_tokens, 0) + coalesce(span.output_tokens, 0)
);

create or replace temp table repeated as
select trace_id, span_id
from decoded
where span_id in (select span_id from decoded group by span_id having count(*) > 1)
group by trace_id, span_id;

create or replace temp view arrivals as
with distinct_spans as (
    select * from decoded anti join repeated using (trace_id, span_id)
    union all
    select * from decoded as span semi join repeated using (trace_id, span_id)
    qualify row_number() over (partition by trace_id, span_id order by fullness(span) desc) = 1
)

select * exclude (flag) replace (trace_id::uuid as trace_id, md5_number_lower(response_id) as response_id)
from distinct_spans;

create or replace temp table met as
with same_span_id as (
    select rowid as row_id, trace_id, span_id, input_tokens, output_tokens, cache_read_tokens, end_ns, errored,
        reading_id, arrived_at
    from store.spans
    where org = $org and span_id in (select span_id from decoded)
)

select
    stored.row_id,
    trace_id,
    span_id,
    stored.arrived_at,
    ($is_current and stored.reading_id <> $reading_id) or fullness(span) > fullness(stored) as is_replaced
from same_span_id as stored
join arrivals as span using (trace_id, span_id);

delete from store.spans where rowid in (select row_id from met where is_replaced);

insert into store.spans by name
select span.*, $org as org, $reading_id as reading_id, coalesce(met.arrived_at, now()::timestamp) as arrived_at
from arrivals as span
left join met using (trace_id, span_id)
where met.is_replaced is not false;

insert into store.stale
select distinct $org, trace_id
from (select trace_id::uuid as trace_id, span_id from decoded)
anti join (select * from met where not is_replaced) using (trace_id, span_id);

create or replace temp table flagged as
select trace_id::uuid as trace_id, max(flag) as pattern from decoded where flag is not null group by all;

delete from store.flags where org = $org and trace_id in (select trace_id from flagged);

insert into store.flags select $org, trace_id, pattern from flagged where pattern <> 'none';

select
    (select count(*) from decoded anti join repeated using (trace_id, span_id))
    + (select count(*) from repeated)
    - (select count(*) from met);
