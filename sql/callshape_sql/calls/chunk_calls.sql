-- The chunk's calls, whether or not they needed merging.
--
-- Grain: one row for each call, or sum of calls
-- Key: trace_no, span_id
-- Inputs: merged_side_by_side, reports, traces_to_merge
select * exclude (parent_id, gives_running_totals, agent, is_judging) from reports anti join traces_to_merge using (trace_no)
union all by name
-- Usage that names no model and joined no call is not guessed at: doctor reports it.
select * exclude (preference), derived.endpoint(provider, host, region) as endpoint from merged_side_by_side where is_call or is_aggregate;
