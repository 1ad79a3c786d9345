-- Marks every trace as merged.
truncate store.stale_traces;
