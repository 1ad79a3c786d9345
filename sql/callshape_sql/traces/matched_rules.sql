-- The first rule of the config that matches each trace.
--
-- Grain: one row for each trace that has one
-- Key: trace_no
-- Inputs: chunk_spans, derived.rules, trace_roots, trace_summaries
with tried as materialized (
    from derived.tried_rules('trace_summaries')
),

-- A batch job that lost its root is still known by its items' spans.
rootless_batches as (
    select trace_no, rule
    from (select distinct trace_no, name from chunk_spans anti join trace_roots using (trace_no)) as span
    join tried using (trace_no)
    join derived.rules using (rule)
    where derived.is_like(span.name, rules.unit_span)
)

select trace_no, min(rule) as rule
from (select trace_no, rule from tried where has_root_name union all from rootless_batches)
group by trace_no;
