-- A public view: its columns may be added to, and never changed.
--
-- Grain: one row for each hour, workload, environment, provider, model, set of dimensions and kind
-- Key: org, hour, workload, environment, provider, model, dimensions, kind
-- Inputs: derived.billed_lines, derived.traced_lines
with lines as (
    select *, 'traced' as kind from derived.traced_lines
    union all by name
    select * from derived.billed_lines where kind <> 'unbilled'
)

select
    org,
    derived.moment(hour_ns) as hour,
    kind,
    workload,
    environment,
    provider,
    model,
    derived.dimension_map(dimensions, service_version) as dimensions,
    case when sum(unpriced_calls) < sum(calls) then sum(list_usd) end as list_usd,
    case when kind <> 'traced' or sum(unpriced_calls) < sum(calls) then sum(effective_usd) end as effective_usd,
    sum(calls) as calls,
    sum(unpriced_calls) as unpriced_calls
from lines as line
group by org, hour_ns, kind, workload, environment, provider, model, line.dimensions, service_version;

comment on view ledger is 'Every dollar, by hour, workload, model, dimensions and kind. A billed day sums to its bill. It outlives retention.';
comment on column ledger.org is 'Whose dollars they are.';
comment on column ledger.hour is 'In UTC, by the start of each call. What only a bill knows is at its day''s first hour.';
comment on column ledger.kind is 'traced; untraced, which is billed usage beyond that; overcounted, which is traced beyond the bill, and negative; fee; or credit.';
comment on column ledger.workload is 'Null for what only a bill knows.';
comment on column ledger.environment is 'Every one, not only production.';
comment on column ledger.provider is 'Who sends the bill.';
comment on column ledger.model is 'As the emitter names it, else as the bill does.';
comment on column ledger.dimensions is 'As in calls. A value that retention deleted reads (expired).';
comment on column ledger.list_usd is 'What the calls would cost if no bill were known. Null for what only a bill knows.';
comment on column ledger.effective_usd is 'What it cost, at billed rates where there are any. Null if none of its calls has a price.';
comment on column ledger.calls is 'Weighted for sampling, like the dollars.';
comment on column ledger.unpriced_calls is 'Calls without a cost, which the dollars leave out.';
