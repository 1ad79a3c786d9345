-- Deletes what arrived over $days ago, and returns how much that was for each org.
-- A trace goes whole, with its last span, so that it never seems to have lost its root.
create or replace temp table cutoff as select now()::timestamp - to_days($days::integer) as moment;

create or replace temp table expired as
with aged as (
    select distinct org, trace_id from store.spans where arrived_at < (from cutoff)
)

select org, trace_id, count(*) as spans, max(start_ns) as last_ns
from store.spans
semi join aged using (org, trace_id)
group by org, trace_id
having max(arrived_at) < (from cutoff);

-- Daily totals stay. The values of dimensions go, since they may name customers.
insert into store.expired_spend by name
select
    org, day, workload, environment, service_version, provider, model,
    min(first_ns) as first_ns,
    max(last_ns) as last_ns,
    sum(columns('calls$|tokens$|usd$'))
from derived.live_spend
semi join expired using (org, trace_id)
group by org, day, workload, environment, service_version, provider, model;

delete from store.evaluations where rowid in (select row_id from store.evaluated_traces semi join expired using (org, trace_id));
delete from store.spans where (org, trace_id) in (select org, trace_id from expired);
delete from store.descriptions
where exists (from expired) and description_id not in (select description_id from store.spans);
delete from store.file_patterns where (org, trace_id) in (select org, trace_id from expired);
delete from store.labels where (org, trace_id) in (select org, trace_id from expired);
insert into store.stale_traces select org, trace_id from expired;
insert into store.expired_traces
select org, store.day_of(last_ns) as last_day, store.trace_hash(trace_id) from expired order by last_day;

select org, count(*) as traces, sum(spans)::bigint as spans from expired group by org order by org;
