-- Several chunks at once, because DuckDB compresses large inserts in parallel, and only once.
insert into model.merged_calls from new_calls;
insert into model.pieces from new_pieces;

create or replace temp table new_calls as from model.merged_calls limit 0;
create or replace temp table new_pieces as from model.pieces limit 0;
