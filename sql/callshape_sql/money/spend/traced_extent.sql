-- The days that the traces in a range of time cover whole, from the first up to the end, and the start of their last call.
select derived.first_whole_day(min(first_ns)) as first_day, derived.end_of_whole_days(max(last_ns)) as end_day, max(last_ns) as last_ns
from derived.usage_lines
where org = $org and derived.in_range(hour_ns, $start_ns, $end_ns)
having count(*) > 0;
