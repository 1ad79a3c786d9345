-- Prices any calls at any prices. This is the one place where tokens become dollars at list prices.
-- `calls` has the columns of calls/call_usage.sql, and `prices` those of pricing/prices.sql.
-- `token_usd` is the cost, with `tool_fee_usd` in it; null if a count or a price is unknown. `missing_charge` names a
-- charge that it leaves out. Like at_billed_rates, it has no CTE, which DuckDB 1.4 could not read in the views that use it.
create macro derived.at_list_prices(calls, prices) as table
select
    call.*,
    price.entry as price_entry,
    price.is_listed,
    price.is_router,
    price.lacks_tier,
    price.input as list_input,
    price.cache_read as list_cache_read,
    price.cache_write as list_cache_write,
    price.output as list_output,
    coalesce(price.above_tokens >= 0, false) as is_long,  -- at the rates for long prompts
    coalesce(web_searches * price.web_search / 1000, 0) as tool_fee_usd,
    -- More input than one request can hold is a sum of several. A sum does not tell its calls' size tiers.
    call.is_aggregate or coalesce(kind = 'chat' and input_tokens > max_window_ratio * price.context_window, false) as is_sum,
    -- A cache count is needed only where it has a rate of its own.
    case when price.cache_read = price.input then 0 else cache_read_tokens * (price.input - price.cache_read) end / 1e6
        as read_saving_usd,
    case when price.cache_write = price.input then 0 else cache_write_tokens * (price.cache_write - price.input) end / 1e6
        as write_premium_usd,
    (
        coalesce(cache_write_1h_tokens * (price.cache_write_1h - price.cache_write), 0)
        + least(greatest(coalesce(audio_input_tokens, 0) - coalesce(audio_cached_tokens, 0), 0), input_tokens - coalesce(cache_read_tokens, 0))
            * coalesce(price.audio_input - price.input, 0)
        + coalesce(audio_cached_tokens * (price.audio_cache_read - price.cache_read), 0)
        + least(coalesce(image_input_tokens, 0), input_tokens - coalesce(cache_read_tokens, 0)) * coalesce(price.image_input - price.input, 0)
        + coalesce(audio_output_tokens * (price.audio_output - price.output), 0)
        + coalesce(image_output_tokens * (price.image_output - price.output), 0)
        + coalesce(reasoning_tokens * (price.reasoning - price.output), 0)
    ) / 1e6 + tool_fee_usd + price.per_call as extras_usd,
    case
        when call.unpriced_charge is not null then call.unpriced_charge
        when price.lacks_tier then 'the ' || call.tier || ' tier'
        when cache_write_1h_tokens > 0 and price.cache_write_1h is null then 'one-hour cache writes'
        when audio_output_tokens > 0 and price.audio_output is null then 'audio output'
        when audio_input_tokens > 0 and cache_read_tokens > 0 and audio_cached_tokens is null and price.audio_input is not null then 'cached audio'
        when image_input_tokens > 0 and cache_read_tokens > 0 and price.image_input <> price.input then 'cached images'
        when image_output_tokens > 0 and price.image_output is null then 'image output'
        -- These have a rate of their own, and the call does not say how much of its output they are.
        when image_output_tokens is null and price.image_output is not null and output_tokens > 0 then 'image output'
        when reasoning_tokens is null and price.reasoning <> price.output and output_tokens > 0 then 'reasoning at its own rate'
        when price.unseen_charge is not null then price.unseen_charge
        when web_searches > 0 and price.web_search is null then 'web_search'
    end as missing_charge,
    -- Its cost if nothing was cached, and how far caching could move that. They stand in where cache counts are unknown.
    case when not (is_sum and price.above_tokens >= 0) then extras_usd + (
        input_tokens * price.input + case when kind = 'embedding' or price.output = 0 then 0 else output_tokens * price.output end
    ) / 1e6 end as uncached_usd,
    input_tokens * greatest(price.input - price.cache_read, 0) / 1e6 as most_saving_usd,
    input_tokens * greatest(price.cache_write - price.input, 0) / 1e6 as most_premium_usd,
    uncached_usd - read_saving_usd + write_premium_usd as token_usd
from query_table(calls) as call
cross join (select 1.1 as max_window_ratio) as thresholds
left join query_table(prices) as price
    on price.endpoint = call.endpoint
    and price.model = call.model
    and price.tier = call.tier
    and price.price_group = call.price_group
    and derived.in_range(call.start_ns, price.from_ns, price.to_ns)
    and derived.in_range(call.start_ns % derived.minutes(1440), price.from_time_ns, price.to_time_ns)
    and coalesce(input_tokens, 0) > price.above_tokens and coalesce(input_tokens, 0) <= price.up_to_tokens;
