-- The rows of traces/trace_parts.sql for the plain traces, each of which is one part.
--
-- Grain: one row for each plain trace
-- Key: org, trace_id
-- Inputs: plain_traces
select
    org, trace_id, 0::ubigint as part_id, false as is_split, false as is_remainder, root_name, service, root_service, service_version,
    label, environment, conversation, session, weight, has_error, extraction_id, attributes, rule, pattern, outcome,
    coalesce(root_status, case when ends_in_error then 'failure' else 'success' end) as status_outcome,
    true as has_root, false as is_prompt, root_role, is_test, false as is_waiting, 0 as restarts,
    null::struct(trace_hash ubigint, span_id ubigint)[] as links, first_input, previous_response_id, tool_request_id,
    root_start_ns as start_ns, trace_end_ns as end_ns, retries, tool_count, 0 as undeclared_tool_count, has_retrieval, false as has_pause,
    has_cached_answer, span_count, sums_exceed_calls, null::varchar as unread_counts, call_count, has_chat,
    null::integer as unread_count, null::varchar as unread_name
from plain_traces;
