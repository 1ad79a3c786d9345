create or replace view sources as
select org, path, size as bytes, nullif(pattern, 'none') as pattern, read_at from store.sources;

comment on view sources is 'One row for each file that was read.';
comment on column sources.org is 'Whose traces it holds.';
comment on column sources.path is 'Its path or URL.';
comment on column sources.bytes is 'Its size when last read.';
comment on column sources.pattern is 'The --pattern that stays with it.';
comment on column sources.read_at is 'When it was last read.';

create or replace view problems as
select org, source, place, cause, found_at from store.problems;

comment on view problems is 'One row for each piece of input that was set aside.';
comment on column problems.org is 'Whose input it was.';
comment on column problems.source is 'The file, or receiver.';
comment on column problems.place is 'The line or byte, counted in the unpacked data.';
comment on column problems.cause is 'What was wrong, and the remedy.';
comment on column problems.found_at is 'When it was first met.';

create or replace view labels as
select org, model.hex(trace_id) as trace_id, method, outcome, imported_at from store.labels;

comment on view labels is 'One row for each trace and judging method that a label was imported for.';
comment on column labels.org is 'Whose trace it is.';
comment on column labels.trace_id is 'The trace, which may not have arrived yet.';
comment on column labels.method is 'How it was judged.';
comment on column labels.outcome is 'The verdict.';
comment on column labels.imported_at is 'When it was imported.';
