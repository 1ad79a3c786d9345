-- One row for each unit, and for each thing that would have been one but is left out.
create or replace table model.units as
with conversations as (
    select
        *,
        coalesce(bool_and(outcome = 'failure') over (
            partition by org, unit_id order by start_ns, trace_id rows between unbounded preceding and 1 preceding
        ), false) as is_rerun
    from model.assignments
    where is_keyed
),

joined as (
    select
        org,
        unit_id,
        true as is_keyed,
        count(*) as trace_count,
        -- The last trace's word stands.
        arg_max_null(columns([
            'trace_id', 'workload', 'rule', 'service', 'outcome', 'outcome_source', 'left_out', 'has_root'
        ]), (start_ns, trace_id)),
        arg_max(columns(['declared_pattern', 'pattern_source']), (start_ns, trace_id)),
        bool_or(columns(['is_work', 'lost_calls', 'has_retrieval', 'has_pause'])),
        min(columns(['weight', 'start_ns'])),
        max(end_ns) as end_ns,
        sum(tool_count)::integer as tool_count,
        greatest(max(retries), count(*) filter (is_rerun))::integer as retries
    from conversations
    group by org, unit_id
),

work as (
    select * exclude (piece_id, unit_key, assumes_no_cache, is_split, conversation, session), 1 as trace_count
    from model.assignments
    where not is_keyed and left_out is distinct from 'split'
    union all by name
    select * from joined
),

flagged as (
    select
        *,
        kind = 'chat' and not is_refused as is_turn,
        (start_ns::hugeint << 64) + span_id as turn_order
    from model.calls
),

usage as (
    select
        org,
        unit_id,
        count(*)::integer as call_count,
        count(*) filter (errored)::integer as errored_calls,
        count(*) filter (kind = 'chat')::integer as chat_calls,
        count(*) filter (is_turn)::integer as answered,
        bool_or(is_aggregate) as has_aggregate,
        bool_or(assumes_cache) as assumes_cache,
        min(start_ns) filter (is_turn) as first_turn_ns,
        arg_min_null(input_tokens, turn_order) filter (is_turn) as first_input,
        arg_max_null(input_tokens, turn_order) filter (is_turn) as last_input,
        max(input_tokens) filter (is_turn) as max_input,
        -- A sum with an unknown part is unknown.
        if(count(input_tokens) filter (is_turn) = answered, sum(if(is_turn, input_tokens, 0)), null)::bigint as input_sum,
        if(count(output_tokens) filter (is_turn) = answered, sum(if(is_turn, output_tokens, 0)), null)::bigint as output_sum,
        if(count(cache_read_tokens) filter (is_turn) = answered, sum(if(is_turn, cache_read_tokens, 0)), null)::bigint as read_sum,
        if(count(cache_write_tokens) filter (is_turn) = answered, sum(if(is_turn, cache_write_tokens, 0)), null)::bigint as write_sum,
        if(count(cost_usd) = count(*), sum(cost_usd), null) as cost_sum,
        if(bool_and(kind = 'chat' or cost_usd is not null), sum(if(kind = 'embedding', cost_usd, 0)), null) as embedding_sum,
        count(*) filter (cost_source in ('list', 'emitter')) = 0 as is_billed,
        count(*) filter (abs(emitter_usd - list_usd) > 0.05 * list_usd)::integer as disputed_calls,
        count(*) filter (dropped_attributes)::integer as clipped_calls
    from flagged
    group by org, unit_id
),

early_refusals as (
    select org, unit_id, count(*) as refusals
    from model.merged_calls as call
    join model.assignments using (org, trace_id, piece_id)
    join usage using (org, unit_id)
    where call.is_refused and call.kind = 'chat' and call.start_ns < coalesce(usage.first_turn_ns, call.start_ns + 1)
    group by org, unit_id
)

select
    work.* exclude (left_out, retries, lost_calls),
    coalesce(work.left_out, if(work.is_work, null, 'calls lost')) as left_out,
    not work.lost_calls and not coalesce(has_aggregate, false) as calls_visible,
    coalesce(call_count, 0) as call_count,
    coalesce(errored_calls, 0) as errored_calls,
    coalesce(answered, 0) as answered,
    if(calls_visible, greatest(coalesce(answered, 0), (chat_calls > 0)::integer), null) as turns,
    coalesce(work.retries, 0) as reruns,
    if(reruns > 0, reruns, greatest(least(coalesce(refusals, 0), coalesce(chat_calls, 0) - 1), 0))::integer as retries,
    -- A turn without a time has no place in the order.
    if(calls_visible and (first_turn_ns > 0 or answered = 1), first_input, null) as first_input,
    if(calls_visible, last_input, null) as last_input,
    max_input,
    -- Without a call these sums are truly 0, unless the calls were lost.
    case when work.lost_calls then null when call_count is null then 0 else input_sum end as input_tokens,
    case when work.lost_calls then null when call_count is null then 0 else output_sum end as output_tokens,
    case when work.lost_calls then null when call_count is null then 0 else read_sum end as cache_read_tokens,
    case when work.lost_calls then null when call_count is null then 0 else write_sum end as cache_write_tokens,
    case when work.lost_calls then null when call_count is null then 0 else cost_sum end as cost_usd,
    if(call_count is null, 0, embedding_sum) as embedding_usd,
    coalesce(is_billed, true) as is_billed,
    coalesce(assumes_cache, false) as assumes_cache,
    coalesce(disputed_calls, 0) as disputed_calls,
    coalesce(clipped_calls, 0) as clipped_calls
from work
left join usage using (org, unit_id)
left join early_refusals using (org, unit_id);
