-- An org's imports of labels, oldest first.
select
    import_id as id, min(file) as file, min(imported_at)::timestamptz as imported_at, count(distinct line) as labels,
    list(distinct method order by method) as methods,
    bool_or(is_sample or (method = 'human' and trace_id in (select trace_id from store.drawn_traces where org = $org))) is true as is_sample
from store.labels
where org = $org
group by import_id
order by import_id;
