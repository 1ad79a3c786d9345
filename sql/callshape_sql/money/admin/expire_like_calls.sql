-- Deletes the like calls of the days of the traces in `expired`, since they name costly units. Those days are summed anew when read.
insert into derived.rebuilt_days
select org, store.day_of(start_ns), 'units' from derived.assigned_parts semi join expired using (org, trace_id)
except
from derived.rebuilt_days;

delete from derived.like_calls where (org, day) in (select org, day from derived.rebuilt_days where part = 'units');
