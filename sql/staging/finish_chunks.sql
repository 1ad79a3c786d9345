-- Marks every trace as up to date.
truncate store.stale_traces;

-- The next steps write these again, and can reuse their blocks only after a checkpoint.
drop table if exists derived.assigned_parts;
drop table if exists derived.unit_models;
drop table if exists derived.units;
checkpoint;
