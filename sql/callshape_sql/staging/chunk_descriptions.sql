-- The sets of names that the chunk's spans use.
--
-- Grain: one row for each distinct set of names
-- Key: description_id
-- Inputs: chunk_span_rows
from derived.described('chunk_span_rows');
