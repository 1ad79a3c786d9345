select
    coalesce(left_out, 'counted') as cause,
    workload,
    count(*) as number,
    model.hex(min(trace_id)) as example
from model.evidence($org, $as_of_ns::bigint, $days)
where pattern = $pattern
group by left_out, workload
order by left_out nulls first, number desc, workload;
