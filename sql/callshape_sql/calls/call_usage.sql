-- Calls, with counts that mean the same for every emitter: input includes the cache, and output includes reasoning.
-- Null is unknown. Counts that the call's own total contradicts are unknown too.
--
-- Grain: one row for each call, or sum of calls
-- Key: org, trace_id, span_id
-- Inputs: derived.assigned_parts, derived.distinct_calls, derived.emitter_habits
with thresholds as (
    select
        8 as max_total_gap,  -- some emitters count the first few tokens of a stream twice
        65536 as max_thinking
),

with_habits as (
    select
        call.*,
        assigned.unit_id,
        assigned.workload,
        assigned.weight,
        assigned.environment,
        assigned.service_version,
        assigned.left_out,
        assigned.price_group,
        assigned.assumes_no_cache,
        assigned.has_several_calls,
        habit.input_excludes_cache,
        habit.output_excludes_reasoning,
        habit.reports_cache,
        coalesce(call.cache_read_tokens, 0)::bigint + coalesce(call.cache_write_tokens, 0) as cached
    from derived.distinct_calls as call
    join derived.assigned_parts as assigned using (org, trace_id, part_id)
    left join derived.emitter_habits as habit
        on habit.org = call.org
        and habit.service is not distinct from call.service
        and habit.scope = call.scope
        and habit.scope_version = call.scope_version
        and habit.api = call.api
),

-- `gap` is what the call's total holds beyond its input and output.
with_gap as (
    select
        *,
        case when input_excludes_cache or cached > input_tokens then cached else 0 end as missing_cache,
        total_tokens::bigint - input_tokens - output_tokens as gap
    from with_habits
),

-- The reading that makes the total hold. Without a total, the emitter's habit decides.
with_reading as (
    select
        with_gap.*,
        case
            when gap is null then case when output_excludes_reasoning then 'reasoning' else 'as given' end
            when gap in (0, missing_cache, -cached) then 'as given'
            when gap - reasoning_tokens in (0, missing_cache) then 'reasoning'
            when gap = -reasoning_tokens or least(abs(gap), abs(gap - missing_cache)) <= max_total_gap then 'as given'
            -- Gemini's total has two more terms: thinking, and the prompts of its own tools.
            when gap > missing_cache and contains(model, 'gemini') then case
                when reasoning_tokens is null then case when gap <= max_thinking then 'thinking' end
                when not output_excludes_reasoning then 'tool prompt'
                when gap > missing_cache + reasoning_tokens then 'reasoning and tool prompt'
            end
        end as reading
    from with_gap, thresholds
),

with_whole_counts as (
    select
        *,
        output_tokens::bigint + case
            when reading in ('reasoning', 'reasoning and tool prompt') then coalesce(reasoning_tokens, 0)
            when reading = 'thinking' then gap - missing_cache
            when reading is not null then 0
        end as whole_output,
        case
            when reading in ('tool prompt', 'reasoning and tool prompt') then total_tokens - whole_output
            when reading is not null then input_tokens + missing_cache
        end as whole_input
    from with_reading
),

-- A missing cache count is 0 only where this call would have shown one, or where the config says so.
with_cache_default as (
    select
        *,
        whole_input is not null and not (dropped_attributes or has_bad_count or has_unread_cache) as is_complete,
        is_complete and coalesce(reports_cache or cached > 0 or kind = 'embedding', false) as shows_cache,
        is_complete and not shows_cache and assumes_no_cache as assumes_cache,
        case when shows_cache or assumes_cache then 0 end as cache_default
    from with_whole_counts
)

select
    org, trace_id, part_id, span_id, unit_id, workload, price_group, day, start_ns, end_ns, kind, provider, endpoint, model, tier,
    weight, environment, service_version, left_out, dimensions, attempt, detours, depth, owner, resends, continues_context, has_several_calls,
    errored, is_refused, is_aggregate, span_count, dropped_attributes, assumes_cache, stated_usd, emitter_usd,
    cache_write_1h_tokens, audio_input_tokens, audio_output_tokens, image_output_tokens, image_input_tokens, audio_cached_tokens,
    reasoning_tokens, web_searches, unpriced_charge,
    reading is null as is_contradicted,
    gap is not null as has_total,
    whole_input as input_tokens,
    coalesce(cache_read_tokens, cache_default)::bigint as cache_read_tokens,
    coalesce(cache_write_tokens, cache_default)::bigint as cache_write_tokens,
    whole_output as output_tokens
from with_cache_default;
