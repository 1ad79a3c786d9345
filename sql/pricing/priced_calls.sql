-- Each call with its cost. This is the one place where a call gets a price.
-- The cost is the first of: the billed amount, 0 for a refusal, tokens at billed rates, tokens at list prices, the emitter's
-- own figure. With an `unpriced_charge` it is incomplete. `before_bill_usd` is what it would be without any bill.
--
-- Grain: one row for each call, or sum of calls
-- Key: org, trace_id, span_id
-- Inputs: derived.billed_rates, derived.call_usage, derived.prices
with thresholds as (
    select
        4 as max_cost_ratio,  -- between the emitter's cost and ours. No discount or old price list explains more
        0.0001 as rounding_usd,
        1.1 as max_window_ratio,
        -- Rates from two exports that are this far from list prices show that the exports cover different projects.
        0.4 as min_billed_ratio,
        1.5 as max_billed_ratio
),

at_list_prices as (
    select
        call.*,
        price.entry as price_entry,
        price.is_listed,
        price.input as list_input,
        price.cache_read as list_cache_read,
        price.cache_write as list_cache_write,
        price.output as list_output,
        coalesce(web_searches * price.web_search / 1000, 0) as fee_usd,
        -- More input than one request can hold is a sum of several. A sum does not tell its calls' size tiers.
        call.is_aggregate or coalesce(kind = 'chat' and input_tokens > max_window_ratio * price.context_window, false) as is_sum,
        -- A cache count is needed only where it has a rate of its own.
        case when price.cache_read = price.input then 0 else cache_read_tokens * (price.input - price.cache_read) end / 1e6
            as read_saving_usd,
        case when price.cache_write = price.input then 0 else cache_write_tokens * (price.cache_write - price.input) end / 1e6
            as write_premium_usd,
        (
            coalesce(cache_write_1h_tokens * (price.cache_write_1h - price.cache_write), 0)
            + least(coalesce(audio_input_tokens, 0), input_tokens - coalesce(cache_read_tokens, 0))
                * coalesce(price.audio_input - price.input, 0)
            + coalesce(audio_output_tokens * (price.audio_output - price.output), 0)
        ) / 1e6 + fee_usd + price.per_call as extras_usd,
        case
            when call.unpriced_charge is not null then call.unpriced_charge
            when price.lacks_tier then 'the ' || call.tier || ' tier'
            when cache_write_1h_tokens > 0 and price.cache_write_1h is null then 'one-hour cache writes'
            when audio_output_tokens > 0 and price.audio_output is null then 'audio output'
            when audio_input_tokens > 0 and cache_read_tokens > 0 and price.audio_input is not null then 'cached audio'
            when web_searches > 0 and price.web_search is null then 'web_search'
        end as charge,
        -- Its cost if nothing was cached, and how far caching could move that. They stand in where cache counts are unknown.
        case when not (is_sum and price.above_tokens >= 0) then extras_usd + (
            input_tokens * price.input + case when kind = 'embedding' or price.output = 0 then 0 else output_tokens * price.output end
        ) / 1e6 end as uncached_usd,
        input_tokens * greatest(price.input - price.cache_read, 0) / 1e6 as most_saving_usd,
        input_tokens * greatest(price.cache_write - price.input, 0) / 1e6 as most_premium_usd,
        uncached_usd - read_saving_usd + write_premium_usd as list_usd
    from derived.call_usage as call
    cross join thresholds
    left join derived.prices as price
        on price.provider = coalesce(call.provider, '')
        and price.model = call.model
        and price.tier = call.tier
        and price.price_group = call.price_group
        and call.start_ns >= price.from_ns and call.start_ns < price.to_ns
        and call.start_ns % derived.minutes(1440) >= price.from_time_ns
        and call.start_ns % derived.minutes(1440) < price.to_time_ns
        and coalesce(input_tokens, 0) > price.above_tokens and coalesce(input_tokens, 0) <= price.up_to_tokens
),

checked as (
    select
        at_list_prices.*,
        -- Where a total bears the counts out, it is the emitter's price list that is wrong.
        coalesce(
            is_listed and not has_total and stated_usd is null and charge is null and list_usd > 0 and (
                emitter_usd > max_cost_ratio * greatest(list_usd, uncached_usd) + rounding_usd
                or emitter_usd + rounding_usd < list_usd / max_cost_ratio
            ),
            false
        ) as cost_contradicts
    from at_list_prices, thresholds
),

trusted as (
    select * exclude (is_listed, is_sum, extras_usd, charge, cost_contradicts) replace (
        is_sum as is_aggregate,
        is_contradicted or cost_contradicts as is_contradicted,
        case when stated_usd is null and list_usd is not null then charge end as unpriced_charge,
        case when not cost_contradicts then input_tokens end as input_tokens,
        case when not cost_contradicts then output_tokens end as output_tokens,
        case when not cost_contradicts then list_usd end as list_usd,
        case when not cost_contradicts then uncached_usd end as uncached_usd
    ),
    case when not cost_contradicts then emitter_usd end as fallback_usd
    from checked
),

at_billed_rates as (
    select
        call.* exclude (list_input, list_cache_read, list_cache_write, list_output),
        case
            when rate.total_usd is null then fee_usd
                + derived.priced(input_tokens - cache_read_tokens - cache_write_tokens, rate.input_rate)
                + derived.priced(cache_read_tokens, rate.cache_read_rate)
                + derived.priced(cache_write_tokens, coalesce(rate.cache_write_rate, rate.input_rate))
                + case when kind = 'embedding' then 0 else derived.priced(output_tokens, rate.output_rate) end
            else fee_usd + (list_usd - fee_usd) * 1e6 * rate.total_usd / nullif(
                rate.total_input * list_input + rate.total_cache_read * list_cache_read
                    + rate.total_cache_write * list_cache_write + rate.total_output * list_output,
                0
            )
        end as any_rated_usd,
        case
            when rate.is_from_two_exports and any_rated_usd / nullif(list_usd, 0) not between min_billed_ratio and max_billed_ratio then null
            when rate.day is not null then any_rated_usd
        end as rated_usd
    from trusted as call
    cross join thresholds
    left join derived.billed_rates as rate
        on rate.org = call.org
        and rate.day = store.day_of(call.start_ns)
        and rate.provider = coalesce(call.provider, '')
        and rate.model = call.model
        and rate.tier = call.tier
        and call.input_tokens > rate.above_tokens and call.input_tokens <= coalesce(rate.up_to_tokens, call.input_tokens)
)

select
    * exclude (fallback_usd, any_rated_usd, rated_usd),
    -- Decimal, because sums of doubles differ from run to run.
    coalesce(stated_usd, case when is_refused then 0 end, rated_usd, list_usd, fallback_usd)::decimal(28, 12) as cost_usd,
    coalesce(stated_usd, case when is_refused then 0 end, list_usd, fallback_usd, rated_usd) as before_bill_usd,
    case
        when stated_usd is not null then 'billed'
        when is_refused then 'refused'
        when rated_usd is not null then 'billed rate'
        when list_usd is not null then 'list'
        when fallback_usd is not null then 'emitter'
    end as cost_source
from at_billed_rates;
