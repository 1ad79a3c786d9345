create or replace table model.prices as select * from given_prices;

create or replace table model.known_models as
select provider, model, model.family(model) as family, min(given_prices.entry) as price_entry
from seen
left join given_prices using (provider, model)
group by provider, model;

create or replace table model.price_data as select $version::varchar as version, $checked_on::date as checked_on;
