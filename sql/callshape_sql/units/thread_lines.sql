-- The batch's lines, and whether each is of its unit's main thread.
--
-- Grain: one row for each row of derived.unit_models in the batch
-- Key: none
-- Inputs: derived.batch_units, derived.main_threads, derived.unit_models
select
    line.*,
    kind = 'chat' as is_chat,
    is_chat and derived.is_main_thread(line.detours, line.depth, line.family, main) as is_main
from derived.unit_models as line
semi join derived.batch_units using (org, unit_id)
left join derived.main_threads as main using (org, unit_id);
