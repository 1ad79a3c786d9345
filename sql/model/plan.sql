-- Clears what was derived from stale traces, and deals them into chunks in order of time.
delete from model.merged_calls where (org, trace_id) in (select org, trace_id from store.stale);
delete from model.pieces where (org, trace_id) in (select org, trace_id from store.stale);

with stale_traces as (
    select org, trace_id, min(start_ns) as first_ns, max(start_ns) as last_ns, count(*) as span_count
    from store.spans
    semi join store.stale using (org, trace_id)
    group by org, trace_id
)

select
    org,
    trace_id::blob as trace_id,
    first_ns,
    last_ns,
    (row_number() over by_time)::integer as trace,
    (sum(span_count) over by_time)::bigint // $chunk_spans as chunk
from stale_traces
window by_time as (order by first_ns rows unbounded preceding);
