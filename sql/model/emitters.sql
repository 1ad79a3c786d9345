-- Each emitter's habits, judged on all that it ever reported. One call can prove a habit; no model does.
create or replace table model.emitters as
with counted as (
    select
        org,
        service,
        scope,
        scope_version,
        input_tokens::bigint as input,
        output_tokens::bigint as output,
        reasoning_tokens as reasoning,
        total_tokens as total,
        coalesce(cache_read_tokens, 0)::bigint + coalesce(cache_write_tokens, 0) as cached,
        coalesce(cache_read_tokens, cache_write_tokens) is not null as has_cache_count
    from store.spans
    where input_tokens is not null and (role is null or role = 'chat' or cached > 0)
)

select
    org,
    service,
    scope,
    scope_version,
    bool_or(has_cache_count) or list_contains((select omit_zero_cache from model.settings), scope) as reports_cache,
    coalesce(bool_or(cached > input or (cached > 0 and total = input + cached + output and cached is distinct from reasoning)), false)
        as input_excludes_cache,
    coalesce(bool_or(reasoning > output or (reasoning > 0 and total = input + output + reasoning)), false)
        as output_excludes_reasoning
from counted
group by org, service, scope, scope_version;
