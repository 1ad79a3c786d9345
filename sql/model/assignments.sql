-- Gives each piece its workload, its unit, its declared pattern and its outcome, or a cause to leave it out.
create or replace table model.assignments as
with rooted_work as (
    select org, service, root_service, root_name, label, rule, count(*) as piece_count
    from model.pieces
    where (has_root or is_split) and call_count > 0
    group by all
),

-- Names that masking could not tame would make thousands of workloads. Their stragglers share one.
stragglers as (
    select org, service, label
    from rooted_work
    where rule is null
    group by org, service, label
    qualify count(*) over (partition by org, service) > 20 and sum(piece_count) < 3
),

homes as (
    select
        rooted_work.*,
        if(stragglers.label is null, rooted_work.label, '*') as home_label,
        coalesce(rules.name, rooted_work.service || '/' || coalesce(home_label, '(no root)')) as workload
    from rooted_work
    left join stragglers using (org, service, label)
    left join model.rules using (rule)
),

service_homes as (
    select org, service, count(distinct workload) as workload_count, min(workload) as workload, min(rule) as rule
    from homes
    group by org, service
),

calling_roots as (
    select org, root_service, root_name, arg_max_null(columns(['workload', 'rule']), (piece_count, workload))
    from homes
    group by org, root_service, root_name
),

environments as (
    select
        org,
        environment,
        regexp_matches(lower(environment), '(^|[-_ ./])(prod|production|prd|live)($|[-_ ./\d])')
            and not regexp_matches(lower(environment), '(^|[-_ ./])(pre|non|not)[-_ ]|test|stag|sandbox|shadow|mirror') as is_production,
        coalesce(
            regexp_full_match(lower(environment), (select environments from model.settings)),
            is_production or not bool_or(is_production) over (partition by org)
        ) as counts
    from (select distinct org, environment from model.pieces where environment is not null)
),

labelled as (
    select org, trace_id, arg_min(outcome, list_position($methods, method)) as outcome
    from store.labels
    group by org, trace_id
),

homed as (
    select
        piece.*,
        not piece.has_root and not piece.is_split and piece.rule is null as is_stray,
        piece.call_count = 0 and calling_roots.workload is not null as may_have_lost_calls,
        piece.call_count = 0 and piece.outcome is not null and service_homes.workload is null as is_uninstrumented,
        is_stray and coalesce(service_homes.workload_count > 1, false) as is_homeless,
        case
            when piece.rule is not null then piece.rule
            when is_stray and not is_homeless then service_homes.rule
            when may_have_lost_calls then calling_roots.rule
        end as home_rule,
        case
            when is_homeless then piece.service || '/(no root)'
            when is_stray and service_homes.workload is not null then service_homes.workload
            when may_have_lost_calls then calling_roots.workload
            when stragglers.label is not null then piece.service || '/*'
            else piece.service || '/' || coalesce(piece.label, '(no root)')
        end as default_workload
    from model.pieces as piece
    left join stragglers using (org, service, label)
    left join service_homes using (org, service)
    left join calling_roots
        on calling_roots.org = piece.org
        and calling_roots.root_service is not distinct from piece.root_service
        and calling_roots.root_name = piece.root_name
),

described as (
    select
        homed.* exclude (rule, pattern, outcome, weight),
        rules.rule,
        coalesce(rules.name, default_workload) as workload,
        coalesce(rules.pattern, patterns.meaning, flags.pattern) as declared_pattern,
        case
            when rules.pattern is not null then 'rule'
            when patterns.meaning is not null then 'attribute'
            when flags.pattern is not null then 'flag'
        end as pattern_source,
        coalesce(labelled.outcome, outcomes.meaning, if(homed.outcome is null, status_outcome, 'unknown')) as outcome,
        case
            when labelled.outcome is not null then 'label'
            when homed.outcome is not null then 'attribute'
            when has_root then 'status'
        end as outcome_source,
        coalesce(homed.weight, 1 / if(has_error, rules.errors_kept, rules.rest_kept)) as weight,
        case rules.key_column
            when 'conversation' then conversation::varchar
            when 'session' then session::varchar
            when 'attributes' then split_part(
                list_min(list_filter(homed.attributes, lambda pair: starts_with(pair, rules.unit_key || '#'))), '#', -1
            )
        end as unit_key,
        declared_pattern is distinct from 'deterministic-automation' as needs_calls,
        -- Work that is declared to use a model, in a service that never shows a call, is not free.
        (may_have_lost_calls or (is_uninstrumented and declared_pattern is not null))
            and needs_calls and rules.calls is null and not (is_split and piece_id = 0) as lost_calls,
        case
            when is_split and piece_id = 0 then if(call_count > 0, 'outside unit_span', 'split')
            when call_count = 0 and needs_calls and homed.outcome is null and not lost_calls then 'no model call'
            when rules.exclude then 'excluded'
            when not environments.counts then 'environment'
            when is_homeless or (is_stray and rules.unit_span is not null) then 'no root'
            when rules.key_column = 'attributes' and not list_contains(readings.extras, rules.unit_key || '#')
                then 'stored without unit_key'
        end as left_out,
        call_count > 0 or not needs_calls or homed.outcome is not null as is_work,
        rules.cache is not null as assumes_no_cache
    from homed
    left join model.rules on rules.rule = homed.home_rule
    left join model.words as patterns on patterns.field = 'pattern' and patterns.word = lower(homed.pattern)
    left join model.words as outcomes on outcomes.field = 'outcome' and outcomes.word = lower(homed.outcome)
    left join store.flags using (org, trace_id)
    left join labelled using (org, trace_id)
    left join environments using (org, environment)
    left join store.readings using (reading_id)
)

select
    org,
    trace_id,
    piece_id,
    unit_key is not null and left_out is distinct from 'no model call' as is_keyed,
    case
        when is_keyed then md5(concat_ws('/', workload, left_out, unit_key))::uuid
        when piece_id <> 0 then md5(trace_id::varchar || piece_id)::uuid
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
