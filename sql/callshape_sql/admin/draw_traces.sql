-- Draws more of a workload's units for people to judge, until $size of them have no label by a person, and lists those.
-- The order is that of a hash, so that all draws together are a uniform sample of the window, however it has moved meanwhile.
-- A unit that people judged before is drawn like any other, or the sample would lack the kind that gets appealed. A crash needs no judge.
create or replace temp table drawn as
with candidates as (
    select distinct trace_id, md5(trace_id::varchar) as place, trace_id in (select trace_id from derived.all_labels where org = $org and is_by_people) as is_judged
    from derived.units
    anti join store.drawn_traces using (org, trace_id)
    where org = $org and workload = $workload and left_out is null and own_outcome = 'success' and derived.in_range(start_ns, $start_ns, $end_ns)
)

from candidates
qualify coalesce(sum((not is_judged)::int) over (order by place rows between unbounded preceding and 1 preceding), 0) < $size;

insert into store.drawn_traces select $org, trace_id from drawn;

select derived.hex(trace_id) as trace_id from drawn where not is_judged order by place;
