-- Dollars per million tokens, where a bill gives both. Where it gives one sum for all of a model's tokens,
-- `share_of_list` stands in place of the rates.
-- An average of unlike prices is no call's rate. So there is none where the traces show that the amount covers several
-- list prices, or cached tokens that the bill does not count apart; nor where dollars and tokens are split in unlike ways.
-- `billed_to_list` compares the rates with list prices, if the model has any.
--
-- Grain: one row for each day, tier, endpoint, model and list price
-- Key: org, day, endpoint, model, tier, list_input, list_output
-- Inputs: derived.billed_days, derived.billed_items, derived.traced_price_mix
with items as (
    select
        *,
        1e6 * usd::double / nullif(tokens, 0) as rate,
        -- Dollars whose tokens are counted under something else, or the reverse.
        coalesce(bool_or(
            (item <> 'all' and usd > 0 and tokens is null) or (item in ('cache_write_1h', 'audio_input', 'audio_output') and tokens > 0 and usd is null)
        ) over same_model and count(*) filter (item = 'all') over same_model = 0, false) as is_split_unlike
    from derived.billed_items
    where derived.is_usage(item)
    window same_model as (partition by org, day, provider, model_key)
),

by_model as (
    select
        org,
        day,
        provider as biller,
        model_key,
        snapshot,
        tier as billed_tier,
        is_long,
        min(rate) filter (item = 'input') as input_rate,
        min(rate) filter (item = 'cache_read') as cache_read_rate,
        min(rate) filter (item = 'cache_write_1h') as cache_write_1h_rate,
        coalesce(min(rate) filter (item = 'cache_write'), cache_write_1h_rate, input_rate) as cache_write_rate,
        min(rate) filter (item = 'output') as output_rate,
        min(rate) filter (item = 'audio_input') as audio_input_rate,
        min(rate) filter (item = 'audio_output') as audio_output_rate,
        count(*) filter (item = 'all' and usd is not null) > 0 as is_one_sum,
        -- The items whose list rates are at hand. Audio's are not.
        (sum(usd) filter (item not like 'audio%'))::double as plain_usd,
        coalesce(sum(tokens) filter (item = 'input'), 0)::double as total_input,
        coalesce(sum(tokens) filter (item = 'cache_read'), 0)::double as total_cache_read,
        coalesce(sum(tokens) filter (item like 'cache_write%'), 0)::double as total_cache_write,
        coalesce(sum(tokens) filter (item = 'output'), 0)::double as total_output,
        is_one_sum and count(tokens) filter (item = 'cache_read') = 0 as hides_cache_reads,
        is_one_sum and count(tokens) filter (item like 'cache_write%') = 0 as hides_cache_writes,
        bool_and(is_from_two_exports) as is_from_two_exports
    from items
    where not is_split_unlike
    group by org, day, provider, model_key, snapshot, tier, is_long
    having sum(tokens) > 0 and sum(usd) >= case when bool_or(is_rounded) then threshold.min_rounded_usd() else 0 end
),

traced as (
    select
        *,
        threshold.max_unlike_share() * sum(input_tokens) over same_amount as max_unlike_tokens,
        sum(input_tokens) over same_amount - sum(input_tokens) over same_price > max_unlike_tokens as has_other_prices,
        sum(cache_read_tokens) over same_amount > max_unlike_tokens as has_cache_reads,
        sum(cache_write_tokens) over same_amount > max_unlike_tokens as has_cache_writes
    from derived.traced_price_mix
    window
        same_amount as (partition by org, day, biller, model_key, snapshot, billed_tier, is_long),
        same_price as (partition by org, day, biller, model_key, snapshot, billed_tier, is_long, derived.bill_tier(biller, tier), list_input, list_output)
)

select
    org, day, biller, model_key, endpoint, model, tier, list_input, list_output,
    columns('_rate$'),
    plain_usd,
    1e6 * plain_usd / nullif(
        total_input * list_input + total_cache_read * list_cache_read + total_cache_write * list_cache_write + total_output * list_output,
        0
    ) as billed_to_list,
    case when is_one_sum and total_input > 0 then billed_to_list end as share_of_list,
    is_from_two_exports,
    coalesce(
        case biller
            when 'openrouter' then billed_to_list not between 1 / threshold.max_router_rate_ratio() and threshold.max_router_rate_ratio()
            else billed_to_list not between threshold.min_rate_ratio() and threshold.max_rate_ratio()
        end,
        greatest(input_rate, cache_read_rate, cache_write_rate, output_rate) > threshold.max_rate_usd(),
        false
    ) as is_implausible
from by_model
join traced using (org, day, biller, model_key, snapshot, billed_tier, is_long)
join (select org, provider as biller, day, is_partial from derived.billed_days) using (org, biller, day)
-- One sum that names no tier is of another tier only where the traces have all of its tokens.
where (
        derived.bill_tier(biller, tier) = billed_tier
        or is_one_sum and abs(input_tokens / nullif(total_input + total_cache_read + total_cache_write, 0) - 1) <= threshold.max_token_gap()
    )
    and not (has_other_prices or (hides_cache_reads and has_cache_reads) or (hides_cache_writes and has_cache_writes))
    -- Two exports of part of a day are seldom of the same part.
    and not (is_partial and is_from_two_exports);
