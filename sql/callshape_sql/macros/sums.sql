-- The sum of `amount` over the rows where `applies`. Null if any of those rows has `unknown_parts`.
create macro derived.sum_if_all_known(amount, unknown_parts, applies) as
    case when count(case when applies and unknown_parts > 0 then 1 end) = 0 then coalesce(sum(case when applies then amount end), 0) end;

-- By how much a running total grew. Null if it fell, since it is then no running total.
create macro derived.growth(earlier, later) as case when later >= coalesce(earlier, 0) then later - coalesce(earlier, 0) end;

-- Dollars for tokens at a rate per million. No tokens need no rate.
create macro derived.priced(tokens, rate) as case when tokens = 0 then 0 else tokens * rate / 1e6 end;

-- The rows where a condition holds. Over many groups this is much quicker than count(*) with a FILTER.
create macro derived.tally(condition) as count(case when condition then 1 end)::integer;

-- The highest of the sizes at which some model's price changes that a call's input is above, or 0. A sum of calls tells none.
create macro derived.size_step(input_tokens, is_aggregate, steps) as case
    when is_aggregate or coalesce(input_tokens, 0) <= steps[1] then 0
    else list_max(list_filter(steps, lambda step: step < input_tokens))
end::integer;

-- About how long a call's context is, before it is known whether its emitter leaves the cache out of the input.
create macro derived.context_size(input, cache_read, cache_write) as greatest(input, nullif(coalesce(cache_read, 0)::bigint + coalesce(cache_write, 0), 0));

-- Whether a span, a row of store.spans, tells of any usage. All zeros is how some emitters say that the provider told them nothing.
create macro derived.has_usage(span) as
    coalesce(greatest(span.input_tokens, span.output_tokens, span.cache_read_tokens, span.cache_write_tokens) > 0, false)
        or derived.unpacked(span.rare).billed_usd is not null;

-- An input of 0, with no cache count above it, is unknown.
create macro derived.known_input(input, cache_read, cache_write) as case when greatest(input, cache_read, cache_write) > 0 then input end;

-- Whether an agent says that it used more than its calls can have, so that some of their spans are missing.
create macro derived.exceeds_calls(agent_tokens, call_tokens) as agent_tokens > (1 + threshold.max_token_gap()) * call_tokens;

-- Whether the known values in a group are all the same.
create macro derived.all_alike(value) as min(value) is not distinct from max(value);
