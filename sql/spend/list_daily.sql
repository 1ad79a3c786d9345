-- Spend by day and workload, for the report's chart.
select derived.date_of(day) as day, workload, sum(usd)::double as usd
from derived.spend_lines
where org = $org and first_ns > greatest($as_of_ns - derived.days($days), 0) and first_ns <= $as_of_ns
group by all
order by all;
