-- What each part of a trace did. Most traces are one part, whose `part_id` is 0. A rule's `unit_span` cuts further parts
-- out of a trace, and what is left `is_remainder`. Where a trace holds several requests, each is a part: see traces/request_spans.sql.
--
-- Grain: one row for each part of a trace
-- Key: org, trace_id, part_id
-- Inputs: chunk_traces, part_calls, part_spans, restarts, trace_rules, unit_subtrees, unread_spans
-- Over this many groups, CASE is much quicker than FILTER.
with activity as (
    select
        trace_no,
        part_id,
        coalesce(bool_or(is_root), false) as has_root,
        coalesce(min(case when is_root and start_ns > 0 then start_ns end), min(nullif(start_ns, 0)), 0) as start_ns,
        coalesce(max(case when end_ns < epoch_ns(timestamp '2200-01-01') then end_ns end), 0) as end_ns,
        count(*)::integer as span_count,
        bool_or(is_root and has_failed) as root_failed,
        bool_or(is_root and cancelled) as root_cancelled,
        min(case when is_root then case when is_call then 'call' when is_judging then 'judge' else role end end) as root_role,
        max(case when is_logged_call and errored then end_ns end)
            > coalesce(max(case when is_logged_call and not errored then end_ns end), -1) as last_logged_call_failed,
        max(case when cancelled and role = 'agent' then end_ns end) as agent_cancelled_ns,
        max(case when has_failed and role = 'agent' then end_ns end) as agent_failed_ns,
        max(retries) as retries,
        derived.tally(role = 'tool') as tool_count,
        derived.tally(is_undeclared_tool) as undeclared_tool_count,
        derived.tally(role in ('retrieval', 'embedding')) > 0 as has_retrieval,
        max(case when paused then end_ns end) as paused_ns,
        max(case when has_failed and role = 'tool' then end_ns end) as tool_failed_ns,
        max(case when role = 'tool' and not errored then end_ns end) as tool_ended_ns,
        bool_or(is_test) as is_test,
        bool_or(role = 'cached') as has_cached_answer,
        max(case when has_usage and role in ('agent', 'chain') and not gives_lifetime_sums then input_tokens end) as summed_input,
        max(case when has_usage and role in ('agent', 'chain') and not gives_lifetime_sums then output_tokens end) as summed_output,
        -- An agent's unread sums matter only where nothing else has usage.
        coalesce(
            max(case when is_call or (role is null and request_model is not null) then unread_counts end),
            case when not bool_or(has_usage) then max(unread_counts) end
        ) as unread_counts
    from part_spans
    group by trace_no, part_id
),

declared as (
    select
        trace_no,
        part_id,
        arg_max(outcome, (coalesce(is_root, false), end_ns, span_id)) as outcome,
        arg_min(pattern, (start_ns, -end_ns, span_id)) filter (part_id <> 0) as pattern
    from part_spans
    where outcome is not null or (pattern is not null and part_id <> 0)
    group by trace_no, part_id
),

linking as (
    select trace_no, part_id, arg_min(links, (start_ns, -end_ns, span_id)) as links
    from part_spans
    where links is not null and (is_root or role = 'agent')
    group by trace_no, part_id
),

calls_by_family as (
    select
        trace_no,
        part_id,
        kind,
        detours,
        family,
        count(*) as call_count,
        coalesce(sum(derived.context_size(input_tokens, cache_read_tokens, cache_write_tokens)), 0) as input_tokens,
        -- The most that the calls can have used, whatever their emitter leaves out. Null if one does not say.
        derived.sum_if_all_known(
            input_tokens + coalesce(cache_read_tokens, 0) + coalesce(cache_write_tokens, 0), (not has_usage and not errored)::int, true
        ) as most_input,
        sum(coalesce(output_tokens, 0) + coalesce(reasoning_tokens, 0)) as most_output,
        max(start_ns) as last_call_ns,
        max(case when errored or finish = 'content_filter' then end_ns end) as last_error_ns,
        max(case when not errored and finish is distinct from 'content_filter' then end_ns end) as last_answer_ns
    from part_calls
    group by all
),

