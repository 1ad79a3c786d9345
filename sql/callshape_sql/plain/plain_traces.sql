-- The traces that skip the chunks. tests/transform/test_plain_traces.py holds their rows to those that a chunk gives.
--
-- Grain: one row for each such trace
-- Key: org, trace_id
-- Inputs: plain_kinds, stale_trace_sums
from stale_trace_sums join plain_kinds using (kind_id) where is_plain;
