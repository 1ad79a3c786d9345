create or replace table model.workloads as
with declarations as (
    select org, workload, declared_pattern, pattern_source, count(*) as units
    from model.units
    where is_work and has_root
    group by all
),

commonest as (
    select
        org,
        workload,
        arg_max_null(columns(['declared_pattern', 'pattern_source']), (units, coalesce(declared_pattern, ''), pattern_source))
    from declarations
    group by org, workload
),

places as (
    select org, workload, min(rule) as rule, list(distinct service order by service) as services
    from (select distinct org, workload, rule, service from model.units where is_work)
    group by org, workload
)

select
    inferred.*,
    coalesce(declared_pattern, inferred.inferred_pattern) as pattern,
    coalesce(pattern_source, 'inferred') as pattern_source,
    places.rule,
    places.services
from inferred
join places using (org, workload)
left join commonest using (org, workload);

-- A trace that lost its root or its calls may have lost its declaration too, so it takes its workload's.
create or replace view model.patterned_units as
select
    unit.* exclude (declared_pattern, pattern_source),
    case
        when unit.declared_pattern is not null then unit.declared_pattern
        when unit.left_out = 'no root' then null
        when unit.has_root and unit.is_work then workloads.inferred_pattern
        else workloads.pattern
    end as pattern,
    case
        when unit.declared_pattern is not null then unit.pattern_source
        when unit.left_out = 'no root' then null
        when unit.has_root and unit.is_work then 'inferred'
        else workloads.pattern_source
    end as pattern_source
from model.units as unit
left join model.workloads using (org, workload);

create or replace view model.unit_models as
select org, unit_id, family, kind, coalesce(call.provider, '') as provider, call.model, price_entry, count(*) as calls
from model.merged_calls as call
join model.assignments using (org, trace_id, piece_id)
left join model.known_models on known_models.provider = coalesce(call.provider, '') and known_models.model = call.model
where not is_refused
group by all;
