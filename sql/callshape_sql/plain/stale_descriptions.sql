-- The sets of names that the stale traces' spans use, and when. What stale_trace_sums.sql asks of names is a flag or a number here.
-- An id that ends in `_like` is the least `description_id` with the same such names, so it can be compared and looked up.
--
-- Grain: one row for each distinct set of names
-- Key: description_id
-- Inputs: store.spans, store.stale_traces
with used as materialized (
    select description_id, min(start_ns) as first_ns, max(start_ns) as last_ns
    from store.spans
    semi join store.stale_traces using (org, trace_id)
    group by description_id
),

named as (
    select
        *,
        coalesce(role in ('chat', 'embedding'), coalesce(request_model, response_model) is not null) as is_call,
        is_call and not is_embedding as is_chat
    from derived.described('used')
    join used using (description_id)
)

select
    *,
    role is not distinct from 'tool' as is_tool,
    role is not distinct from 'agent' as is_agent,
    role is not distinct from 'cached' as is_cached,
    coalesce(role in ('retrieval', 'embedding'), false) as is_retrieval,
    coalesce(role in ('agent', 'chain'), false) as gives_sums,
    not is_call and coalesce(role = 'fetch', true) as gives_stray_usage,
    not is_call and span_kind in (2, 5) as is_entry,  -- SERVER and CONSUMER
    errored or finish is not distinct from 'content_filter' as is_unanswered,
    finish is not distinct from 'tool_call' as asks_for_tool,
    coalesce(
        role in ('prompt', 'step') or paused or service is null or unread_counts is not null
            or (is_call and gives_running_totals) or (is_http_request and errored),
        false
    ) as needs_rules,
    derived.known_bits(route, environment, pattern, outcome, null, null) as known_bits,
    case when service_version is not null then version_rank + case when is_call then 0 else 1::bigint << 32 end end as version_order,
    case when is_call then min(description_id) over (partition by service, scope, agent, is_judging) end as caller_like,
    case when is_call then min(description_id) over (partition by is_embedding, family) end as family_like,
    case when agent is not null then min(description_id) over (partition by agent) end as agent_like
from named;
