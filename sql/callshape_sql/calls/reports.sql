-- A report is a span that tells of a model call, or of its usage. One call can have several: the merge rules combine them.
-- `is_declared` means that the span's role says it is a call. `is_aggregate` means that it is a sum of unseen calls.
--
-- Grain: one row for each span that reports a call or a sum
-- Key: trace_no, span_id
-- Inputs: chunk_descriptions, report_rows
select
    trace_no, span_id, parent_id, start_ns, end_ns, is_call, is_aggregate, has_several_steps, has_usage, resends,
    case when is_embedding then 'embedding' else 'chat' end as kind,
    is_call and role is not null as is_declared,
    gives_running_totals, errored, dropped_attributes, has_unread_cache, agent, is_judging, finish, tier, unpriced_charge,
    coalesce(columns(['has_bad_count', 'compacted']), false),
    process, service, scope, scope_version, api, provider, host, region, endpoint, response_model, response_id,
    coalesce(request_model, inherited_model) as request_model,
    case when inherited_model is null then family else derived.family(inherited_model) end as family,
    derived.known_input(input_tokens, cache_read_tokens, cache_write_tokens) as input_tokens,
    case when has_usage then columns(['cache_read_tokens', 'cache_write_tokens', 'output_tokens']) end,
    reasoning_tokens,
    nullif(total_tokens, 0) as total_tokens,
    columns('^(cache_write_1h|audio_.*|image_.*)_tokens$'),
    web_searches,
    previous_response_id,
    billed_usd as stated_usd,  -- what the span says that the call was charged
    nullif(emitter_usd, 0) as emitter_usd,  -- emitters write 0 for a model that they cannot price
    1 as span_count
from (select *, unnest(derived.unpacked(rare)) from report_rows)
join chunk_descriptions using (description_id);
