-- A public view: its columns may be added to, and never changed.
--
-- Grain: one row for each trace and judging method that has a label, imported or from an evaluation
-- Key: org, trace_id, method
-- Inputs: derived.all_labels
select org, derived.hex(trace_id) as trace_id, method, outcome, imported_at, is_sample from derived.all_labels;

comment on view labels is 'One row for each trace and judging method that has a label, imported or from an evaluation.';
comment on column labels.org is 'Whose trace it is.';
comment on column labels.trace_id is 'The trace, which may not have arrived yet.';
comment on column labels.method is 'How it was judged.';
comment on column labels.outcome is 'The verdict.';
comment on column labels.imported_at is 'When it was imported.';
comment on column labels.is_sample is 'It is part of a random sample.';
