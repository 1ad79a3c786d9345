-- Deals the stale traces that are not plain into chunks of about $chunk_spans spans, in order of time, and lists the chunks.
-- The plan stays in the database, which can spill it to disk.
create or replace temp table chunk_plan as
select
    org,
    trace_id::blob as trace_id,
    first_ns,
    last_ns,
    (row_number() over by_time)::integer as trace_no,
    (sum(span_count) over by_time)::bigint // $chunk_spans as chunk
from stale_trace_sums
where not is_plain or kind_id not in (select kind_id from plain_kinds)
window by_time as (order by first_ns rows unbounded preceding);

select distinct chunk from chunk_plan order by chunk;
