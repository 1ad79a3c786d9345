-- Each trace's root: the span without a parent. Failing that, its only top span, if that is a request from another
-- process whose spans we do not get. A trace with neither has no row.
--
-- Grain: one row for each trace that has a root
-- Key: trace_no
-- Inputs: chunk_span_rows, chunk_spans, chunk_traces
with parentless as materialized (
    select trace_no, span_id, description_id, weight, conversation, session, start_ns, end_ns from chunk_span_rows where parent_id is null
),

other_traces_spans as materialized (
    from chunk_spans semi join (from chunk_traces anti join parentless using (trace_no)) using (trace_no)
),

entry_points as (
    from other_traces_spans as top
    anti join other_traces_spans as parent on parent.trace_no = top.trace_no and parent.span_id = top.parent_id
    qualify count(*) over (partition by top.trace_no) = 1 and (top.has_remote_parent or top.span_kind in (2, 5))  -- SERVER and CONSUMER
)

select * exclude (start_ns, end_ns)
from parentless
semi join (select trace_no, arg_min(span_id, (start_ns, -end_ns, span_id)) as span_id from parentless group by trace_no) using (trace_no, span_id)
union all
select trace_no, span_id, description_id, weight, conversation, session from entry_points;
