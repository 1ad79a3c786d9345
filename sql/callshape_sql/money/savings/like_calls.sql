-- Sums of calls that are so alike that their mean, priced once, gives their cost at any prices. Savings alter and price these.
-- A unit is counted with its last call. It starts empty: savings/add_like_calls.sql fills it, and describes the columns.
--
-- Grain: one row for each such set of calls, of the units that start on one day; several, if a day is read in slices
-- Key: none
-- Inputs: none
select
    null::varchar as org, null::varchar as workload, null::varchar as main_family, null::varchar as kind,
    null::varchar as endpoint, null::varchar as model, null::varchar as tier, null::varchar as price_group,
    null::varchar as outcome,
    null::uuid as costly_unit_id,
    null::integer as day, null::integer as turn, null::integer as half,
    null::boolean as is_from_status, null::boolean as is_listed, null::boolean as is_cacheable, null::boolean as is_aggregate,
    null::double as weight, null::double as calls, null::double as units, null::double as unit_usd,
    null::double as unit_usd_squares, null::double as list_usd, null::double as input_tokens, null::double as cache_read_tokens,
    null::double as cache_write_tokens, null::double as cache_write_1h_tokens, null::double as output_tokens,
    null::double as audio_input_tokens, null::double as audio_output_tokens, null::double as image_output_tokens,
    null::double as image_input_tokens, null::double as audio_cached_tokens,
    null::double as reasoning_tokens, null::double as web_searches, null::double as missed_tokens, null::double as expired_tokens,
    null::double as long_lived_tokens
where false;
