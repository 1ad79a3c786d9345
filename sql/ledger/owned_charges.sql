-- Each charge on a bill, with the dimensions that the first matching owner gives it.
-- `name` is that of the traced items that it is compared with; null for what no span can show, such as seats.
--
-- Grain: one row for each day, provider, account, project, kind and model
-- Key: org, day, biller, account, project, kind, model
-- Inputs: derived.attributed_lines, derived.compared_days, derived.owners
with charges as (
    select org, day, provider as biller, account, project, kind, model, model_key, sum(usd) as usd
    from derived.attributed_lines
    where usd is not null
    group by all
),

owned as (
    select charge.*, arg_min(owners.dimensions, entry) as dimensions
    from (select distinct org, biller, account, project, model from charges) as charge
    left join derived.owners
        on owners.org = charge.org
        and coalesce(regexp_full_match(coalesce(charge.project, ''), owners.project), true)
        and coalesce(regexp_full_match(charge.account, owners.account), true)
        and coalesce(regexp_full_match(biller, owners.provider), true)
        and coalesce(
            regexp_full_match(coalesce(charge.model, ''), owners.model) or regexp_full_match(derived.family(coalesce(charge.model, '')), owners.model),
            true
        )
    group by all
)

select charges.*, dimensions, case
    when kind = 'credit' or (kind = 'fee' and (has_dollars is not true or not contains(lower(charges.model), 'search'))) then null
    when is_ungrouped then '(all models)'
    when kind = 'fee' then '(fees)'
    else model_key
end as name
from charges
left join derived.compared_days using (org, biller, day)
join owned
    on (owned.org, owned.biller, owned.account) = (charges.org, charges.biller, charges.account)
    and owned.project is not distinct from charges.project
    and owned.model is not distinct from charges.model;
