-- The chunk's spans, without their names. A span may be a call if it says so, or if it names a model and acts like one.
--
-- Grain: one row for each span
-- Key: trace_no, span_id
-- Inputs: chunk_traces, store.descriptions, store.spans
select
    chunk_traces.trace_no,
    span.* exclude (org, trace_id, arrived_at),
    derived.has_usage(span) as has_usage,
    -- Agents and chains name models too, but they have a role.
    coalesce(
        role in ('chat', 'embedding') or (
            role is null
            and coalesce(request_model, response_model) is not null
            and (has_usage or errored or has_bad_count or span_kind = 3)  -- 3 is CLIENT
        ),
        false
    ) as is_call
from store.spans as span
join chunk_traces using (org, trace_id)
join store.descriptions using (description_id)
where span.start_ns between $first_ns and $last_ns;
