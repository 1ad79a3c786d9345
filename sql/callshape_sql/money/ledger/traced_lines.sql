-- The ledger's traced dollars: usage at billed rates, weighted for sampling. Sums are of what is known.
-- `confirmed_usd` is the part of `effective_usd` that spans state or bills bear out, and `expected_usd` the part at a held discount.
-- `unpriced_uncached_usd` is what the
-- unpriced calls that lack only cache counts would cost if nothing was cached.
-- `biller` is the provider of the imported bill that should have the line, and `provider` the name to show.
--
-- Grain: one row for each row of derived.usage_lines
-- Key: none
-- Inputs: derived.billed_names, derived.known_models, derived.left_out_tiers, derived.usable_rates, derived.usage_lines
with priced as (
    select
        org, day, hour_ns, first_ns, last_ns, workload, environment, service_version, dimensions, endpoint, model, tier,
        cost_source is not distinct from 'subscription' as is_subscription,
        weight * coalesce(columns(['calls', 'incomplete_calls', 'input_tokens', 'cache_read_tokens', 'cache_write_tokens', 'output_tokens']), 0),
        case when effective_usd is null then weight * calls else 0 end as unpriced_calls,
        derived.weighted(coalesce(list_usd, 0), weight) as list_usd,
        derived.weighted(coalesce(effective_usd, 0), weight) as effective_usd,
        derived.weighted(case when derived.is_confirmed(cost_source) then effective_usd else 0 end, weight) as confirmed_usd,
        derived.weighted(case when cost_source = 'expected rate' then effective_usd else 0 end, weight) as expected_usd,
        derived.weighted(case when effective_usd is null then 0 else tool_fee_usd end, weight) as tool_fee_usd,
        derived.weighted(case when effective_usd is null then coalesce(uncached_usd, 0) else 0 end, weight) as unpriced_uncached_usd
    from derived.at_billed_rates('derived.usage_lines', 'derived.usable_rates')
)

select
    line.* exclude (endpoint),
    coalesce(nullif(billed_names.biller, 'other'), seller, derived.provider_name(split_part(endpoint, '|', 1)), billed_names.biller) as provider,
    case when not is_subscription and left_out_tiers.tier is null then billed_names.biller end as biller,
    model_key
from priced as line
left join derived.known_models using (endpoint, model)
left join derived.billed_names using (org, endpoint, model)
left join derived.left_out_tiers using (org, day, biller, tier);
