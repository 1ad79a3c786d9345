-- Marks every trace as merged.
truncate store.stale_traces;

drop table chunk_plan;
drop table stale_trace_sums;
