-- Spend by day and workload, for the report's chart.
select derived.date_of(day) as day, workload, sum(usd)::double as usd
from derived.spend_lines
where org = $org and derived.in_range(first_ns, $start_ns, $end_ns)
group by all
order by all;
