-- What each unit's calls add up to. A turn is a chat call that was not refused. A `_sum` with an unknown part is null.
--
-- Grain: one row for each unit of the batch that has a call
-- Key: org, unit_id
-- Inputs: derived.thread_lines
select
    org,
    unit_id,
    min(day) as first_call_day,
    max(day) as last_call_day,
    min(case when is_main then family end) as main_family,
    arg_max(case when is_main then model end, (input_tokens, calls, model)) as main_model,
    sum(calls + refused_calls)::integer as call_count,
    sum(calls)::integer as served_calls,
    sum((calls + refused_calls) * is_chat::int)::integer as chat_calls,
    sum(calls * is_chat::int)::integer as answered,
    max(case when is_chat then max_input end) as max_input,
    derived.sum_if_all_known(input_tokens, calls_without_input, is_chat)::bigint as input_sum,
    derived.sum_if_all_known(output_tokens, calls_without_output, is_chat)::bigint as output_sum,
    derived.sum_if_all_known(cache_read_tokens, calls_without_cache, is_chat)::bigint as read_sum,
    derived.sum_if_all_known(priced_usd, calls_without_cost, true) as cost_sum,
    derived.sum_if_all_known(priced_usd, calls_without_cost, not is_chat) as embedding_sum,
    -- What is known, for judging a unit whose sums are not.
    sum(cache_read_tokens * is_chat::int)::bigint as known_cache_reads,
    sum(cache_write_tokens * is_chat::int)::bigint as known_cache_writes,
    sum(input_without_cache * is_chat::int)::bigint as input_without_cache,
    sum(columns(['priced_usd', 'most_saving_usd', 'most_premium_usd', 'confirmed_usd', 'discount_usd']))::double,
    sum(unpriced_input)::bigint as unpriced_input,
    sum(least(calls_without_price, calls_without_input))::integer as blank_calls,  -- with neither a cost nor an input
    sum(columns(['calls_without_price', 'errored_calls', 'disputed_calls', 'contradicted_calls', 'clipped_calls']))::integer,
    min(unpriced_charge) as unpriced_charge,
    bool_or(columns(['has_aggregate', 'assumes_cache']))
from derived.thread_lines
group by org, unit_id;
