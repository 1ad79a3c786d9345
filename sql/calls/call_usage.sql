-- Calls, with counts that mean the same for every emitter: input includes the cache, and output includes reasoning.
-- Null is unknown.
--
-- Grain: one row for each call, or sum of calls
-- Key: org, trace_id, span_id
-- Inputs: derived.assigned_parts, derived.emitter_habits, derived.merged_calls
with with_habits as (
    select
        call.*,
        assigned.unit_id,
        assigned.workload,
        assigned.assumes_no_cache,
        habit.input_excludes_cache,
        habit.output_excludes_reasoning,
        habit.reports_cache,
        coalesce(call.cache_read_tokens, 0)::bigint + coalesce(call.cache_write_tokens, 0) as cached
    from derived.merged_calls as call
    join derived.assigned_parts as assigned using (org, trace_id, part_id)
    left join derived.emitter_habits as habit
        on habit.org = call.org
        and habit.service is not distinct from call.service
        and habit.scope = call.scope
        and habit.scope_version = call.scope_version
        and habit.api = call.api
),

with_whole_input as (
    select *, input_tokens + case when input_excludes_cache or cached > input_tokens then cached else 0 end as whole_input
    from with_habits
),

-- The call's own total tells whether reasoning is inside its output. Without a total, its emitter's habit does.
with_whole_output as (
    select
        *,
        output_tokens::bigint + case
            when total_tokens::bigint - output_tokens in (input_tokens, whole_input) then 0
            when total_tokens::bigint - output_tokens - reasoning_tokens in (input_tokens, whole_input)
                or output_excludes_reasoning then coalesce(reasoning_tokens, 0)
            else 0
        end as whole_output
    from with_whole_input
),

-- A missing cache count is 0 only where this call would have shown one, or where the config says so.
with_cache_default as (
    select
        *,
        input_tokens is not null and not dropped_attributes and not has_bad_count as is_complete,
        is_complete and coalesce(reports_cache or cached > 0 or kind = 'embedding', false) as shows_cache,
        is_complete and not shows_cache and assumes_no_cache as assumes_cache,
        case when shows_cache or assumes_cache then 0 end as cache_default
    from with_whole_output
)

select
    org, trace_id, part_id, span_id, unit_id, workload, start_ns, end_ns, kind, provider, model,
    errored, is_refused, is_aggregate, span_count, dropped_attributes, assumes_cache, billed_usd, emitter_usd,
    whole_input as input_tokens,
    coalesce(cache_read_tokens, cache_default)::bigint as cache_read_tokens,
    coalesce(cache_write_tokens, cache_default)::bigint as cache_write_tokens,
    whole_output as output_tokens
from with_cache_default;
