-- The parts that are one unit with a part of another trace, with no config. Each is `joined_as` one of:
--
--     head     the unit's first part, which names it. The others take its place in a workload
--     fork     it links to the tool that started it, or to an agent that was still running
--     resume   it follows a part that ended waiting: by a link, in one conversation, or by answering that part's request for a tool
--     retry    it follows a failed part of the same name, by a link or in one conversation, and starts from the same input
--
-- Grain: one row for each part of such a unit
-- Key: org, trace_id, part_id
-- Inputs: derived.trace_parts, store.descriptions, store.spans
with recursive thresholds as (
    select
        derived.minutes(60) as max_fork_delay_ns,  -- after a tool that only queued the work
        derived.minutes(1) // 12 as skew_ns,  -- between two clocks
        derived.minutes(30) as max_retry_delay_ns,
        0.02 as max_input_gap,  -- between two starts
        1000 as max_parts  -- in a row
),

parts as not materialized (
    from derived.trace_parts where not is_remainder
),

linked_spans as materialized (
    select org, part.trace_id, part_id, link.trace_hash, span.trace_id as earlier_trace_id, span.start_ns, span.end_ns, description_id
    from (select org, trace_id, part_id, unnest(links) as link from parts where links is not null and root_role is distinct from 'judge') as part
    join (select *, span_id as linked_id from store.spans) as span using (org)
    where linked_id = link.span_id
),

by_link as (
    select
        link.org, link.trace_id, link.part_id, earlier_trace_id, role, link.start_ns as linked_start_ns, link.end_ns as linked_end_ns,
        arg_max(earlier.part_id, (earlier.start_ns, earlier.part_id)) as earlier_part_id
    from linked_spans as link
    join store.descriptions using (description_id)
    join parts as earlier on earlier.org = link.org and earlier.trace_id = earlier_trace_id and earlier.start_ns <= link.start_ns
    where store.trace_hash(earlier_trace_id) = link.trace_hash
    group by all
),

conversing as not materialized (
    select *, coalesce(conversation, session) as conversation_id
    from parts
    where conversation_id is not null and not is_split and root_role is distinct from 'judge'
        and (call_count > 0 or is_waiting or status_outcome = 'failure')
),

by_conversation as (
    select org, trace_id, part_id, lag(trace_id) over in_order as earlier_trace_id, lag(part_id) over in_order as earlier_part_id
    from conversing
    semi join (from conversing where is_waiting or status_outcome = 'failure') using (org, service, conversation_id)
    anti join (from by_link where role = 'tool') using (org, trace_id, part_id)
    window in_order as (partition by org, service, conversation_id order by start_ns, trace_id, part_id)
),

by_response as (
    select later.org, later.trace_id, later.part_id, earlier.trace_id as earlier_trace_id, earlier.part_id as earlier_part_id, true as answers_tool
    from parts as later
    join parts as earlier on earlier.org = later.org and earlier.tool_request_id = later.previous_response_id
    where later.previous_response_id is not null
),

-- A step of its own, or DuckDB may first join every part to every other of its org.
with_later as materialized (
    select pair.*, label, start_ns, first_input, call_count
    from (from by_link union all by name from by_conversation union all by name from by_response) as pair
    join parts using (org, trace_id, part_id)
),

candidates as (
    select
        later.org, later.trace_id, later.part_id, earlier_trace_id, earlier_part_id, earlier.start_ns as earlier_ns,
        case
            when (earlier.is_waiting or answers_tool) and later.start_ns >= earlier.end_ns - skew_ns then 'resume'
            when earlier.status_outcome = 'failure' and earlier.label = later.label
                and later.start_ns between earlier.end_ns - skew_ns // 1000 and earlier.end_ns + max_retry_delay_ns
                and (abs(later.first_input - earlier.first_input) <= max_input_gap * earlier.first_input) is not false then 'retry'
            when role = 'tool' and later.start_ns between linked_start_ns - skew_ns and linked_end_ns + max_fork_delay_ns then 'fork'
            when role = 'agent' and later.start_ns between linked_start_ns and linked_end_ns then 'fork'
        end as joined_as
    from with_later as later
    join parts as earlier on earlier.org = later.org and earlier.trace_id = earlier_trace_id and earlier.part_id = earlier_part_id
    cross join thresholds
    where (earlier.start_ns, earlier.trace_id) < (later.start_ns, later.trace_id) and earlier.call_count + later.call_count > 0
),

joins as materialized (
    from candidates
    where joined_as is not null
    qualify row_number() over (partition by org, trace_id, part_id order by earlier_ns desc, earlier_trace_id, earlier_part_id, joined_as) = 1
),

descent as (
    select org, trace_id, part_id, trace_id as head_trace_id, part_id as head_part_id, 'head' as joined_as, 1 as place
    from (select distinct org, earlier_trace_id as trace_id, earlier_part_id as part_id from joins)
    anti join joins using (org, trace_id, part_id)
    union all
    select
        joins.org, joins.trace_id, joins.part_id, head_trace_id, head_part_id,
        case when descent.joined_as = 'fork' then 'fork' else joins.joined_as end, place + 1
    from descent
    join joins on joins.org = descent.org and earlier_trace_id = descent.trace_id and earlier_part_id = descent.part_id
    where place < (select max_parts from thresholds)
)

select
    descent.* exclude (place),
    service, root_service, root_name, label, rule, environment, is_test, pattern, conversation, session, attributes, weight
from descent
join parts as head on head.org = descent.org and head.trace_id = head_trace_id and head.part_id = head_part_id;
