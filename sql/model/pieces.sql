-- Collects the chunk's calls, and what each trace or subtree did.
create temp view placed_calls as
select batch_calls.*, coalesce(subtrees.piece_id, 0) as piece_id
from batch_calls
left join subtrees using (trace, span_id);

insert into fresh.merged_calls by name
select
    planned.org,
    planned.trace_id,
    placed_calls.* exclude (trace, is_call, is_declared, has_usage, request_model, response_model, response_id),
    coalesce(response_model, request_model) as model,
    errored and not has_usage and not has_bad_count and emitter_usd is null as is_refused
from placed_calls
join planned using (trace);

insert into fresh.pieces by name
with placed_spans as (
    select
        batch.*,
        coalesce(subtrees.piece_id, 0) as piece_id,
        batch.span_id = coalesce(subtrees.piece_id, heads.root_id) as is_root,
        batch.errored and not batch.paused as has_failed,
        case when batch.role = 'tool' then not regexp_full_match(coalesce(batch.tool, batch.name), rules.tools) end
            as is_foreign_tool,
        -- It names a model or a count, yet nothing says that it is a call.
        batch.role is null and not batch.is_call
            and (batch.has_usage or coalesce(batch.request_model, batch.response_model) is not null) as is_doubtful
    from batch
    join heads using (trace)
    left join model.rules using (rule)
    left join subtrees using (trace, span_id)
),

activity as (
    select
        trace,
        piece_id,
        coalesce(bool_or(is_root), false) as has_root,
        coalesce(min(start_ns) filter (is_root and start_ns > 0), min(start_ns) filter (start_ns > 0), 0) as start_ns,
        coalesce(max(end_ns) filter (end_ns < epoch_ns(timestamp '2200-01-01')), 0) as end_ns,
        bool_or(has_failed) filter (is_root) as root_failed,
        max(end_ns) filter (role = 'agent' and has_failed) as agent_failed_ns,
        max(retries) as retries,
        count(*) filter (role = 'tool') as tool_count,
        count(*) filter (is_foreign_tool) as foreign_tool_count,
        count(*) filter (role in ('retrieval', 'embedding')) > 0 as has_retrieval,
        bool_or(paused) as has_pause
    from placed_spans
    group by trace, piece_id
),

declared as (
    select
        trace,
        piece_id,
        arg_max(outcome, (coalesce(is_root, false), end_ns, span_id)) as outcome,
        arg_min(pattern, (start_ns, -end_ns, span_id)) filter (piece_id <> 0) as pattern
    from placed_spans
    where outcome is not null or (pattern is not null and piece_id <> 0)
    group by trace, piece_id
),

unread as (
    select trace, piece_id, count(*) as unread_count, min(name) as unread_name
    from placed_spans as span
    anti join (select trace, unnest([outer_id, inner_id]) as span_id from nesting) using (trace, span_id)
    anti join merged using (trace, span_id)
    anti join (from reports where is_aggregate) using (trace, span_id)
    where is_doubtful
        and not exists (from batch_numbers as child where child.trace = span.trace and child.parent_id = span.span_id and child.is_call)
    group by trace, piece_id
),

calling as (
    select trace, piece_id, count(*) as call_count, max(start_ns) as last_call_ns
    from placed_calls
    group by trace, piece_id
),

-- A trace whose every span is in a subtree still has its own row.
all_pieces as (
    select trace, piece_id from activity union select trace, 0 from subtrees
)

select
    planned.org,
    planned.trace_id,
    piece_id,
    trace in (select trace from subtrees) as is_split,
    heads.* exclude (trace, root_id, raw_root_name, pattern),
    coalesce(declared.pattern, heads.pattern) as pattern,
    declared.outcome,
    case
        when not coalesce(activity.has_root, false) then 'unknown'
        when activity.root_failed then 'failure'
        -- No call started after an agent failed, so nothing recovered from it.
        when activity.agent_failed_ns > coalesce(calling.last_call_ns, -1) then 'failure'
        else 'success'
    end as status_outcome,
    coalesce(activity.has_root, false) as has_root,
    coalesce(activity.start_ns, planned.first_ns) as start_ns,
    coalesce(activity.end_ns, planned.last_ns) as end_ns,
    activity.retries,
    activity.tool_count,
    activity.foreign_tool_count,
    activity.has_retrieval,
    activity.has_pause,
    coalesce(calling.call_count, 0) as call_count,
    unread.unread_count,
    unread.unread_name
from all_pieces
join planned using (trace)
join heads using (trace)
left join activity using (trace, piece_id)
left join declared using (trace, piece_id)
left join unread using (trace, piece_id)
left join calling using (trace, piece_id);
