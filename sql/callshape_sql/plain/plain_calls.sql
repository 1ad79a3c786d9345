-- The rows of calls/merged_calls.sql for the plain traces, in which each call is one span.
--
-- Grain: one row for each call of a plain trace
-- Key: org, trace_id, span_id
-- Inputs: plain_traces, stale_descriptions, store.spans
with spans as (
    select *, unnest(derived.unpacked(rare)), derived.has_usage(span) as has_usage from store.spans as span where start_ns between $first_ns and $last_ns
),

names as (
    select
        description_id, case when is_embedding then 'embedding' else 'chat' end as kind, provider, endpoint,
        coalesce(response_model, request_model) as model, service, scope, scope_version, api, errored, dropped_attributes,
        coalesce(columns(['has_bad_count', 'compacted']), false), coalesce(tier, '') as tier, unpriced_charge
    from stale_descriptions
    where is_call
)

select
    org, trace_id, 0::ubigint as part_id, span_id, 0 as attempt, 0::smallint as detours, 0::smallint as depth, null::varchar as owner,
    0 as resends, compacted or previous_response_id is not null as continues_context, store.day_of(start_ns) as day,
    store.day_of(end_ns) as end_day, start_ns, end_ns, kind, provider, endpoint, model, service, scope, scope_version, api, errored,
    errored and not has_usage and not has_bad_count and nullif(spans.emitter_usd, 0) is null as is_refused,
    false as is_aggregate, 1 as span_count, dropped_attributes, has_bad_count, false as has_unread_cache, response_id, process,
    derived.known_input(spans.input_tokens, spans.cache_read_tokens, spans.cache_write_tokens) as input_tokens,
    case when has_usage then columns(['cache_read_tokens', 'cache_write_tokens', 'output_tokens']) end,
    reasoning_tokens, nullif(total_tokens, 0) as total_tokens, cache_write_1h_tokens, audio_input_tokens, audio_output_tokens,
    image_output_tokens, image_input_tokens, audio_cached_tokens, web_searches, tier, unpriced_charge, billed_usd as stated_usd,
    nullif(spans.emitter_usd, 0) as emitter_usd, dimensions
from spans
join names using (description_id)
join (select org, trace_id, dimensions from plain_traces) using (org, trace_id);
