-- Models with calls that have no cost, and why.
select
    org,
    provider,
    model,
    if(price_entry is null, 'no price: add it under [[prices]]', 'a token count is unknown') as cause,
    count(*) as calls
from calls
where cost_usd is null
group by org, provider, model, cause
order by org, calls desc, model;
