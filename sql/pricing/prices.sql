-- List prices and those of the config, in dollars per million tokens. A model without a row is unpriced.
--
-- Grain: one row for each model, range of dates, part of the day and tier of input size
-- Key: provider, model, from_ns, from_time_ns, above_tokens
-- Inputs: found_prices
select * from found_prices;
