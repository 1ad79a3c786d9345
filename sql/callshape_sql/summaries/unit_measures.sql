-- What calibration reads of each unit. calibrate/summarise.py says which columns are averaged.
--
-- Grain: one row for each unit, or thing that is left out
-- Key: org, unit_id
-- Inputs: derived.trace_labels, derived.units
select
    org,
    unit_id,
    first_call_day,
    last_call_day,
    store.day_of(start_ns) as day,
    start_ns,
    start_ns as last_start_ns,
    end_ns,
    workload,
    service,
    service_version,
    rule,
    declared_pattern,
    pattern_source,
    left_out,
    outcome_source,
    main_family,
    main_model,
    unpriced_charge,
    has_root,
    is_keyed,
    is_prompt,
    is_sample as is_in_label_sample,
    is_audit,
    is_in_judges_sample,
    judge_success,
    method in ('model jury', 'heuristic') as needs_audit,
    fragment,
    assumes_cache,
    coalesce(outcome_source = 'label', false) as is_labelled,
    case when outcome <> 'unknown' then outcome = 'success' end as success,
    case when own_outcome <> 'unknown' then own_outcome = 'success' end as own_success,
    coalesce(weight, 1) as unit_weight,
    reruns,
    known_cache_reads::double as cache_reads,
    known_cache_writes::double as cache_writes,
    (input_tokens - input_without_cache)::double as input_with_cache,
    growth,
    answered::double * (answered - 1) / 2 as depth,
    columns([
        'turns', 'answered', 'main_turns', 'retries', 'call_count', 'served_calls', 'errored_calls', 'first_input', 'max_input',
        'input_tokens', 'output_tokens', 'input_without_cache', 'cost_usd', 'embedding_usd', 'priced_usd', 'most_saving_usd',
        'most_premium_usd', 'calls_without_price', 'unpriced_input', 'blank_calls', 'confirmed_usd', 'discount_usd'
    ])::double
from derived.units
left join (select * exclude (outcome) from derived.trace_labels) using (org, trace_id);
