-- Calls that are reported in more than one trace: under one response id, or by different scopes of one process with the
-- same model, counts and time. The host is the report whose trace says most about the work. It takes the fullest counts.
-- Reports are compared within the day of their end, since an event that records a call has no other time.
--
--     trace 1: chain                         trace 2: messages.create  1,000 in, 800 cached  (the SDK)
--              └─ chat  1,000 in             one call, in trace 1
--
-- Grain: one row for each report of such a call
-- Key: org, trace_id, span_id
-- Inputs: derived.emitter_habits, derived.merged_calls, derived.trace_parts
with thresholds as (
    select
        derived.minutes(5) as slack_ns,  -- around a call with a response id, which lets two clocks differ by two minutes
        derived.minutes(1) // 30 as max_delay_ns  -- between a call and a record of no length that reports it
),

single_calls as not materialized (
    from derived.merged_calls where not is_aggregate and end_day in $days
),

shared_ids as (
    select org, end_day, response_id, count(*) = 2 and max(start_ns) < min(end_ns) as is_concurrent_pair
    from single_calls
    where response_id is not null
    group by org, end_day, response_id
    having min(trace_id) <> max(trace_id)
),

services_with_two_scopes as (
    select org, end_day, service from single_calls group by org, end_day, service having min(scope) <> max(scope)
),

candidates as (
    select
        call.*,
        input_tokens + case when input_excludes_cache then coalesce(cache_read_tokens, 0) + coalesce(cache_write_tokens, 0) else 0 end
            as whole_input
    from (
        from single_calls semi join shared_ids using (org, end_day, response_id)
        union
        from single_calls semi join services_with_two_scopes using (org, end_day, service)
    ) as call
    left join derived.emitter_habits using (org, service, scope, scope_version, api)
),

keyed_by_id as (
    select
        candidates.*,
        response_id as match_key,
        -- Mocks and caches give one id to many calls, so an emitter's own calls are twins only as a concurrent pair.
        case when is_concurrent_pair then trace_id::varchar else concat(service, ' ', scope) end as emitter,
        start_ns - slack_ns as from_ns,
        end_ns + slack_ns as to_ns
    from candidates
    join shared_ids using (org, end_day, response_id)
    cross join thresholds
),

paired_by_id as (from derived.pair_across_traces('keyed_by_id')),

unpaired as (
    select *, hash(service, kind, whole_input, output_tokens, is_refused) as counts
    from candidates
    anti join paired_by_id using (org, trace_id, span_id)
    where is_refused or input_tokens is not null
),

keyed_by_counts as (
    select
        unpaired.*,
        hash(counts, derived.family(model)) as match_key,
        scope as emitter,
        case when derived.is_instant(start_ns, end_ns) then start_ns - max_delay_ns else start_ns end as from_ns,
        case when derived.is_instant(start_ns, end_ns) then end_ns + max_delay_ns else end_ns end as to_ns
    from unpaired
    semi join (select org, end_day, counts from unpaired group by all having min(scope) <> max(scope)) using (org, end_day, counts)
    cross join thresholds
),

twins as (
    select
        paired.*,
        ((input_tokens is null)::int, (cache_read_tokens is null)::int, (reasoning_tokens is null)::int, span_id) as gaps,
        (part.call_count, part.span_count > part.call_count, not part.is_prompt, part.end_ns - part.start_ns, trace_id, span_id) as context
    from (from paired_by_id union all by name from derived.pair_across_traces('keyed_by_counts')) as paired
    join derived.trace_parts as part using (org, trace_id, part_id)
)

select
    org, trace_id, part_id, span_id, day, end_day, start_ns, end_ns, kind, is_aggregate, dimensions,
    attempt, detours, depth, owner, resends, continues_context,
    context = max(context) over same_call as is_host,
    arg_max(trace_id, context) over same_call as host_trace_id,
    (sum(span_count) over same_call)::integer as span_count,
    arg_min(columns([
        'provider', 'model', 'service', 'scope', 'scope_version', 'api', 'errored', 'is_refused', 'dropped_attributes',
        'has_bad_count', 'has_unread_cache', 'response_id', 'process', 'input_tokens', 'cache_read_tokens',
        'cache_write_tokens', 'output_tokens', 'reasoning_tokens', 'total_tokens', 'cache_write_1h_tokens',
        'audio_input_tokens', 'audio_output_tokens', 'image_output_tokens', 'image_input_tokens', 'audio_cached_tokens',
        'web_searches', 'unpriced_charge', 'stated_usd', 'emitter_usd'
    ]), gaps) over same_call,
    arg_max(endpoint, (length(endpoint), endpoint)) over same_call as endpoint,
    max(tier) over same_call as tier
from twins
window same_call as (partition by org, twin_id);
