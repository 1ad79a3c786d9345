-- Adds `effective_usd` to calls that have a list price, or to sums of like calls: what they cost, once bills are known.
-- `listed` has the columns of pricing/listed_calls.sql, and `rates` those of pricing/billed_rates.sql.
-- A stated charge and a refusal stand as they are. Where only a bill gives a price, `list_usd` takes that too.
-- A subscription's calls cost nothing, and keep their `list_usd`.
create macro derived.at_billed_rates(listed, rates) as table
select
    * exclude (rated_usd, is_subscription, is_expected) replace (
        coalesce(list_usd, rated_usd) as list_usd,
        case when is_subscription then 'subscription' when rated_usd is null then cost_source when is_expected then 'expected rate' else 'billed rate' end as cost_source
    ),
    case when is_subscription then 0 else coalesce(rated_usd, list_usd) end as effective_usd
from (
    select
        item.*,
        subscription.name is not null as is_subscription,
        rate.is_expected,
        case
            when rate.day is null or is_subscription or item.cost_source in ('billed', 'refused') then null
            when is_expected and item.cost_source is distinct from 'list' then null
            when rate.share_of_list is not null then tool_fee_usd + (token_usd - tool_fee_usd) * rate.share_of_list
            else tool_fee_usd
                + derived.priced(input_tokens - cache_read_tokens - cache_write_tokens, rate.input_rate)
                + derived.priced(cache_read_tokens, rate.cache_read_rate)
                + derived.priced(cache_write_tokens, rate.cache_write_rate)
                + case when kind = 'embedding' then 0 else derived.priced(output_tokens, rate.output_rate) end
                + (
                    coalesce(cache_write_1h_tokens * (rate.cache_write_1h_rate - rate.cache_write_rate), 0)
                    + coalesce(audio_input_tokens * (rate.audio_input_rate - rate.input_rate), 0)
                    + coalesce(audio_output_tokens * (rate.audio_output_rate - rate.output_rate), 0)
                ) / 1e6
        end::decimal(28, 12) as rated_usd
    from query_table(listed) as item
    left join (select name from derived.rules where billing = 'subscription') as subscription on subscription.name = item.workload
    left join query_table(rates) as rate
        on rate.org = item.org
        and rate.day = item.day
        and rate.endpoint = item.endpoint
        and rate.model = item.model
        and rate.tier = item.tier
        and rate.list_input is not distinct from item.list_input
        and rate.list_output is not distinct from item.list_output
) as rated;

-- Whether a `cost_source` rests on what a provider charged, and not only on a price list.
create macro derived.is_confirmed(cost_source) as cost_source in ('billed', 'billed rate');
