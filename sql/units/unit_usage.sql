-- What each unit's calls add up to. A turn is a chat call that was not refused.
--
-- Grain: one row for each unit that has a call
-- Key: org, unit_id
-- Inputs: derived.priced_calls
with thresholds as (
    select 0.05 as disputed_gap  -- between the emitter's cost and ours, as a share of ours
),

ordered_calls as (
    select *, kind = 'chat' and not is_refused as is_turn, (start_ns::hugeint << 64) + span_id as turn_order
    from derived.priced_calls
)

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
    derived.sum_if_all_known(input_tokens, is_turn)::bigint as input_sum,
    derived.sum_if_all_known(output_tokens, is_turn)::bigint as output_sum,
    derived.sum_if_all_known(cache_read_tokens, is_turn)::bigint as read_sum,
    derived.sum_if_all_known(cache_write_tokens, is_turn)::bigint as write_sum,
    derived.sum_if_all_known(cost_usd, true) as cost_sum,
    derived.sum_if_all_known(cost_usd, kind = 'embedding') as embedding_sum,
    count(*) filter (cost_source in ('list', 'emitter')) = 0 as is_billed,
    count(*) filter (abs(emitter_usd - list_usd) > disputed_gap * list_usd)::integer as disputed_calls,
    count(*) filter (dropped_attributes)::integer as clipped_calls
from ordered_calls, thresholds
group by org, unit_id;
