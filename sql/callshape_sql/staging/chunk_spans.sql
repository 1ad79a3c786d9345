-- The chunk's spans, with their names, their flags and their rare fields.
--
-- Grain: one row for each span
-- Key: trace_no, span_id
-- Inputs: chunk_descriptions, chunk_span_rows
select * exclude (rare), unnest(derived.unpacked(rare)) from chunk_span_rows join chunk_descriptions using (description_id);
