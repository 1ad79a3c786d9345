select views.view_name as view, views.comment, list({name: column_name, type: data_type, comment: columns.comment} order by column_index) as columns
from duckdb_views() as views
join duckdb_columns() as columns on columns.table_oid = views.view_oid
where views.schema_name = 'main' and not views.internal and not views.temporary
group by all
order by view;
