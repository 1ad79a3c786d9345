-- What each unit is, apart from its calls. The parts that share a `unit_key`, or were joined, become one unit here.
--
-- Grain: one row for each unit of the batch, or thing that is left out
-- Key: org, unit_id
-- Inputs: derived.assigned_parts, derived.batch_units, derived.part_attempts
with parts as not materialized (
    from derived.assigned_parts semi join derived.batch_units using (org, unit_id)
),

of_several_parts as (
    select
        org,
        unit_id,
        count(*) as trace_count,
        -- The last part that is no fork decides these.
        arg_max_null(columns([
            'trace_id', 'workload', 'rule', 'service', 'service_version', 'left_out', 'has_root', 'is_keyed',
            'outcome', 'own_outcome', 'outcome_source'
        ]), (not is_fork, start_ns, trace_id)),
        arg_max(columns(['declared_pattern', 'pattern_source']), (not is_fork, start_ns, trace_id)),
        bool_or(columns(['is_work', 'lost_calls', 'has_retrieval', 'has_pause', 'is_prompt'])),
        min(fragment) filter (fragment = 'sampled') as fragment,
        min(columns(['weight', 'start_ns'])),
        max(end_ns) as end_ns,
        sum(tool_count)::integer as tool_count,
        max(retries) filter (not is_fork) as retries,
        max(last_attempt) as restarts
    from parts
    join derived.part_attempts using (org, unit_id, trace_id, part_id)
    group by org, unit_id
)

select
    * exclude (part_id, unit_key, joined_as, environment, price_group, assumes_no_cache, has_several_calls, is_split, conversation, session),
    1 as trace_count
from parts
where not is_keyed and joined_as is null and coalesce(left_out, '') not in (cause.split(), cause.reported_twice())
union all by name
select * from of_several_parts;
