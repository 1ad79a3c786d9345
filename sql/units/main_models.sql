-- Each unit's main model: the one that takes most of its input. Its other chat calls are side calls, such as guardrails.
-- Where input is unknown, or a failed unit's model never answered, the workload's usual input for that model stands in.
--
-- Grain: one row for each unit that has a chat call
-- Key: org, unit_id
-- Inputs: derived.assigned_parts, derived.unit_models
with by_family as (
    select
        org,
        unit_id,
        workload,
        family,
        sum(columns(['calls', 'input_tokens', 'calls_without_input']))::bigint,
        arg_max(model, (input_tokens, calls, model)) as model
    from derived.unit_models
    where kind = 'chat'
    group by org, unit_id, workload, family
),

usual_inputs as (
    select org, workload, family, sum(input_tokens) / nullif(sum(calls - calls_without_input), 0) as usual_input
    from by_family
    group by org, workload, family
),

failed_units as (
    select org, unit_id, true as has_failed from derived.assigned_parts where own_outcome = 'failure' group by all
),

scored as (
    select
        by_family.*,
        case when calls = 0 and has_failed then 1 else calls_without_input end as unseen_inputs,
        input_tokens + unseen_inputs * coalesce(usual_input, 0) as likely_input
    from by_family
    left join usual_inputs using (org, workload, family)
    left join failed_units using (org, unit_id)
)

select org, unit_id, arg_max_null(columns(['family', 'model']), (likely_input, calls, coalesce(family, '')))
from scored
group by org, unit_id;
