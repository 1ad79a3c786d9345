-- Each part with what its rule, its labels and its spans say of it, and which of those said so.
-- `own_outcome` is its outcome without any label.
--
-- Grain: one row for each part of a changed trace
-- Key: org, trace_id, part_id
-- Inputs: derived.named_parts, derived.rules, derived.trace_labels, derived.words, store.extractions, store.file_patterns
select
    part.* exclude (pattern, outcome, weight),
    coalesce(rules.name, default_workload) as workload,
    coalesce(rules.pattern, patterns.meaning, file_patterns.pattern) as declared_pattern,
    case
        when rules.pattern is not null then 'rule'
        when patterns.meaning is not null then 'attribute'
        when file_patterns.pattern is not null then 'flag'  -- --pattern
    end as pattern_source,
    part.outcome is not null as states_outcome,
    case when states_outcome then coalesce(outcomes.meaning, 'unknown') else status_outcome end as own_outcome,
    coalesce(trace_labels.outcome, own_outcome) as outcome,
    case
        when trace_labels.outcome is not null then 'label'
        when states_outcome then 'attribute'
        when has_root then 'status'
    end as outcome_source,
    coalesce(part.weight, 1 / case when has_error then rules.errors_kept else rules.rest_kept end) as weight,
    -- A sampler that decides trace by trace leaves only fragments of a conversation.
    coalesce(greatest(part.weight, 1 / rules.rest_kept) > 1 and not rules.keeps_whole_units, false) as is_sampled_by_trace,
    -- The hash of the rule's `unit_key`. Attributes other than these two are stored as 'name#hash'.
    case rules.key_column
        when 'conversation' then conversation::varchar
        when 'session' then session::varchar
        when 'attributes' then split_part(
            list_min(list_filter(part.attributes, lambda pair: starts_with(pair, rules.unit_key || '#'))), '#', -1
        )
    end as unit_key,
    -- `extras` lists the attributes that the config had asked for when the trace was read.
    coalesce(rules.key_column = 'attributes' and not list_contains(extractions.extras, rules.unit_key || '#'), false)
        as was_stored_without_key,
    coalesce(rules.exclude, false) as is_excluded,
    rules.unit_span is not null as should_be_split,
    coalesce(rules.calls = 'optional', false) or is_prompt as calls_are_optional,
    coalesce(rules.cache = 'none', false) as assumes_no_cache
from derived.named_parts as part
left join derived.rules using (rule)
left join derived.words as patterns on patterns.field = 'pattern' and patterns.word = lower(part.pattern)
left join derived.words as outcomes on outcomes.field = 'outcome' and outcomes.word = lower(part.outcome)
left join store.file_patterns using (org, trace_id)
left join (select org, trace_id, outcome from derived.trace_labels) as trace_labels using (org, trace_id)
left join store.extractions using (extraction_id);
