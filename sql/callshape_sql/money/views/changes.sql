-- A public view: its columns may be added to, and never changed.
--
-- Grain: one row for each change in the window that `show` shows, as the last run found it
-- Key: none
-- Inputs: derived.last_runs, store.outlooks
with changes as (
    select org, as_of, window_days, unnest(from_json(document -> 'changes', '[{
        "workload": "varchar", "since": "date", "cause": "varchar", "before": "varchar", "after": "varchar", "usd_per_month": "double",
        "release": "varchar", "changed_at": "timestamp", "is_billed_rate": "boolean", "until": "date", "usd_so_far": "double",
        "trace_id": "varchar", "is_standing": "boolean"
    }]'), recursive := true)
    from store.outlooks
    join derived.last_runs using (org, window_days, version)
)

select * exclude (as_of, window_days)
from changes
where changed_at >= as_of - to_days(window_days) or until >= (as_of - to_days(window_days))::date or is_standing;

comment on view changes is 'One row for each change of a workload in the window that `show` shows.';
comment on column changes.org is 'Whose workload it is.';
comment on column changes.workload is 'Its name.';
comment on column changes.since is 'The day of the change.';
comment on column changes.cause is 'model, cache, turns, tokens, failures, price, volume, silent, dip, burst, growth, runaway or spike.';
comment on column changes.before is 'A model''s name, or as text the level of what changed.';
comment on column changes.after is 'Likewise.';
comment on column changes.usd_per_month is 'What it adds to 30 days'' spend; null where that is unpriced.';
comment on column changes.release is 'The service.version that came with it, if one did.';
comment on column changes.changed_at is 'The start of its first unit.';
comment on column changes.is_billed_rate is 'Only the bills show this change of price. Its levels are shares of list prices.';
comment on column changes.until is 'The last day of a dip, a burst or a gradual change.';
comment on column changes.usd_so_far is 'What it has added in all; null where that is unknown.';
comment on column changes.trace_id is 'Of a runaway.';
comment on column changes.is_standing is 'It raised a unit''s cost, and nothing has reversed it. Such a change is listed however old it is.';
