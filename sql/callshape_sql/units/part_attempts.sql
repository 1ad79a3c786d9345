-- Which attempt each part of a unit of several begins in, counted from 0. A part is a rerun if it was joined as a retry, or if all
-- earlier ones had failed. A fork is none, and belongs to the attempt that was going on.
--
-- Grain: one row for each part of a unit that has a key, or was joined
-- Key: org, unit_id, trace_id, part_id
-- Inputs: derived.assigned_parts, derived.batch_units, derived.trace_labels
with parts as (
    select org, unit_id, trace_id, part_id, start_ns, joined_as, joined_as is not distinct from 'fork' as is_fork,
        assigned_parts.restarts * (not is_fork)::int as restarts,
        case when is_of_unit then own_outcome else assigned_parts.outcome end as outcome  -- a whole unit's label says nothing of its tries
    from derived.assigned_parts
    semi join derived.batch_units using (org, unit_id)
    left join derived.trace_labels using (org, trace_id)
    where is_keyed or joined_as is not null
),

reruns as (
    select *, not is_fork and coalesce(joined_as = 'retry' or bool_and(outcome = 'failure') filter (not is_fork) over (
        partition by org, unit_id order by start_ns, trace_id, part_id rows between unbounded preceding and 1 preceding
    ), false) as is_rerun
    from parts
)

select
    org, unit_id, trace_id, part_id, is_fork,
    (sum(parts_restarts) over (partition by org, unit_id order by start_ns, trace_id, part_id) - restarts)::integer as first_attempt,
    (first_attempt + restarts)::integer as last_attempt
from (select *, restarts + is_rerun::int as parts_restarts from reruns);
