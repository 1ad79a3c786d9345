-- The single settings that SQL needs.
--
-- Grain: one row
-- Key: none
-- Inputs: config_settings
select floor, input_size_steps, environments, omit_zero_cache, label_methods from config_settings;
