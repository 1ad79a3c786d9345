-- Bills' lines, each under the provider that charged it, and none twice.
-- A plain CSV that names no provider is stored under 'other'. Where bills and traces show one provider for a model, and that
-- provider has a bill too, the line is that provider's. On a day that both cover, the bill that names the provider stands.
--
-- Grain: one row for each imported line that counts
-- Key: none
-- Inputs: derived.imported_lines, derived.known_models
with lines as (
    select * exclude (replaced_by) from derived.imported_lines where replaced_by is null
),

named as (
    select * from lines where provider <> 'other'
),

possible_sellers as (
    select org, model_key, provider as seller, true as has_bill from named
    union
    select org, derived.bill_key(model), seller, list_contains(billers, seller)
    from derived.known_models
    cross join (select org, list(distinct provider) as billers from named group by org)
    where seller is not null
),

only_sellers as (
    select org, model_key, min(seller) as seller
    from possible_sellers
    group by org, model_key
    having count(distinct seller) = 1 and bool_or(has_bill)
),

unnamed as (
    select lines.* replace (coalesce(seller, provider) as provider)
    from lines
    left join only_sellers using (org, model_key)
    where provider = 'other'
)

select * from named
union all by name
select * from unnamed anti join (from named where export = 'cost') using (org, provider, day, kind);
