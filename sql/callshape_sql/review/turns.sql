-- For the report: how many units take each number of turns, and the mean input at each turn of the main thread.
with thresholds as (
    select 20000 as max_units  -- of a pattern, whose calls are read
),

in_window as (
    from derived.window_units($org, $start_ns::bigint, $end_ns::bigint)
),

counted as materialized (
    select org, unit_id, pattern, turns from derived.in_periods('in_window', 'periods') where left_out is null
),

spread as (
    select pattern, turns as turn, count(*) as units from counted where turns is not null group by pattern, turns
),

sampled as (
    from counted qualify row_number() over (partition by pattern order by unit_id) <= (select max_units from thresholds)
),

numbered as (
    select pattern, input_tokens, row_number() over (partition by unit_id, attempt order by start_ns, span_id) as turn
    from derived.threaded_calls as call
    join sampled using (org, unit_id)
    left join derived.known_models on known_models.endpoint = call.endpoint and known_models.model = call.model
    left join derived.main_threads as main using (org, unit_id)
    where derived.is_main_thread(call.detours, call.depth, known_models.family, main) and kind = 'chat' and not is_refused and not is_aggregate
),

context as (
    select pattern, turn, avg(input_tokens) as mean_input from numbered group by pattern, turn
)

select pattern, turn, coalesce(units, 0) as units, mean_input
from spread
full join context using (pattern, turn)
order by pattern, turn;
