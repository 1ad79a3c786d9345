-- Each call's dimensions, as a JSON object. A value is the call's own, else its nearest ancestor's, else that of the
-- outermost span of its trace that has one.
--
-- Grain: one row for each call whose trace has a dimension
-- Key: trace_no, span_id
-- Inputs: chunk_calls, chunk_span_rows, derived.dimensions, trace_summaries
with recursive thresholds as (
    select 64 as max_depth
),

-- Most traces give each dimension one value, and share their set of values with many others.
traces as materialized (
    select trace_no, is_uniform, dimensions from trace_summaries join derived.dimension_sets('trace_summaries') using (attributes)
),

varied_spans as materialized (
    select trace_no, span_id, parent_id, start_ns, end_ns, attributes from chunk_span_rows semi join (from traces where not is_uniform) using (trace_no)
),

stated as (
    select trace_no, span_id, start_ns, end_ns, name, substr(pair, len(attribute) + 2) as value
    from (select *, unnest(attributes) as pair from varied_spans)
    join derived.dimensions on split_part(pair, '=', 1) = attribute
),

of_traces as (
    select trace_no, name, arg_min(value, (start_ns, -end_ns, span_id)) as value from stated group by trace_no, name
),

silent_spans as materialized (
    select trace_no, span_id, parent_id, name from varied_spans join of_traces using (trace_no) anti join stated using (trace_no, span_id, name)
),

inherited as (
    select trace_no, span_id, name, value, 0 as depth from stated
    union all
    select child.trace_no, child.span_id, child.name, parent.value, parent.depth + 1
    from inherited as parent
    join silent_spans as child on child.trace_no = parent.trace_no and child.parent_id = parent.span_id and child.name = parent.name
    where parent.depth < (select max_depth from thresholds)
)

select trace_no, span_id, dimensions from chunk_calls join traces using (trace_no) where is_uniform
union all
select trace_no, span_id, derived.as_dimensions(name, coalesce(inherited.value, of_traces.value))
from chunk_calls
join of_traces using (trace_no)
left join inherited using (trace_no, span_id, name)
group by trace_no, span_id;
