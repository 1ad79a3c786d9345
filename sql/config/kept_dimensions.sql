-- The dimensions whose values outlive retention: of one org, or of all where that is null.
--
-- Grain: one row for each org and dimension
-- Key: org, dimension
-- Inputs: config_kept
select distinct org, dimension from config_kept;