calling as (
    select
        trace_no,
        part_id,
        sum(columns(['call_count', 'most_input', 'most_output'])),
        bool_and(calls_by_family.most_input is not null) as all_have_usage,
        bool_or(kind = 'chat') as has_chat,
        -- Of the calls on no detour, those of the model that takes most input. An answer by any model recovers from their error.
        arg_max(last_call_ns, (kind = 'chat', -detours, input_tokens, last_call_ns)) as last_main_call_ns,
        arg_max_null(last_error_ns, (kind = 'chat', -detours, input_tokens, last_call_ns))
            > coalesce(max(case when kind = 'chat' and detours = 0 then last_answer_ns end), -1) as ends_in_error
    from calls_by_family
    group by trace_no, part_id
),

-- What may join a part to the one before or after it: see units/joined_parts.sql.
ends as (
    select
        trace_no,
        part_id,
        arg_min(derived.context_size(input_tokens, cache_read_tokens, cache_write_tokens), start_ns) as first_input,
        arg_min_null(previous_response_id, start_ns) as previous_response_id,
        arg_max_null(case when finish = 'tool_call' then response_id end, start_ns) as tool_request_id
    from part_calls
    where kind = 'chat' and detours = 0
    group by trace_no, part_id
),

-- A trace whose every span is in a subtree still has its own row.
all_parts as (
    from activity
    union all by name
    select distinct trace_no, 0::ubigint as part_id from unit_subtrees anti join (from activity where part_id = 0) using (trace_no)
)

select
    chunk_traces.org,
    chunk_traces.trace_id,
    case when activity.part_id = 0 then request_id else activity.part_id end as part_id,
    trace_no in (select trace_no from unit_subtrees) as is_split,
    activity.part_id = 0 and trace_no in (select trace_no from unit_subtrees) as is_remainder,
    trace_rules.* exclude (trace_no, root_id, raw_root_name, pattern),
    coalesce(declared.pattern, trace_rules.pattern) as pattern,
    declared.outcome,
    case
        when not coalesce(activity.has_root, false) then 'unknown'
        when activity.root_cancelled or activity.agent_cancelled_ns > coalesce(calling.last_main_call_ns, -1) then 'abandoned'
        when activity.root_failed then 'failure'
        -- An error that nothing recovered from: an agent's, a tool's or a call's, with no call of the main model after it.
        when activity.agent_failed_ns > coalesce(calling.last_main_call_ns, -1) then 'failure'
        when activity.root_role = 'prompt' then case when activity.last_logged_call_failed then 'failure' else 'success' end
        when activity.tool_failed_ns > greatest(calling.last_main_call_ns, activity.tool_ended_ns, activity.paused_ns) then 'failure'
        when calling.ends_in_error then 'failure'
        else 'success'
    end as status_outcome,
    coalesce(activity.has_root, false) as has_root,
    -- Nothing marks the end of a logged prompt's work.
    activity.root_role is not distinct from 'prompt' as is_prompt,
    activity.root_role,
    coalesce(activity.is_test, false) as is_test,
    coalesce(activity.paused_ns > coalesce(calling.last_main_call_ns, -1), false) as is_waiting,
    coalesce(len(restarts.restart_times), 0)::integer as restarts,
    linking.links,
    ends.first_input,
    ends.previous_response_id,
    ends.tool_request_id,
    coalesce(activity.start_ns, chunk_traces.first_ns) as start_ns,
    coalesce(activity.end_ns, chunk_traces.last_ns) as end_ns,
    activity.retries,
    activity.tool_count,
    activity.undeclared_tool_count,
    activity.has_retrieval,
    activity.paused_ns is not null as has_pause,
    coalesce(activity.has_cached_answer, false) as has_cached_answer,
    coalesce(activity.span_count, 0) as span_count,
    coalesce(
        calling.all_have_usage
            and derived.exceeds_calls(activity.summed_input, calling.most_input)
            and derived.exceeds_calls(activity.summed_output, calling.most_output),
        false
    ) as sums_exceed_calls,
    activity.unread_counts,
    coalesce(calling.call_count, 0)::integer as call_count,
    coalesce(calling.has_chat, false) as has_chat,
    unread_spans.unread_count,
    unread_spans.unread_name
from all_parts as activity
join chunk_traces using (trace_no)
join trace_rules using (trace_no)
left join declared using (trace_no, part_id)
left join unread_spans using (trace_no, part_id)
left join calling using (trace_no, part_id)
left join ends using (trace_no, part_id)
left join linking using (trace_no, part_id)
left join restarts using (trace_no, part_id);
