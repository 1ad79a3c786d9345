-- The spans of one chunk of whole traces. `trace` numbers them, for cheaper joins than org and id.
create temp table planned as select * replace (trace_id::uuid as trace_id) from chunk_traces;

create temp table batch_numbers as
select
    planned.trace,
    span.* exclude (org, trace_id, arrived_at),
    -- All zeros is how some emitters say that the provider told them nothing.
    coalesce(greatest(input_tokens, output_tokens, cache_read_tokens, cache_write_tokens) > 0, false)
        or billed_usd is not null as has_usage,
    -- Agents and chains name models too, but say what they are.
    coalesce(
        role in ('chat', 'embedding') or (
            role is null
            and coalesce(request_model, response_model) is not null
            and (has_usage or errored or has_bad_count or span_kind = 3)
        ),
        false
    ) as is_call
from store.spans as span
join planned using (org, trace_id)
join store.descriptions using (description_id)
where span.start_ns between $first_ns and $last_ns;

create temp table batch_descriptions as
select
    *,
    model.api(name) as api,
    coalesce(role = 'embedding' or contains(coalesce(request_model, response_model), 'embed'), false) as is_embedding
from store.descriptions
semi join batch_numbers using (description_id);

create temp view batch as from batch_numbers join batch_descriptions using (description_id);
