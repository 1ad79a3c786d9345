-- The rules of the config that could match each row of `source`, which names traces as traces/trace_summaries.sql does.
-- Without `has_root_name`, a rule matches only a batch job that lost its root. Rules are tried on each distinct set of names
-- once, and only on those of their service, so that many rules and many traces do not multiply.
create macro derived.tried_rules(source) as table
with summaries as materialized (
    select *, hash(service, root_service) as services_id, hash(services_id, label, root_name, raw_root_name, attributes) as names_id
    from query_table(source)
),

services as materialized (
    select distinct services_id, service, root_service from summaries
),

candidates as (
    select services_id, rule from services join derived.rules on rules.literal_service = services.service
    union
    select services_id, rule from services join derived.rules on rules.literal_service = services.root_service where not exact
    union
    select services_id, rule
    from services, (from derived.rules where literal_service is null) as rules
    where rules.service is null or derived.is_like(services.service, rules.service) or derived.is_like(root_service, rules.service)
),

tried as materialized (
    select
        names_id,
        rule,
        rules.root is null
            or derived.is_like(label, rules.root)
            or (not exact and (derived.is_like(root_name, rules.root) or derived.is_like(raw_root_name, rules.root))) as has_root_name
    from (select distinct on (names_id) names_id, services_id, label, root_name, raw_root_name, attributes from summaries) as names
    join candidates using (services_id)
    join derived.rules using (rule)
    where (has_root_name or rules.unit_span is not null) and len(list_filter(
        rules.attributes,
        lambda wanted: len(list_filter(coalesce(names.attributes, []), lambda pair: derived.is_like(pair, wanted))) = 0
    )) = 0
),

-- The first rule that matches in full, and every rule that could match a job without its root.
best as (
    select names_id, has_root_name, min(rule) as rule from tried group by names_id, has_root_name, case when not has_root_name then rule end
)

select trace_no, rule, has_root_name from summaries join best using (names_id);

-- The dimensions of each distinct list of `attributes` in `source`. A list that gives one dimension two values is not uniform.
create macro derived.dimension_sets(source) as table
select
    attributes,
    count(*) = count(distinct name) as is_uniform,
    case when is_uniform then derived.as_dimensions(name, substr(pair, len(attribute) + 2)) end as dimensions
from (select attributes, unnest(attributes) as pair from (select distinct attributes from query_table(source)))
join derived.dimensions on split_part(pair, '=', 1) = attribute
group by attributes;
