-- The models that each day's calls use, and how much.
--
-- Grain: one row for each day, provider, model, service tier and size step
-- Key: org, day, provider, model, tier, above_tokens
-- Inputs: derived.distinct_calls, derived.settings
with calls as (
    select
        *,
        coalesce(cache_read_tokens, 0)::bigint + coalesce(cache_write_tokens, 0) as cached,
        input_tokens + case when cached > input_tokens then cached else 0 end as whole_input
    from derived.distinct_calls
    where day in $days
)

select
    org,
    day,
    coalesce(provider, '') as provider,
    model,
    tier,
    derived.size_step(whole_input, is_aggregate, settings.input_size_steps) as above_tokens,
    coalesce(sum(whole_input), 0)::bigint as input_tokens,
    coalesce(sum(columns(['cache_read_tokens', 'cache_write_tokens'])), 0)::bigint
from calls
cross join derived.settings
group by all;
