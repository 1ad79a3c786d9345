-- Each part with its unit, and the cause if it is left out. A part is a trace, or a subtree of one: see traces/trace_parts.sql.
-- `is_work` is false for what is no unit, such as a health check. `is_keyed` and `is_joined` parts share their unit with other traces.
-- `part_id` is 0 for a whole trace. The `cause` macros are the texts in callshape_schemas/causes.py.
--
-- Grain: one row for each part of a trace
-- Key: org, trace_id, part_id
-- Inputs: derived.described_parts, derived.settings
with classified as (
    select
        *,
        joined_as is not null as is_joined,
        declared_pattern is distinct from 'deterministic-automation' as needs_calls,
        -- It failed before its first call. Where successes often lack calls too, it more likely lost them.
        may_have_lost_calls and status_outcome = 'failure' and not is_remainder
            and (calls_are_optional or not often_lacks_calls) as failed_before_calling,
        -- Others of its kind make calls, or it is declared to use a model in a service that never shows a call.
        -- Its cost is then unknown, not 0.
        (may_have_lost_calls or (is_uninstrumented and declared_pattern is not null))
            and needs_calls and not (calls_are_optional or is_remainder or failed_before_calling or has_cached_answer or is_twin or is_joined)
            as lost_all_calls,
        lost_all_calls or (sums_exceed_calls and call_count > 0) as lost_calls,
        (call_count > 0 or not needs_calls or states_outcome or failed_before_calling or has_cached_answer or is_joined) and not is_twin
            as is_work
    from derived.described_parts
),

with_causes as (
    select
        *,
        case
            when is_remainder and call_count > 0 then cause.outside_unit_span()
            when is_remainder then cause.split()
            when is_twin then cause.reported_twice()
            when not is_work and not lost_calls then cause.no_model_call()
            when is_excluded then cause.excluded()
            when not environment_counts then cause.environment()
            -- With a key, an embedding is one step of its conversation.
            when is_embedding_job and unit_key is null then cause.only_embeds()
            when has_no_workload or (is_orphan and should_be_split) then cause.no_root()
            when was_stored_without_key then cause.stored_without_unit_key()
        end as left_out
    from classified
)

select
    org,
    trace_id,
    part_id,
    unit_key is not null and (is_work or lost_calls or is_remainder) as is_keyed,
    case
        -- Parts that are left out form a unit apart from those that count.
        when is_keyed then md5(concat_ws('/', workload, left_out, unit_key))::uuid
        when coalesce(head_part_id, part_id) <> 0 then md5(coalesce(head_trace_id, trace_id)::varchar || coalesce(head_part_id, part_id))::uuid
        else coalesce(head_trace_id, trace_id)
    end as unit_id,
    unit_key::ubigint as unit_key,
    joined_as,
    workload,
    -- Empty, unless some of the config's prices are for this workload alone.
    case when regexp_full_match(workload, settings.priced_workloads) then workload else '' end as price_group,
    rule,
    service,
    service_version,
    environment,
    declared_pattern,
    pattern_source,
    outcome,
    own_outcome,
    outcome_source,
    -- Why it may be only a piece of some work.
    case
        when is_keyed then case when is_sampled_by_trace then 'sampled' end
        when lost_context then 'lost context'
        when is_waiting and coalesce(conversation, session) is null and declared_pattern is distinct from 'hybrid-human-loop' then 'waiting'
    end as fragment,
    left_out,
    is_work,
    lost_calls,
    assumes_no_cache,
    weight,
    has_root,
    is_prompt,
    start_ns,
    end_ns,
    retries,
    restarts,
    call_count > 1 as has_several_calls,
    tool_count,
    has_retrieval,
    has_pause,
    is_split,
    conversation,
    session
from with_causes, derived.settings;
