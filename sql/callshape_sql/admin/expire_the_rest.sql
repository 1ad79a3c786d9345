-- Deletes what belongs to no trace, and came over $days ago. Returns whether any label went.
create or replace temp table cutoff as select now()::timestamp - to_days($days::integer) as moment;

create or replace temp table old_labels as
select rowid as row_id
from store.labels
anti join store.spans using (org, trace_id)
anti join (
    select org, unnest(store.keys(conversation, session, attributes)) as unit_key
    from store.spans
    semi join (from store.labels where unit_key is not null and imported_at < (from cutoff)) using (org)
) using (org, unit_key)
where imported_at < (from cutoff);

delete from store.labels where rowid in (from old_labels);

delete from store.evaluations
where rowid in (
    select rowid from store.evaluations where arrived_at < (from cutoff)
    except
    select row_id from store.evaluated_traces semi join store.spans using (org, trace_id)
);

delete from store.problems where coalesce(seen_at, found_at) < (from cutoff);

select exists (from old_labels);
