-- What names and describes each trace. `label` is the second part of its default workload's name.
--
-- Grain: one row for each trace
-- Key: trace_no
-- Inputs: chunk_descriptions, chunk_span_rows, chunk_spans, trace_roots
with root_names as (
    select description_id, name, service, agent, route, environment, pattern, root_name, derived.masked(agent) as masked_agent
    from chunk_descriptions
    semi join trace_roots using (description_id)
),

roots as materialized (
    from trace_roots join root_names using (description_id)
),

totals as materialized (
    select
        trace_no,
        min(case when is_call then service end) as calling_service,
        min(service) as any_service,
        arg_min(service_version, version_rank + case when is_call then 0 else 1::bigint << 32 end) as service_version,
        max(weight) as weight,
        bool_or(errored) as has_error,
        min(extraction_id) as extraction_id,
        bit_or(derived.known_bits(agent, route, environment, pattern, conversation, session)) as known_bits
    from chunk_spans
    group by trace_no
),

with_silent_roots as (
    select trace_no
    from totals
    left join roots using (trace_no)
    where known_bits <> derived.known_bits(agent, route, environment, pattern, conversation, session)
),

-- Where the root does not say, the outermost span that does.
outermost as (
    select trace_no, arg_min(columns(['agent', 'route', 'environment', 'pattern', 'conversation', 'session']), (start_ns, -end_ns, span_id))
    from chunk_spans
    semi join with_silent_roots using (trace_no)
    group by trace_no
),

kept_attributes as (
    select trace_no, list(pair) as attributes
    from (select distinct trace_no, unnest(attributes) as pair from chunk_span_rows where attributes is not null)
    group by trace_no
)

select
    trace_no,
    roots.span_id as root_id,
    roots.name as raw_root_name,
    roots.root_name,
    coalesce(totals.calling_service, roots.service, totals.any_service, 'unknown_service') as service,
    roots.service as root_service,
    totals.service_version,
    coalesce(roots.masked_agent, derived.masked(outermost.agent), roots.route, outermost.route, roots.root_name) as label,
    coalesce(roots.environment, outermost.environment) as environment,
    coalesce(roots.pattern, outermost.pattern) as pattern,
    coalesce(roots.conversation, outermost.conversation) as conversation,
    coalesce(roots.session, outermost.session) as session,
    coalesce(roots.weight, totals.weight) as weight,
    totals.has_error,
    totals.extraction_id,
    kept_attributes.attributes
from totals
left join roots using (trace_no)
left join outermost using (trace_no)
left join kept_attributes using (trace_no);
