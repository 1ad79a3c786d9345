-- Marks the traces of the kinds in `altered` that were known before. Those of a new kind are new themselves.
insert into derived.changed_traces
select org, trace_id
from derived.distinct_parts
semi join (select kind_id from altered group by kind_id having count(*) > 1) using (kind_id)
except
from derived.changed_traces;
