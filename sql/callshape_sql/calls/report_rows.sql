-- The spans that are reports, without their names: see calls/reports.sql. Nearly all are calls that have usage, and pass straight through.
--
-- Grain: one row for each span that reports a call or a sum
-- Key: trace_no, span_id
-- Inputs: chunk_span_rows, chunk_spans, inherited_models, resent_requests
with doubtful_calls as materialized (
    select trace_no, span_id, scope, role, is_call_marker from chunk_spans where is_call and not has_usage and not errored
),

-- Gateways copy the model's name onto their database and HTTP spans, beside the call that they declare.
-- Others type the spans that mark a call's start and finish as calls too.
false_calls as materialized (
    select trace_no, span_id from doubtful_calls
    semi join (from chunk_spans where is_call and role is not null) using (trace_no, scope)
    where role is null
    union
    select trace_no, span_id from doubtful_calls semi join (from chunk_span_rows where has_usage) using (trace_no) where is_call_marker
),

other_usage as materialized (
    select trace_no, span_id, role, is_embedding, output_tokens, model as inherited_model
    from chunk_spans
    left join inherited_models using (trace_no, span_id)
    where has_usage and not is_call
),

calling_traces as (
    select trace_no, bool_or(not is_embedding) as has_chat
    from (
        select trace_no, is_embedding from chunk_spans semi join other_usage using (trace_no) anti join false_calls using (trace_no, span_id) where is_call
        union all
        select trace_no, is_embedding from other_usage where inherited_model is not null
    )
    group by trace_no
),

-- Sums on agents and chains stand in only where the trace has no chat call of its own.
other_reports as (
    select
        trace_no, span_id, inherited_model,
        inherited_model is null and role is distinct from 'fetch' and coalesce(not has_chat and coalesce(output_tokens, 0) > 0, true) as is_aggregate
    from other_usage
    left join calling_traces using (trace_no)
    where role is null or role = 'fetch' or (is_aggregate and role in ('agent', 'chain'))
),

loops as (
    select trace_no, parent_id as span_id, true as has_several_steps from chunk_spans where role = 'step' group by all having count(*) > 1
)

select
    span.* exclude (weight, conversation, session, attributes, extraction_id) replace (is_call or inherited_model is not null as is_call),
    inherited_model,
    coalesce(is_aggregate, false) as is_aggregate,
    coalesce(has_several_steps, false) as has_several_steps,
    coalesce(resends, 0) as resends
from (from chunk_span_rows where is_call or has_usage) as span
anti join false_calls using (trace_no, span_id)
left join other_reports using (trace_no, span_id)
left join loops using (trace_no, span_id)
left join resent_requests using (trace_no, span_id)
where span.is_call or is_aggregate is not null;
