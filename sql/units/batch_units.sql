-- The changed units that are being summed up now. pipeline/transform/build.py gives them a batch at a time.
--
-- Grain: one row for each unit of the batch
-- Key: org, unit_id
-- Inputs: planned_units
select org, unit_id::uuid as unit_id from planned_units;
