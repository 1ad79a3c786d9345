-- Drops all that is derived, and marks every trace as stale.
drop schema if exists derived cascade;
drop schema if exists cause cascade;
create schema derived;
create schema cause;

insert into store.stale_traces select distinct org, trace_id from store.spans;
