-- The spans that report a call, and how they nest.
create temp table reports as
with calling_traces as (
    select trace, bool_or(not is_embedding) as has_chat from batch where is_call group by trace
)

select
    trace,
    span_id,
    start_ns,
    end_ns,
    if(is_embedding, 'embedding', 'chat') as kind,
    is_call,
    is_call and role is not null as is_declared,
    -- Sums on agents and chains stand in only where the trace has no chat call of its own.
    not is_call and coalesce(not has_chat and coalesce(batch.output_tokens, 0) > 0, true) as is_aggregate,
    has_usage,
    errored,
    dropped_attributes,
    coalesce(has_bad_count, false) as has_bad_count,
    service,
    scope,
    scope_version,
    api,
    provider,
    request_model,
    response_model,
    response_id,
    if(greatest(input_tokens, cache_read_tokens, cache_write_tokens) > 0, input_tokens, null) as input_tokens,
    if(has_usage, cache_read_tokens, null) as cache_read_tokens,
    if(has_usage, cache_write_tokens, null) as cache_write_tokens,
    if(has_usage, output_tokens, null) as output_tokens,
    reasoning_tokens,
    total_tokens,
    billed_usd,
    nullif(emitter_usd, 0) as emitter_usd,  -- emitters write 0 for a model that they cannot price
    1 as span_count
from batch
left join calling_traces using (trace)
where is_call or (has_usage and (role is null or (is_aggregate and role in ('agent', 'chain'))));

-- Each report, with the nearest reports beneath it.
create temp table nesting as
with recursive links as (
    select batch.trace, batch.span_id, batch.parent_id, batch.role, reports.span_id is not null as is_report
    from batch
    left join reports using (trace, span_id)
    where batch.trace in (
        select child.trace from batch_numbers as child join reports on (child.trace, child.parent_id) = (reports.trace, reports.span_id)
    )
),

beneath as (
    select trace, span_id as outer_id, is_declared, span_id, false as is_report, 0 as depth
    from reports
    semi join links using (trace)
    union all
    select beneath.trace, beneath.outer_id, beneath.is_declared, links.span_id, links.is_report, beneath.depth + 1
    from beneath
    join links on links.trace = beneath.trace and links.parent_id = beneath.span_id
    where not beneath.is_report
        and beneath.depth < 64
        and links.span_id <> beneath.outer_id
        -- A streamed call is the parent of the tools it starts, and their calls are not its own.
        and not (beneath.is_declared and coalesce(links.role in ('tool', 'agent'), false))
)

select trace, outer_id, span_id as inner_id from beneath where is_report;

-- Only in these traces can two reports be of one call.
create temp table tangled as
select trace from nesting
union
select trace from reports where response_id is not null group by trace, response_id having count(*) > 1
union
select trace
from reports
where not is_aggregate
group by trace
having min(scope) <> max(scope) or min(service) <> max(service) or not bool_and(is_call and (has_usage or errored));

create temp table merged as from reports limit 0;  -- merge.sql fills it

create temp view batch_calls as
select * from reports anti join tangled using (trace)
union all
select * from merged;

select count(*) from tangled;
