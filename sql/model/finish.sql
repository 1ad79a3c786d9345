truncate store.stale;

-- What follows rewrites these, and can reuse their blocks only after a checkpoint.
drop table if exists model.assignments;
drop table if exists model.units;
checkpoint;
