-- The sets of names that the chunk's spans use.
--
-- Grain: one row for each distinct set of names
-- Key: description_id
-- Inputs: chunk_span_rows, store.descriptions
select
    *,
    derived.api(name) as api,
    coalesce(role = 'embedding' or contains(coalesce(request_model, response_model), 'embed'), false) as is_embedding
from store.descriptions
semi join chunk_span_rows using (description_id);
