-- What names and describes each kind of plain trace, as traces/trace_summaries.sql does for any other trace.
--
-- Grain: one row for each kind
-- Key: trace_no
-- Inputs: stale_descriptions, stale_trace_sums, store.spans
with kinds as (
    select distinct kind_id, root_id, caller_id, agent_id, version_id, root_attributes_id, inner_attributes_id from stale_trace_sums where is_plain
),

attribute_lists as materialized (
    select distinct on (id) hash(attributes) as id, attributes from store.spans where attributes is not null and start_ns between $first_ns and $last_ns
)

select
    kind_id as trace_no,
    root.name as raw_root_name,
    root.root_name,
    coalesce(caller.service, root.service) as service,
    root.service as root_service,
    versioned.service_version,
    coalesce(derived.masked(agent.agent), root.route, root.root_name) as label,
    root.environment,
    root.pattern,
    root.outcome,
    case when root.cancelled then 'abandoned' when root.errored then 'failure' end as root_status,
    case when root.is_call then 'call' when root.is_judging then 'judge' else root.role end as root_role,
    nullif(list_distinct(list_concat(of_root.attributes, of_others.attributes)), []) as attributes
from kinds
join stale_descriptions as root on root.description_id = root_id
left join stale_descriptions as caller on caller.description_id = caller_id
left join stale_descriptions as agent on agent.description_id = agent_id
left join stale_descriptions as versioned on versioned.description_id = version_id
left join attribute_lists as of_root on of_root.id = root_attributes_id
left join attribute_lists as of_others on of_others.id = inner_attributes_id;
