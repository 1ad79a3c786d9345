-- Makes one report of those in `source` that share a `call_id`. Every merge rule ends with this.
-- Each value comes from the report with the lowest `preference` that has one: see calls/ranked_reports.sql.
create macro derived.combine_reports(source) as table
select
    trace_no,
    arg_min(span_id, preference) as span_id,
    min(preference) as preference,
    -- The shortest span that is no instant. Outer spans may cover earlier attempts too.
    arg_min(columns(['start_ns', 'end_ns']), (derived.is_instant(start_ns, end_ns), end_ns - start_ns, span_id)),
    max(kind) as kind,
    bool_or(columns(['is_call', 'is_declared', 'is_aggregate', 'has_usage', 'has_bad_count', 'compacted'])),
    bool_and(columns(['has_several_steps', 'has_unread_cache'])),
    sum(columns(['span_count', 'resends']))::integer,
    arg_min(columns([
        'errored', 'dropped_attributes', 'service', 'scope', 'scope_version', 'api', 'provider', 'host', 'region', 'request_model',
        'response_model', 'response_id', 'family', 'input_tokens', 'cache_read_tokens', 'cache_write_tokens',
        'output_tokens', 'reasoning_tokens', 'total_tokens', 'stated_usd', 'emitter_usd', 'process',
        'cache_write_1h_tokens', 'audio_input_tokens', 'audio_output_tokens', 'image_output_tokens', 'image_input_tokens', 'audio_cached_tokens',
        'web_searches', 'tier', 'unpriced_charge', 'previous_response_id', 'finish'
    ]), preference)
from query_table(source)
group by trace_no, call_id;
