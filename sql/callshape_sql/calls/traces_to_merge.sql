-- The traces in which two reports could be of one call. All others skip the merge rules, which are slow.
-- A new merge rule needs its condition here, and in plain/stale_trace_sums.sql.
--
-- Grain: one row for each such trace
-- Key: trace_no
-- Inputs: report_nesting, reports
with nested as (
    select trace_no from report_nesting
),

with_repeated_response_id as (
    select trace_no from reports where response_id is not null group by trace_no, response_id having count(*) > 1
),

with_running_totals as (
    select trace_no from reports where gives_running_totals
),

with_unlike_reports as (
    select trace_no
    from reports
    where not is_aggregate
    group by trace_no
    having min(scope) <> max(scope) or min(service) <> max(service) or not bool_and(is_call and (has_usage or errored))
        or bool_or(derived.is_too_quick(start_ns, end_ns) and has_usage) and not bool_and(derived.is_too_quick(start_ns, end_ns))
)

select trace_no from nested
union
select trace_no from with_repeated_response_id
union
select trace_no from with_running_totals
union
select trace_no from with_unlike_reports;
