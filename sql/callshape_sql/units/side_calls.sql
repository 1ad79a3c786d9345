-- The calls that their place in the tree leaves in a thread, but whose input shows that they do not share its context.
-- Where agents take turns on one model, they share a context if each goes on from the last one's input; else the largest keeps the thread.
-- Within a thread, calls on a much shorter input are side calls if the context goes on without them, or if they are its last one or two.
--
--     2,000   2,800   300   3,600   4,400   900      the calls of 300 and 900 are side calls
--     8,000  11,000  14,000  4,000  7,000  10,000    a compacted context: none is
--
-- Grain: one row for each such call
-- Key: org, unit_id, trace_id, span_id
-- Inputs: derived.batch_units, derived.call_usage, derived.known_models
with thresholds as (
    select
        0.9 as max_short_ratio,  -- of a short input to the longest before it
        2 as max_handover_ratio,  -- of an agent's first input to the last one of the agent before it
        2 as max_in_a_row,  -- more short calls than this are a new context, unless the next one leaps back
        0.75 as max_leap_ratio,
        0.1 as same_start_gap  -- a short input this near the thread's first is the loop's next round
),

calls as (
    select
        org, unit_id, trace_id, span_id, start_ns, input_tokens, continues_context, coalesce(owner, '') as owner,
        hash(org, trace_id, part_id, attempt, detours, depth, family) as thread
    from derived.call_usage
    semi join derived.batch_units using (org, unit_id)
    left join derived.known_models using (endpoint, model)
    -- As one condition, since DuckDB takes each to keep few rows, and would then hash the calls and not the units.
    where day in $days and (has_several_calls and kind = 'chat' and not is_refused and not is_aggregate) is true
),

steps as materialized (
    select *, lag(input_tokens) over in_order as earlier_input, lag(owner) over in_order <> owner as changes_owner
    from calls
    window in_order as (partition by thread order by start_ns, span_id)
),

uneven as (
    select
        thread,
        coalesce(bool_or(
            changes_owner and not continues_context and input_tokens not between earlier_input and max_handover_ratio * earlier_input
        ), false) as has_several_contexts
    from steps, thresholds
    where changes_owner or input_tokens < max_short_ratio * earlier_input
    group by thread
),

contexts as materialized (
    select
        steps.*,
        case when has_several_contexts then owner else '' end as context,
        -- A call that says that it goes on from a shorter context begins a new stretch.
        count(*) filter (continues_context and input_tokens < earlier_input) over (partition by thread order by start_ns, span_id) as stretch
    from steps
    join uneven using (thread)
),

main_contexts as materialized (
    select thread, arg_max(context, (calls > 1, input, context)) as context
    from (select thread, context, count(*) as calls, sum(input_tokens) as input from contexts group by all)
    group by thread
),

measured as (
    select
        contexts.*,
        first(input_tokens) over in_order as first_input,
        max(input_tokens) over in_order as longest,
        coalesce(input_tokens < max_short_ratio * longest, false) as is_short
    from contexts
    semi join main_contexts using (thread, context)
    cross join thresholds
    window in_order as (partition by thread, stretch order by start_ns, span_id)
),

-- The short calls that follow one long call have the same `run`.
runs as (
    select
        *,
        count(*) filter (not is_short) over (partition by thread, stretch order by start_ns, span_id) as run,
        count(*) filter (not is_short) over (partition by thread, stretch) as last_run
    from measured
)

select org, unit_id, trace_id, span_id from contexts anti join main_contexts using (thread, context)
union all
select org, unit_id, trace_id, span_id
from runs, thresholds
where is_short
window short_run as (partition by thread, stretch, run)
qualify abs(arg_min(input_tokens, start_ns) over short_run - first_input) > same_start_gap * first_input and case
    when run = last_run then count(*) over short_run <= max_in_a_row and (longest > first_input or stretch > 0)
    else count(*) over short_run <= max_in_a_row or arg_max(input_tokens, start_ns) over short_run < max_leap_ratio * longest
end;
