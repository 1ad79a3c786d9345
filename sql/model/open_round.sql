-- Chunks collect their rows in memory: DuckDB writes a large insert once, and small ones twice.
attach ':memory:' as fresh;
create table fresh.merged_calls as from model.merged_calls limit 0;
create table fresh.pieces as from model.pieces limit 0;
