-- The days on which a bill can be set beside the traces. One that is not split by model is compared as a whole.
--
-- Grain: one row for each provider and billed day
-- Key: org, biller, day
-- Inputs: derived.billed_days, derived.billed_items
select
    org, provider as biller, day, is_partial, has_dollars,
    coalesce(bool_or(model is null and derived.is_usage(item)), false) as is_ungrouped
from derived.billed_days
left join derived.billed_items using (org, provider, day)
group by all;
