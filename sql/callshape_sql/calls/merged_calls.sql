-- Calls, with their counts as they were reported. `span_id` is that of the fullest report.
-- `day` counts from 1970, and is that of its start, as everywhere. Only twins are found by `end_day`.
-- A refused call ended in an error without using anything.
--
-- Grain: one row for each call, or sum of calls
-- Key: org, trace_id, span_id
-- Inputs: call_dimensions, chunk_traces, part_calls
select
    org,
    trace_id,
    case when part_id = 0 then request_id else part_id end as part_id,
    span_id,
    attempt,
    detours,
    depth,
    owner,
    resends,
    compacted or previous_response_id is not null as continues_context,
    store.day_of(start_ns) as day,
    store.day_of(end_ns) as end_day,
    start_ns,
    end_ns,
    kind,
    provider,
    endpoint,
    coalesce(response_model, request_model) as model,
    service,
    scope,
    scope_version,
    api,
    errored,
    errored and not has_usage and not has_bad_count and emitter_usd is null as is_refused,
    -- A whole loop may be reported as one call, with its steps beneath it.
    is_aggregate or has_several_steps as is_aggregate,
    span_count,
    dropped_attributes,
    has_bad_count,
    has_unread_cache,
    response_id,
    process,
    input_tokens,
    cache_read_tokens,
    cache_write_tokens,
    output_tokens,
    reasoning_tokens,
    total_tokens,
    cache_write_1h_tokens,
    audio_input_tokens,
    audio_output_tokens,
    image_output_tokens,
    image_input_tokens,
    audio_cached_tokens,
    web_searches,
    coalesce(tier, '') as tier,
    unpriced_charge,
    stated_usd,
    emitter_usd,
    dimensions
from part_calls
join chunk_traces using (trace_no)
left join call_dimensions using (trace_no, span_id);
