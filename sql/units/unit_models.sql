-- What each unit's calls add up to on each model. Sums are of what is known, and the `calls_without` columns count the rest.
-- `above_tokens` is the size step of the calls' input, which lets `estimate` price them in any model's tiers.
-- A refused call belongs to the model that was asked for.
--
-- Grain: one row for each part of a unit, day, set of dimensions, kind of call, provider, model and size step
-- Key: org, trace_id, part_id, day, dimensions, kind, provider, model, above_tokens
-- Inputs: derived.known_models, derived.priced_calls, derived.settings
with thresholds as (
    select 0.05 as disputed_gap  -- between the emitter's cost and ours, as a share of ours
),

prepared as (
    select
        priced_calls.* replace (coalesce(provider, '') as provider, store.day_of(start_ns) as day),
        not is_refused as is_answered,
        (start_ns::hugeint << 64) + span_id as call_order,
        case
            when is_aggregate or coalesce(input_tokens, 0) <= settings.input_size_steps[1] then 0
            else list_max(list_filter(settings.input_size_steps, lambda step: step < input_tokens))
        end::integer as above_tokens,
        cost_usd is null and uncached_usd is not null as lacks_only_cache,
        cost_usd is null and uncached_usd is null as is_unpriced
    from derived.priced_calls, derived.settings
),

summed as (
    select
        org,
        trace_id,
        part_id,
        day,
        dimensions,
        any_value(unit_id) as unit_id,
        any_value(workload) as workload,
        kind,
        provider,
        model,
        above_tokens,
        count(*) filter (is_answered)::integer as calls,
        count(*) filter (is_refused)::integer as refused_calls,
        count(*) filter (errored)::integer as errored_calls,
        bool_or(is_aggregate) as has_aggregate,
        bool_or(assumes_cache) as assumes_cache,
        min(call_order) filter (is_answered) as first_order,
        max(call_order) filter (is_answered) as last_order,
        arg_min_null(input_tokens, call_order) filter (is_answered)::integer as first_input,
        arg_max_null(input_tokens, call_order) filter (is_answered)::integer as last_input,
        max(input_tokens)::integer as max_input,
        coalesce(sum(columns(['input_tokens', 'output_tokens', 'cache_read_tokens', 'cache_write_tokens'])), 0)::bigint,
        count(*) filter (is_answered and input_tokens is null)::integer as calls_without_input,
        count(*) filter (is_answered and output_tokens is null)::integer as calls_without_output,
        count(*) filter (is_answered and cache_read_tokens is null)::integer as calls_without_cache,
        count(*) filter (cost_usd is null)::integer as calls_without_cost,
        coalesce(sum(input_tokens) filter (cache_read_tokens is null), 0)::bigint as input_without_cache,
        count(*) filter (is_unpriced)::integer as unpriced_calls,
        coalesce(sum(input_tokens) filter (is_unpriced), 0)::bigint as unpriced_input,
        -- Calls that lack only their cache counts are in this at the uncached rate.
        coalesce(sum(coalesce(cost_usd, uncached_usd::decimal(28, 12))), 0)::decimal(28, 12) as priced_usd,
        coalesce(sum(most_saving_usd::decimal(28, 12)) filter (lacks_only_cache), 0)::decimal(28, 12) as most_saving_usd,
        coalesce(sum(most_premium_usd::decimal(28, 12)) filter (lacks_only_cache), 0)::decimal(28, 12) as most_premium_usd,
        coalesce(sum(cost_usd), 0)::decimal(28, 12) as spent_usd,
        coalesce(sum(cost_usd) filter (cost_source in ('billed', 'billed rate')), 0)::decimal(28, 12) as billed_usd,
        coalesce(sum((before_bill_usd - cost_usd::double)::decimal(28, 12)) filter (cost_source = 'billed rate'), 0)::decimal(28, 12)
            as discount_usd,
        coalesce(sum(fee_usd::decimal(28, 12)) filter (fee_usd > 0 and cost_usd is not null), 0)::decimal(28, 12) as fee_usd,
        count(unpriced_charge)::integer as incomplete_calls,
        count(*) filter (abs(emitter_usd - list_usd) > disputed_gap * list_usd)::integer as disputed_calls,
        count(*) filter (is_contradicted)::integer as contradicted_calls,
        min(unpriced_charge) as unpriced_charge,
        count(*) filter (dropped_attributes)::integer as clipped_calls
    from prepared, thresholds
    group by org, trace_id, part_id, day, dimensions, kind, provider, model, above_tokens
)

select summed.*, known_models.family, known_models.price_entry
from summed
left join derived.known_models using (provider, model);
