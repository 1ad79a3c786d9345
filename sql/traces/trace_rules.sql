-- Each trace's summary, with the first rule of the config that matches it.
--
-- Grain: one row for each trace
-- Key: trace_no
-- Inputs: chunk_spans, derived.rules, trace_roots, trace_summaries
-- A batch job that lost its root is still known by its items' spans.
with rootless_batches as (
    select distinct trace_no, rule
    from (from chunk_spans anti join trace_roots using (trace_no)) as span, derived.rules
    where regexp_full_match(span.name, rules.unit_span)
),

matches as (
    select summary.trace_no, min(rules.rule) as rule
    from trace_summaries as summary, derived.rules
    where (
            rules.service is null
            or regexp_full_match(summary.service, rules.service)
            or (not rules.exact and regexp_full_match(summary.root_service, rules.service))
        )
        and (
            rules.root is null
            or regexp_full_match(summary.label, rules.root)
            or (not rules.exact and regexp_full_match(summary.root_name, rules.root))
            or (not rules.exact and regexp_full_match(summary.raw_root_name, rules.root))
            or (summary.trace_no, rules.rule) in (from rootless_batches)
        )
        and len(list_filter(
            rules.attributes,
            lambda wanted: len(list_filter(coalesce(summary.attributes, []), lambda pair: regexp_full_match(pair, wanted))) = 0
        )) = 0
    group by summary.trace_no
)

select trace_summaries.*, matches.rule from trace_summaries left join matches using (trace_no);
