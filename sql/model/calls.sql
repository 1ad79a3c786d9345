-- Calls with their counts made comparable, and priced one by one. A view, since it is the largest model.
create or replace view model.calls as
with adjusted as (
    select
        call.* exclude (input_tokens, cache_read_tokens, cache_write_tokens, output_tokens),
        assigned.unit_id,
        assigned.workload,
        coalesce(call.cache_read_tokens, 0)::bigint + coalesce(call.cache_write_tokens, 0) as cached,
        call.input_tokens + case when emitter.input_excludes_cache or cached > call.input_tokens then cached else 0 end as whole_input,
        -- A missing cache count is 0 only where this call would have shown one.
        call.input_tokens is not null and not call.dropped_attributes and not call.has_bad_count as is_complete,
        is_complete and (emitter.reports_cache or cached > 0 or call.kind = 'embedding') as shows_cache,
        is_complete and not coalesce(shows_cache, false) and assigned.assumes_no_cache as assumes_cache,
        case when shows_cache or assumes_cache then 0 end as missing_cache,
        coalesce(call.cache_read_tokens, missing_cache)::bigint as read_tokens,
        coalesce(call.cache_write_tokens, missing_cache)::bigint as write_tokens,
        -- The call's own total tells whether reasoning is inside its output; without one, its emitter's habit.
        call.output_tokens::bigint + case
            when call.total_tokens::bigint - call.output_tokens in (call.input_tokens, whole_input) then 0
            when call.total_tokens::bigint - call.output_tokens - call.reasoning_tokens in (call.input_tokens, whole_input)
                or emitter.output_excludes_reasoning then coalesce(call.reasoning_tokens, 0)
            else 0
        end as whole_output
    from model.merged_calls as call
    join model.assignments as assigned using (org, trace_id, piece_id)
    left join model.emitters as emitter
        on emitter.org = call.org
        and emitter.service is not distinct from call.service
        and emitter.scope = call.scope
        and emitter.scope_version = call.scope_version
        and emitter.api = call.api
),

priced as (
    select
        adjusted.*,
        price.entry as price_entry,
        -- A cache count is needed only where it has a rate of its own.
        case when price.cache_read = price.input then 0 else read_tokens * (price.input - price.cache_read) end / 1e6 as read_saving_usd,
        case when price.cache_write = price.input then 0 else write_tokens * (price.cache_write - price.input) end / 1e6 as write_premium_usd,
        (whole_input * price.input + case when kind = 'embedding' or price.output = 0 then 0 else whole_output * price.output end) / 1e6
            - read_saving_usd + write_premium_usd + price.per_call as list_usd
    from adjusted
    left join model.prices as price
        on price.provider = coalesce(adjusted.provider, '')
        and price.model = adjusted.model
        and adjusted.start_ns >= price.from_ns and adjusted.start_ns < price.to_ns
        and adjusted.start_ns % 86400000000000 >= price.from_time_ns
        and adjusted.start_ns % 86400000000000 < price.to_time_ns
        and coalesce(whole_input, 0) > price.above_tokens and coalesce(whole_input, 0) <= price.up_to_tokens
        -- A sum of calls does not tell their tier.
        and not (adjusted.is_aggregate and price.above_tokens >= 0)
)

select
    * exclude (cached, whole_input, is_complete, shows_cache, missing_cache, read_tokens, write_tokens, whole_output),
    whole_input as input_tokens,
    read_tokens as cache_read_tokens,
    write_tokens as cache_write_tokens,
    whole_output as output_tokens,
    -- Decimal, because sums of doubles differ from run to run.
    coalesce(billed_usd, case when is_refused then 0 end, list_usd, emitter_usd)::decimal(28, 12) as cost_usd,
    case
        when billed_usd is not null then 'billed'
        when is_refused then 'refused'
        when list_usd is not null then 'list'
        when emitter_usd is not null then 'emitter'
    end as cost_source
from priced;
