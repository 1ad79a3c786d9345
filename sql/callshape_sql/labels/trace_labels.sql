-- Each labelled trace's outcome, by the most trusted method that judged it; and beside it the verdict of its judge, which is the
-- most trusted method but people. `is_audit` means that people judged it as part of a random sample.
--
-- Grain: one row for each labelled trace
-- Key: org, trace_id
-- Inputs: derived.all_labels, derived.settings
with ranked as (
    select *, case when is_by_people then 0 else list_position(settings.label_methods, method) end as distrust
    from derived.all_labels, derived.settings
)

select
    org,
    trace_id,
    arg_min(columns(['outcome', 'is_of_unit', 'method']), (distrust, method)),
    bool_or(is_sample) as is_sample,
    bool_or(is_sample and is_by_people) as is_audit,
    arg_min(ranked.outcome = 'success', distrust) filter (not is_by_people and ranked.outcome <> 'unknown') as judge_success,
    bool_or(is_sample and not is_by_people) as is_in_judges_sample
from ranked
group by org, trace_id;
