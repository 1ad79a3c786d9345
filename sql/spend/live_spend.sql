-- What the stored calls used and cost, weighted for sampling. Sums are of what is known.
-- `uncached_usd` is what the unpriced calls that lack only cache counts would cost if nothing was cached.
--
-- Grain: as units/unit_models.sql
-- Key: none
-- Inputs: derived.assigned_parts, derived.unit_models
with weighted as (
    select line.*, part.environment, part.service_version, coalesce(part.weight, 1) as weight
    from derived.unit_models as line
    join derived.assigned_parts as part using (org, trace_id, part_id)
    where calls > 0
)

select
    org,
    trace_id,
    day,
    (first_order >> 64)::bigint as first_ns,
    (last_order >> 64)::bigint as last_ns,
    workload,
    environment,
    service_version,
    dimensions,
    provider,
    model,
    weight * columns(['calls', 'input_tokens', 'cache_read_tokens', 'cache_write_tokens', 'output_tokens', 'incomplete_calls']),
    weight * calls_without_cost as unpriced_calls,
    (weight * spent_usd)::decimal(38, 12) as usd,
    (weight * columns(['billed_usd', 'fee_usd']))::decimal(38, 12),
    (weight * (priced_usd - spent_usd))::decimal(38, 12) as uncached_usd
from weighted;
