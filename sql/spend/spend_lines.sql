-- All spend: that of the stored calls, and the daily totals of those that retention deleted.
--
-- Grain: one row for each row of its two inputs
-- Key: none
-- Inputs: derived.known_models, derived.live_spend, store.expired_spend
with lines as (
    select * exclude (trace_id) from derived.live_spend
    union all by name
    select * from store.expired_spend
)

select lines.*, coalesce(known_models.seller, nullif(provider, '')) as seller
from lines
left join derived.known_models using (provider, model);
