-- Imported labels, and those that evaluations make. A trace fails a method if it fails any of that method's evaluations.
-- An imported label outranks the evaluations of its method. Each juror's newest import stands, and the jurors of a method vote:
-- a tie is no label. A person's label on a trace that `labels sample` drew is part of a random sample.
--
-- Grain: one row for each trace and judging method
-- Key: org, trace_id, method
-- Inputs: derived.judged_evaluations, derived.keyed_traces, store.drawn_traces, store.evaluated_traces, store.labels
with placed as (
    select evaluated.org, evaluated.trace_id, method, outcome, arrived_at, is_sample
    from derived.judged_evaluations
    join store.evaluated_traces as evaluated using (row_id)
    where outcome is not null
),

votes as (
    from (
        from store.labels where trace_id is not null
        union all by name
        select label.* replace (keyed.trace_id as trace_id) from store.labels as label join derived.keyed_traces as keyed using (org, unit_key)
    )
    qualify import_id = max(import_id) over (partition by org, trace_id, method, juror)
),

counted as (
    select
        org, trace_id, method, max(imported_at) as imported_at, bool_or(is_sample) as is_sample, bool_or(unit_key is not null) as is_of_unit,
        sum(case outcome when 'success' then 1 when 'unknown' then 0 else -1 end) as majority,
        mode(outcome order by outcome) filter (outcome not in ('success', 'unknown')) as failure
    from votes
    group by org, trace_id, method
),

decided as (
    select * exclude (majority, failure), case when majority > 0 then 'success' else coalesce(failure, 'unknown') end as outcome, false as is_evaluation
    from counted
    where majority <> 0 or failure is null
    union all by name
    select
        org, trace_id, method, arg_min(outcome, (outcome = 'success', outcome)) as outcome, max(arrived_at) as imported_at,
        bool_and(is_sample) as is_sample, false as is_of_unit, true as is_evaluation
    from placed
    anti join counted using (org, trace_id, method)
    group by org, trace_id, method
)

select
    org, trace_id, method, outcome, imported_at, is_of_unit,
    is_sample or (method = 'human' and (org, trace_id) in (select org, trace_id from store.drawn_traces)) as is_sample,
    -- A random sample that names no method is taken to be people's.
    method = 'human' or (method = 'unstated' and decided.is_sample and not is_evaluation) as is_by_people
from decided;
