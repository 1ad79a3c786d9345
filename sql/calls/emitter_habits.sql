-- How each emitter counts, judged on all that it ever reported: one call can prove a habit.
-- An emitter is one instrumentation scope and version, in one service.
--
-- Grain: one row for each emitter and API
-- Key: org, service, scope, scope_version, api
-- Inputs: derived.settings, store.descriptions, store.spans
with counted as (
    select
        org,
        description_id,
        input_tokens::bigint as input,
        output_tokens::bigint as output,
        reasoning_tokens as reasoning,
        total_tokens::bigint - input_tokens - output_tokens as gap,
        coalesce(cache_read_tokens, cache_write_tokens) as cache_count,
        coalesce(cache_read_tokens, 0)::bigint + coalesce(cache_write_tokens, 0) as cached
    from store.spans
    where input_tokens is not null
),

by_description as (
    select
        org,
        description_id,
        bool_or(cache_count is not null) as has_cache_counts,
        coalesce(bool_or(cache_count = 0), false) as has_zeros,
        -- What the total holds beyond input and output is the cache, the reasoning, or both.
        bool_or(cached > input or (cached > 0 and cached is distinct from reasoning and gap in (cached, cached + reasoning)))
            as excludes_cache,
        bool_or(reasoning > output or (reasoning > 0 and gap in (reasoning, cached + reasoning))) as excludes_reasoning
    from counted
    group by org, description_id
),

by_api as (
    select
        org,
        service,
        scope,
        scope_version,
        derived.api(name) as api,
        bool_or(columns(['has_cache_counts', 'has_zeros', 'excludes_cache', 'excludes_reasoning']))
    from by_description
    join store.descriptions using (description_id)
    where role is distinct from 'embedding'
    group by org, service, scope, scope_version, api
)

select
    org,
    service,
    scope,
    scope_version,
    api,
    -- An emitter that writes its zeros, yet no count at all for one API, is hiding that API's cache.
    has_cache_counts
        or (bool_or(has_cache_counts) over emitter and not bool_or(has_zeros) over emitter)
        or regexp_matches(scope || ' ' || scope_version, settings.omit_zero_cache) as reports_cache,
    coalesce(bool_or(excludes_cache) over emitter, false) as input_excludes_cache,
    coalesce(bool_or(excludes_reasoning) over emitter, false) as output_excludes_reasoning
from by_api, derived.settings
window emitter as (partition by org, service, scope, scope_version);
