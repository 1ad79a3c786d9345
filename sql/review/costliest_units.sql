-- A pattern's ten costliest units in a window.
select derived.hex(trace_id) as trace_id, workload, outcome, turns, cost_usd::double as cost_usd
from derived.evidence($org, $as_of_ns::bigint, $days)
where pattern = $pattern and left_out is null
order by cost_usd desc nulls last, input_tokens desc nulls last, trace_id
limit 10;
