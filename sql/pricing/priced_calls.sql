-- Each call with its cost. This is the one place where a call gets a price.
-- The cost is the first of: the billed amount, 0 for a refusal, tokens at list prices, the emitter's own figure.
--
-- Grain: one row for each call, or sum of calls
-- Key: org, trace_id, span_id
-- Inputs: derived.call_usage, derived.prices
with at_list_prices as (
    select
        call.*,
        price.entry as price_entry,
        -- A cache count is needed only where it has a rate of its own.
        case when price.cache_read = price.input then 0 else cache_read_tokens * (price.input - price.cache_read) end / 1e6
            as read_saving_usd,
        case when price.cache_write = price.input then 0 else cache_write_tokens * (price.cache_write - price.input) end / 1e6
            as write_premium_usd,
        case when kind = 'embedding' or price.output = 0 then 0 else output_tokens * price.output end as output_micro_usd,
        (input_tokens * price.input + output_micro_usd) / 1e6 - read_saving_usd + write_premium_usd + price.per_call as list_usd,
        -- For a call without cache counts: its cost if nothing was cached, and how far caching could move that.
        (input_tokens * price.input + output_micro_usd) / 1e6 + price.per_call as uncached_usd,
        input_tokens * greatest(price.input - price.cache_read, 0) / 1e6 as most_saving_usd,
        input_tokens * greatest(price.cache_write - price.input, 0) / 1e6 as most_premium_usd
    from derived.call_usage as call
    left join derived.prices as price
        on price.provider = coalesce(call.provider, '')
        and price.model = call.model
        and call.start_ns >= price.from_ns and call.start_ns < price.to_ns
        and call.start_ns % derived.minutes(1440) >= price.from_time_ns
        and call.start_ns % derived.minutes(1440) < price.to_time_ns
        and coalesce(input_tokens, 0) > price.above_tokens and coalesce(input_tokens, 0) <= price.up_to_tokens
        -- A sum of calls does not tell their tier.
        and not (call.is_aggregate and price.above_tokens >= 0)
)

select
    * exclude (output_micro_usd),
    -- Decimal, because sums of doubles differ from run to run.
    coalesce(billed_usd, case when is_refused then 0 end, list_usd, emitter_usd)::decimal(28, 12) as cost_usd,
    case
        when billed_usd is not null then 'billed'
        when is_refused then 'refused'
        when list_usd is not null then 'list'
        when emitter_usd is not null then 'emitter'
    end as cost_source
from at_list_prices;
