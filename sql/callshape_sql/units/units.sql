-- Units with their turns, retries, tokens and cost. Null is unknown.
--
-- Grain: one row for each unit, or thing that is left out
-- Key: org, unit_id
-- Inputs: derived.attempts, derived.unit_usage, derived.unit_work
with attempted as (
    select
        org,
        unit_id,
        derived.tally(answered > 0) as answered_attempts,
        sum(early_retries) as early_retries,
        max(main_turns) as most_main_turns,
        arg_min_null(first_input, case when main_turns > 0 then attempt end) as first_input,
        arg_max_null(last_input, case when main_turns > 0 then attempt end) as last_input,
        -- The slope that gives the main thread its true input.
        derived.sum_if_all_known(carried_input, (carried_input is null)::int, main_turns > 0)
            / greatest(sum(main_turns * (main_turns - 1) / 2), 1) as slope
    from derived.attempts
    group by org, unit_id
)

select
    work.* exclude (left_out, retries, restarts, lost_calls),
    coalesce(work.left_out, case when work.is_work then null else cause.calls_lost() end) as left_out,
    not work.lost_calls and not coalesce(has_aggregate, false) as calls_visible,
    work.lost_calls,
    coalesce(call_count, 0) as call_count,
    coalesce(served_calls, 0) as served_calls,
    coalesce(errored_calls, 0) as errored_calls,
    coalesce(answered, 0) as answered,
    -- Retries that are only declared hide where a context began anew.
    coalesce(work.retries > work.restarts, false) as has_hidden_attempts,
    (case when has_hidden_attempts then least(coalesce(most_main_turns, 0), 1) else coalesce(most_main_turns, 0) end)::integer as main_turns,
    first_call_day,
    last_call_day,
    main_family,
    main_model,
    case when calls_visible then greatest(coalesce(answered, 0), (chat_calls > 0)::integer) end as turns,
    -- The attempts after the first that had a turn.
    (case when has_hidden_attempts then work.retries else greatest(coalesce(answered_attempts, 0) - 1, 0) end)::integer as reruns,
    (case when work.retries > 0 then greatest(work.retries, work.restarts) else work.restarts + coalesce(early_retries, 0) end)::integer as retries,
    case when calls_visible then slope end as growth,
    case when calls_visible then first_input end as first_input,
    case when calls_visible then last_input end as last_input,
    max_input,
    -- Without a call these sums are truly 0, unless the calls were lost.
    case when work.lost_calls then null when call_count is null then 0 else input_sum end as input_tokens,
    case when work.lost_calls then null when call_count is null then 0 else output_sum end as output_tokens,
    case when work.lost_calls then null when call_count is null then 0 else read_sum end as cache_read_tokens,
    case when work.lost_calls then null when call_count is null then 0 else cost_sum end as cost_usd,
    case when call_count is null then 0 else embedding_sum end as embedding_usd,
    coalesce(columns([
        'known_cache_reads', 'known_cache_writes', 'input_without_cache', 'priced_usd', 'most_saving_usd', 'most_premium_usd',
        'confirmed_usd', 'discount_usd', 'calls_without_price', 'unpriced_input', 'blank_calls'
    ]), 0),
    coalesce(assumes_cache, false) as assumes_cache,
    unpriced_charge,
    coalesce(columns(['disputed_calls', 'contradicted_calls', 'clipped_calls']), 0)
from derived.unit_work as work
left join derived.unit_usage using (org, unit_id)
left join attempted using (org, unit_id);
