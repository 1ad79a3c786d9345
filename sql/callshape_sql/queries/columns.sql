-- What each column of each view holds.
select view_name as view, column_name as name, lower(data_type) as type, columns.comment as meaning
from duckdb_views() as views
join duckdb_columns() as columns on table_oid = view_oid
where views.schema_name = 'main' and not views.internal and not views.temporary
order by view_name, column_index;
