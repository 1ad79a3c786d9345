-- One pass over the spans of the stale traces, which copies none of them. It sums up each trace, and says whether it is plain.
-- A plain trace needs none of the rules in calls/ and traces/: it has one root, and its calls are complete, are siblings, and
-- come from one emitter. Tools, an agent and any other spans may be around them. Traces of one `kind_id` share all their names.
--
-- Grain: one row for each stale trace
-- Key: org, trace_id
-- Inputs: stale_descriptions, store.spans, store.stale_traces
with spans as not materialized (
    select
        *,
        unnest(derived.unpacked(rare)),
        parent_id is null as is_root,
        derived.has_usage(span) as has_usage,
        case when attributes is not null then hash(attributes) end as attributes_id
    from store.spans as span
    join stale_descriptions using (description_id)
    semi join store.stale_traces using (org, trace_id)
    where start_ns between $first_ns and $last_ns
),

with_repeated_response_id as (
    select trace_id from spans where is_call and response_id is not null group by trace_id, response_id having count(*) > 1
)

select
    org,
    trace_id,
    min(start_ns) as first_ns,
    max(start_ns) as last_ns,
    count(*)::integer as span_count,
    max(case when is_root then description_id end) as root_id,
    min(caller_like) as caller_id,
    min(agent_like) as agent_id,
    arg_min(description_id, version_order) as version_id,
    max(case when is_root then attributes_id end) as root_attributes_id,
    max(case when not is_root then attributes_id end) as inner_attributes_id,
    hash(root_id, caller_id, agent_id, version_id, root_attributes_id, inner_attributes_id) as kind_id,
    min(columns(['conversation', 'session', 'extraction_id'])),
    max(case when is_root then start_ns end) as root_start_ns,
    coalesce(max(case when end_ns < epoch_ns(timestamp '2200-01-01') then end_ns end), 0) as trace_end_ns,
    coalesce(max(case when is_root then weight end), max(weight)) as weight,
    max(retries) as retries,
    bool_or(errored) as has_error,
    coalesce(bool_or(is_test), false) as is_test,
    bool_or(is_retrieval) as has_retrieval,
    bool_or(is_cached) as has_cached_answer,
    bool_or(is_chat) as has_chat,
    derived.tally(is_tool) as tool_count,
    derived.tally(is_call) as call_count,
    arg_min(
        derived.context_size(derived.known_input(input_tokens, cache_read_tokens, cache_write_tokens), cache_read_tokens, cache_write_tokens),
        case when is_chat then start_ns end
    ) as first_input,
    arg_min_null(previous_response_id, case when is_chat then start_ns end) as previous_response_id,
    arg_max_null(case when asks_for_tool then response_id end, case when is_chat then start_ns end) as tool_request_id,
    -- An error that nothing recovered from: a tool's, or a call's.
    max(case when is_tool and errored then end_ns end) > max(case when is_call then start_ns when is_tool and not errored then end_ns end)
        or max(case when is_call and is_unanswered then end_ns end) > coalesce(max(case when is_chat and not is_unanswered then end_ns end), -1)
        as ends_in_error,
    coalesce(
        derived.exceeds_calls(
            max(case when gives_sums and not gives_lifetime_sums then input_tokens end),
            coalesce(sum(case when is_call then input_tokens + coalesce(cache_read_tokens, 0) + coalesce(cache_write_tokens, 0) end), 0)
        ) and derived.exceeds_calls(
            max(case when gives_sums and not gives_lifetime_sums then output_tokens end),
            sum(case when is_call then coalesce(output_tokens, 0) + coalesce(reasoning_tokens, 0) end)
        ),
        false
    ) as sums_exceed_calls,
    coalesce(
        not bool_or(needs_rules or links is not null or case when is_call then not has_usage and not errored else gives_stray_usage and has_usage end)
        -- One request, with one agent that ran to its end.
        and derived.tally(is_root) = 1 and root_start_ns > 0 and derived.tally(is_entry) <= 1
        and derived.tally(is_agent and not is_root) <= 1 and not bool_or(is_agent and not is_root and (errored or cancelled))
        and (span_count - call_count <= 1 or not bool_or(is_root and is_call))
        -- No two spans tell of one call.
        and derived.all_alike(caller_like) and derived.all_alike(case when is_call then coalesce(parent_id, 0) end)
        and derived.all_alike(case when is_call then derived.is_too_quick(start_ns, end_ns) end)
        and trace_id not in (from with_repeated_response_id)
        and (has_chat or not bool_or(gives_sums and has_usage))
        -- Nothing is left to choose: not the model whose error counts, nor the span whose word does.
        and (derived.all_alike(family_like) or not bool_or(is_unanswered and (is_call or is_tool)))
        and bit_or(known_bits) = max(case when is_root then known_bits end)
        and derived.all_alike(agent_like) and derived.all_alike(spans.conversation) and derived.all_alike(spans.session)
        and derived.all_alike(case when not is_root then attributes_id end),
        false
    ) as is_plain
from spans
group by org, trace_id;
