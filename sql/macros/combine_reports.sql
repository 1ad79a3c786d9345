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
    bool_or(is_call) as is_call,
    bool_or(is_declared) as is_declared,
    bool_or(is_aggregate) as is_aggregate,
    bool_or(has_usage) as has_usage,
    bool_or(has_bad_count) as has_bad_count,
    sum(span_count)::integer as span_count,
    arg_min(columns([
        'errored', 'dropped_attributes', 'service', 'scope', 'scope_version', 'api', 'provider', 'request_model',
        'response_model', 'response_id', 'family', 'input_tokens', 'cache_read_tokens', 'cache_write_tokens',
        'output_tokens', 'reasoning_tokens', 'total_tokens', 'billed_usd', 'emitter_usd'
    ]), preference)
from query_table(source)
group by trace_no, call_id;
