select
    count(*) as traces,
    count(*) filter (is_work) as units,
    count(*) filter (is_work and start_ns <= $as_of_ns and start_ns > $as_of_ns - $days::hugeint * 86400000000000) as in_window,
    model.moment(max(start_ns) filter (is_work)) as newest
from model.units
where org = $org;
