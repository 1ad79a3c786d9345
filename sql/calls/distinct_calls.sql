-- Every call once, even where several traces report it.
--
-- Grain: one row for each call, or sum of calls
-- Key: org, trace_id, span_id
-- Inputs: derived.merged_calls, derived.twin_calls
select * from derived.merged_calls anti join derived.twin_calls using (org, trace_id, span_id)
union all by name
select * exclude (is_host, host_trace_id) from derived.twin_calls where is_host;
