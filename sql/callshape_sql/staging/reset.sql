-- Drops all that is derived, and marks every trace as stale.
drop schema if exists derived cascade;
drop schema if exists cause cascade;
drop schema if exists threshold cascade;
create schema derived;
create schema cause;
create schema threshold;

-- What a build has yet to bring up to date: see transform/build.py. They are empty between builds.
create table derived.changed_traces (org varchar, trace_id uuid);
create table derived.changed_days (org varchar, day integer);
create table derived.changed_units (org varchar, unit_id uuid);
create table derived.unsummarised_days (org varchar, day integer);

-- The days whose 'calls' or 'units' were built anew. They wait here for the layer above, which removes those that it has followed.
create table derived.rebuilt_days (org varchar, day integer, part varchar);

delete from store.metadata where key like 'built %';
truncate store.stale_traces;
insert into store.stale_traces select distinct org, trace_id from store.spans;
