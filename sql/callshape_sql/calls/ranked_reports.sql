-- The reports that go through the merge rules. Where reports of one call differ, the lowest `preference` wins:
-- the fullest, and among equals the shortest, which is nearest the provider.
--
-- Grain: one row for each report in a trace to merge
-- Key: trace_no, span_id
-- Inputs: reports, traces_to_merge
select
    * exclude (endpoint),
    row_number() over (
        partition by trace_no
        order by
            (input_tokens is null)::int + (output_tokens is null)::int,
            (cache_read_tokens is null)::int + (cache_write_tokens is null)::int,
            is_call desc,
            end_ns - start_ns,
            span_id
    ) as preference
from reports
semi join traces_to_merge using (trace_no);
