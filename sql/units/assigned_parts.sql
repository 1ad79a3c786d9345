-- Each part with its workload, unit, declared pattern, outcome and weight, and the cause if it is left out.
-- `is_work` is false for what is no unit, such as a health check. `is_keyed` parts share their unit with other traces.
--
-- Grain: one row for each part of a trace
-- Key: org, trace_id, part_id
-- Inputs: derived.environments, derived.named_parts, derived.rules, derived.trace_labels, derived.words, store.extractions, store.file_patterns
with described as (
    select
        part.* exclude (pattern, outcome, weight),
        coalesce(rules.name, default_workload) as workload,
        coalesce(rules.pattern, patterns.meaning, file_patterns.pattern) as declared_pattern,
        case
            when rules.pattern is not null then 'rule'
            when patterns.meaning is not null then 'attribute'
            when file_patterns.pattern is not null then 'flag'
        end as pattern_source,
        coalesce(trace_labels.outcome, outcomes.meaning, case when part.outcome is null then status_outcome else 'unknown' end) as outcome,
        case
            when trace_labels.outcome is not null then 'label'
            when part.outcome is not null then 'attribute'
            when has_root then 'status'
        end as outcome_source,
        coalesce(part.weight, 1 / case when has_error then rules.errors_kept else rules.rest_kept end) as weight,
        case rules.key_column
            when 'conversation' then conversation::varchar
            when 'session' then session::varchar
            when 'attributes' then split_part(
                list_min(list_filter(part.attributes, lambda pair: starts_with(pair, rules.unit_key || '#'))), '#', -1
            )
        end as unit_key,
        declared_pattern is distinct from 'deterministic-automation' as needs_calls,
        -- Work that is declared to use a model, in a service that never shows a call, is not free.
        (may_have_lost_calls or (is_uninstrumented and declared_pattern is not null))
            and needs_calls and rules.calls is null and not (is_split and part_id = 0) as lost_calls,
        case
            when is_split and part_id = 0 then case when call_count > 0 then cause.outside_unit_span() else cause.split() end
            when call_count = 0 and needs_calls and part.outcome is null and not lost_calls then cause.no_model_call()
            when rules.exclude then cause.excluded()
            when not environments.counts then cause.environment()
            when has_no_workload or (is_orphan and rules.unit_span is not null) then cause.no_root()
            when rules.key_column = 'attributes' and not list_contains(extractions.extras, rules.unit_key || '#')
                then cause.stored_without_unit_key()
        end as left_out,
        call_count > 0 or not needs_calls or part.outcome is not null as is_work,
        rules.cache is not null as assumes_no_cache
    from derived.named_parts as part
    left join derived.rules using (rule)
    left join derived.words as patterns on patterns.field = 'pattern' and patterns.word = lower(part.pattern)
    left join derived.words as outcomes on outcomes.field = 'outcome' and outcomes.word = lower(part.outcome)
    left join store.file_patterns using (org, trace_id)
    left join derived.trace_labels using (org, trace_id)
    left join derived.environments using (org, environment)
    left join store.extractions using (extraction_id)
)

select
    org,
    trace_id,
    part_id,
    unit_key is not null and left_out is distinct from cause.no_model_call() as is_keyed,
    case
        when is_keyed then md5(concat_ws('/', workload, left_out, unit_key))::uuid
        when part_id <> 0 then md5(trace_id::varchar || part_id)::uuid
        else trace_id
    end as unit_id,
    unit_key::ubigint as unit_key,
    workload,
    rule,
    service,
    declared_pattern,
    pattern_source,
    outcome,
    outcome_source,
    left_out,
    is_work,
    lost_calls,
    assumes_no_cache,
    weight,
    has_root,
    start_ns,
    end_ns,
    retries,
    tool_count,
    has_retrieval,
    has_pause,
    is_split,
    conversation,
    session
from described;
