-- The kinds of plain trace that are plain under the config too, with their rule and their dimensions.
--
-- Grain: one row for each such kind
-- Key: kind_id
-- Inputs: kind_rules, trace_kinds
select trace_no as kind_id, trace_kinds.* exclude (trace_no, raw_root_name), rule, dimensions
from trace_kinds
left join kind_rules using (trace_no)
left join derived.dimension_sets('trace_kinds') using (attributes)
where needs_spans is not true and is_uniform is not false;
