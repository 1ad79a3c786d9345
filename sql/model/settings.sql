-- The config, as tables to join.
create or replace table model.rules as select * from given_rules;
create or replace table model.words as select * from given_words;
create or replace table model.settings as
select $floor::integer as floor, $environments::varchar as environments, $omit_zero_cache::varchar[] as omit_zero_cache;
