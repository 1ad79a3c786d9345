-- The calls of the units that a trace is part of, in order, each with its attempt and its thread.
with calls as (
    select
        call.*,
        kind = 'chat' and not is_refused as is_turn,
        kind = 'chat' and derived.is_main_thread(call.detours, call.depth, model.family, main) as is_main,
        joined_as
    from derived.threaded_calls as call
    join derived.assigned_parts as part using (org, unit_id, trace_id, part_id)
    left join derived.main_threads as main using (org, unit_id)
    left join derived.known_models as model using (endpoint, model)
    where org = $org and unit_id in (select unit_id from derived.assigned_parts where org = $org and trace_id = $trace_id::uuid)
)

select
    derived.hex(unit_id) as unit_id,
    derived.hex(trace_id) as trace_id,
    attempt + 1 as attempt,
    case
        when is_main then 'main'
        when joined_as = 'fork' then 'fork ' || derived.hex(trace_id)[:8]
        else concat_ws(': ', 'side', owner)
    end as thread,
    case when is_turn then count(*) filter (is_turn) over by_time end as turn,
    case when is_refused then 'refused' when is_aggregate then 'sum' when errored then 'errored' else kind end as kind,
    model,
    input_tokens,
    cache_read_tokens,
    output_tokens,
    effective_usd::double as cost_usd,
    span_count,
    resends
from calls
window by_time as (partition by unit_id, attempt order by start_ns, span_id rows unbounded preceding)
order by start_ns, span_id;
