-- A pattern's units in a window, by workload and by why they do not count.
select
    coalesce(left_out, 'counted') as cause,
    workload,
    count(*) as number,
    derived.hex(min(trace_id)) as example
from derived.evidence($org, $as_of_ns::bigint, $days)
where pattern = $pattern
group by left_out, workload
order by left_out nulls first, number desc, workload;
