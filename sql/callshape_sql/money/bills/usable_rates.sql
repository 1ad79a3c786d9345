-- The rates that calls are priced at. One that is far from the list price shows a wrong file, or, where dollars and tokens
-- come from two exports, that those are of different projects.
-- On a day without a bill, the seller's discount on its last billed day holds. Such a rate `is_expected`.
-- A premium does not: it is likelier to be one model's tier or region than the seller's terms.
--
-- Grain: one row for each day, tier, endpoint, model and list price
-- Key: org, day, endpoint, model, tier, list_input, list_output
-- Inputs: derived.billed_names, derived.compared_days, derived.possible_rates, derived.usage_lines
with thresholds as (
    select 0.005 as min_discount  -- less is a bill's rounding
),

billed as materialized (
    from derived.possible_rates
    where not is_implausible
        and (not is_from_two_exports or coalesce(billed_to_list between threshold.min_two_exports_ratio() and threshold.max_two_exports_ratio(), true))
),

-- A router's prices differ from the list by the call, which is no discount.
discounts as (
    select org, biller, day, (sum(plain_usd::decimal(28, 12)) / sum((plain_usd / billed_to_list)::decimal(28, 12)))::double as share_of_list
    from (select distinct org, biller, day, model_key, plain_usd, billed_to_list from billed where billed_to_list > 0 and biller <> 'openrouter')
    group by org, biller, day
    having sum(plain_usd) > 0
),

unbilled as (
    select distinct org, day, biller, endpoint, model, tier, list_input, list_output
    from derived.usage_lines
    join derived.billed_names using (org, endpoint, model)
    anti join (from derived.compared_days where has_dollars) using (org, biller, day)
    where cost_source = 'list'
)

select * exclude (biller, model_key, plain_usd, billed_to_list, is_from_two_exports, is_implausible), false as is_expected from billed
union all by name
select unbilled.* exclude (biller), round(share_of_list, 6) as share_of_list, true as is_expected
from unbilled
asof join discounts on discounts.org = unbilled.org and discounts.biller = unbilled.biller and discounts.day < unbilled.day
where 1 - share_of_list >= (select min_discount from thresholds);
