-- How much an org has stored, and how much of that is in a window.
select
    count(*) as traces,
    count(*) filter (is_work) as units,
    count(*) filter (is_work and start_ns <= $as_of_ns and start_ns > $as_of_ns - derived.days($days)) as in_window,
    derived.moment(max(start_ns) filter (is_work)) as newest
from derived.units
where org = $org;
