-- Each attempt's calls, and its main thread's. `carried_input` is that thread's input beyond its first turn's, over all its turns.
-- Where a turn in the middle has no input, the ends stand in for it. `early_retries` are the requests that were sent again
-- before the first turn: a call after a refusal, or an SDK's own.
--
-- Grain: one row for each attempt with a chat call, of a unit of the batch
-- Key: org, unit_id, attempt
-- Inputs: derived.assigned_parts, derived.batch_units, derived.distinct_calls, derived.part_attempts, derived.thread_lines
with summed as materialized (
    select
        org,
        unit_id,
        attempt,
        sum(calls) as answered,
        sum(calls + refused_calls) as chat_calls,
        sum(calls * is_main::int) as main_turns,
        (min(case when is_main then first_order end) >> 64)::bigint as first_turn_ns,
        arg_min_null(first_input, case when is_main then first_order end) as first_input,
        arg_max_null(last_input, case when is_main then last_order end) as last_input,
        derived.sum_if_all_known(input_tokens, calls_without_input, is_main) as main_input
    from derived.thread_lines
    where is_chat
    group by org, unit_id, attempt
),

turned_away as (
    select org, unit_id, coalesce(first_attempt, 0) + attempt as attempt, start_ns, is_refused, resends
    from derived.distinct_calls
    join (select org, trace_id, part_id, unit_id from derived.assigned_parts) using (org, trace_id, part_id)
    left join derived.part_attempts using (org, unit_id, trace_id, part_id)
    semi join derived.batch_units using (org, unit_id)
    where kind = 'chat' and (is_refused or resends > 0) and is_fork is not true
),

early as (
    select org, unit_id, attempt, count(*) filter (is_refused and start_ns is distinct from first_turn_ns) as refusals, sum(resends) as resends
    from turned_away
    join summed using (org, unit_id, attempt)
    where start_ns <= coalesce(first_turn_ns, start_ns)
    group by org, unit_id, attempt
)

select
    org, unit_id, attempt, answered, main_turns, first_turn_ns, last_input,
    -- A turn without a time has no place in the order.
    case when first_turn_ns > 0 or main_turns = 1 then summed.first_input end as first_input,
    case when first_turn_ns > 0 or main_turns = 1 then
        coalesce(main_input - main_turns * summed.first_input, (last_input - summed.first_input) * main_turns / 2)
    end as carried_input,
    coalesce(least(refusals, chat_calls - 1) * (refusals is not null)::int + resends, 0) as early_retries
from summed
left join early using (org, unit_id, attempt);
