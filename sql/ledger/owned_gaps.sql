-- What a bill has beyond the traces of a day and model, or less, shared among its owners.
-- An excess goes to those who were billed more than their own traces explain, in proportion; a shortfall to those who were
-- billed less. A traced line is an owner's if it has all the dimensions that the owner sets. Null stands for all others.
--
-- Grain: one row for each billed day, provider, model and owner that has a share
-- Key: org, day, biller, name, dimensions
-- Inputs: derived.owned_charges, derived.traced_items
with billed as (
    select org, day, biller, name, dimensions, max(model) as model, sum(usd) as usd
    from derived.owned_charges
    where name is not null
    group by org, day, biller, name, dimensions
),

traced as materialized (
    select org, day, biller, name, dimensions, max(model) as model, sum(usd) as usd
    from derived.traced_items
    where has_dollars
    group by org, day, biller, name, dimensions
),

owners_of_lines as (
    select line.dimensions, min(owner.dimensions) as owner
    from (select distinct dimensions from traced) as line
    join (select distinct dimensions from billed) as owner on json_contains(line.dimensions, owner.dimensions)
    group by line.dimensions
),

excesses as (
    select org, day, biller, name, owner, max(model) as model, sum(usd) as excess
    from (
        select org, day, biller, name, dimensions as owner, model, usd from billed
        union all
        select org, day, biller, name, owner, model, -usd from traced left join owners_of_lines using (dimensions)
    )
    group by org, day, biller, name, owner
),

sharers as (
    select *, sum(excess) over (partition by org, day, biller, name) as gap from excesses qualify sign(excess) = sign(gap) and gap <> 0
),

-- Shares are steps of a running sum, so that they add up to the gap exactly.
running as (
    select *, case
        when row_number() over in_order = count(*) over same_gap then gap
        else (gap::double * (sum(excess) over in_order)::double / (sum(excess) over same_gap)::double)::decimal(28, 12)
    end as usd_so_far
    from sharers
    window same_gap as (partition by org, day, biller, name), in_order as (partition by org, day, biller, name order by owner)
)

select
    org, day, biller, name, model,
    owner as dimensions,
    (usd_so_far - lag(usd_so_far, 1, 0) over (partition by org, day, biller, name order by owner))::decimal(28, 12) as usd
from running;
