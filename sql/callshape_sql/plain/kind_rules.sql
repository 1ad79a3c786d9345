-- The first rule of the config that matches each kind of plain trace. One that cuts a trace, or lists its tools, needs its spans.
--
-- Grain: one row for each kind that has one
-- Key: trace_no
-- Inputs: derived.rules, trace_kinds
select trace_no, rule, unit_span is not null or tools is not null as needs_spans
from derived.tried_rules('trace_kinds')
join derived.rules using (rule)
where has_root_name;
