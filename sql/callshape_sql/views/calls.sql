-- A public view: its columns may be added to, and never changed.
--
-- Grain: one row for each request to a model provider, however many spans report it
-- Key: org, trace_id, span_id
-- Inputs: derived.known_models, derived.priced_calls
select
    org,
    derived.hex(trace_id) as trace_id,
    derived.span_hex(span_id) as span_id,
    derived.hex(unit_id) as unit_id,
    workload,
    derived.moment(start_ns) as started_at,
    derived.moment(end_ns) as ended_at,
    kind,
    provider,
    model,
    errored,
    input_tokens,
    cache_read_tokens,
    cache_write_tokens,
    output_tokens,
    effective_usd::double as cost_usd,
    cost_source,
    price_entry,
    emitter_usd as emitter_cost_usd,
    read_saving_usd - write_premium_usd as cache_saving_usd,
    is_aggregate,
    span_count,
    nullif(tier, '') as tier,
    unpriced_charge,
    is_contradicted,
    coalesce(weight, 1) as weight,
    environment,
    left_out,
    derived.dimension_map(dimensions, service_version) as dimensions,
    coalesce(seller, derived.provider_name(provider)) as seller
from derived.priced_calls
left join (select endpoint, model, seller from derived.known_models) using (endpoint, model);

comment on view calls is 'One row for each request to a model provider, however many spans report it. Null is unknown.';
comment on column calls.org is 'Whose it is.';
comment on column calls.trace_id is 'Its trace.';
comment on column calls.span_id is 'The span that reported it most fully.';
comment on column calls.unit_id is 'Its unit.';
comment on column calls.workload is 'Its workload.';
comment on column calls.started_at is 'The start of its innermost span.';
comment on column calls.ended_at is 'The end of that span.';
comment on column calls.kind is 'chat or embedding.';
comment on column calls.provider is 'As the emitter names it.';
comment on column calls.model is 'The model that answered, else the one asked for; or what [models] says that it is.';
comment on column calls.errored is 'It ended in an error.';
comment on column calls.input_tokens is 'Includes cache reads and writes.';
comment on column calls.cache_read_tokens is 'Input read from the prompt cache.';
comment on column calls.cache_write_tokens is 'Input written to the prompt cache.';
comment on column calls.output_tokens is 'Includes reasoning.';
comment on column calls.cost_usd is 'Null if unpriced; 0 if refused, or paid for by a subscription.';
comment on column calls.cost_source is 'billed, billed rate, expected rate, list, emitter, refused or subscription.';
comment on column calls.price_entry is 'The price that its model matched.';
comment on column calls.emitter_cost_usd is 'What its emitter says it cost.';
comment on column calls.cache_saving_usd is 'Saved by cache reads, less the premium on writes, at list prices.';
comment on column calls.is_aggregate is 'It is an agent''s sum, standing in for calls that have no spans.';
comment on column calls.span_count is 'Spans that were merged into it.';
comment on column calls.tier is 'Its service tier, such as flex or batch; null for the standard one.';
comment on column calls.unpriced_charge is 'A charge that it shows and that has no price, so that cost_usd is incomplete.';
comment on column calls.is_contradicted is 'Its total or its emitter''s cost contradicts its counts, which are therefore unknown.';
comment on column calls.weight is 'How many calls it stands for, under sampling. Spend is the sum of cost_usd * weight.';
comment on column calls.environment is 'Its trace''s deployment environment.';
comment on column calls.left_out is 'Why no table counts its unit; null if tables do. It is spend either way.';
comment on column calls.dimensions is 'The config''s dimensions by name, and service.version.';
comment on column calls.seller is 'Who sold it, under the name that `spend` and the bills use.';
