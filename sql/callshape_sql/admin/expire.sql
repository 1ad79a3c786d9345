-- Deletes the traces in `expired`, and returns how much that was for each org. Their emitters' habits and their models stay known.
insert into store.expired_models
select distinct endpoint, model from derived.merged_calls semi join expired using (org, trace_id) except from store.expired_models;

insert into store.expired_habits
select * from derived.habits_by_api semi join expired using (org) except from store.expired_habits;

delete from store.evaluations where rowid in (select row_id from store.evaluated_traces semi join expired using (org, trace_id));
delete from store.spans where (org, trace_id) in (select org, trace_id from expired);
delete from store.descriptions
where exists (from expired) and description_id not in (select description_id from store.spans);
delete from store.file_patterns where (org, trace_id) in (select org, trace_id from expired);
delete from store.labels where (org, trace_id) in (select org, trace_id from expired);
delete from store.drawn_traces where (org, trace_id) in (select org, trace_id from expired);
insert into store.stale_traces select org, trace_id from expired;
insert into store.expired_traces
select org, store.day_of(last_ns) as last_day, store.trace_hash(trace_id) from expired order by last_day;

select org, count(*) as traces, sum(spans)::bigint as spans from expired group by org order by org;
