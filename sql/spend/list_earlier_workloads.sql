-- The workloads that had spend before a time.
select distinct workload from derived.spend_lines where org = $org and day <= store.day_of($before_ns) and first_ns <= $before_ns;
