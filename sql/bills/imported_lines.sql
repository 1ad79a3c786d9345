-- Every imported line, with its model as [models] names it, and the first later import that replaces it, if one does.
-- Only the same provider's and account's lines of the same export and time can. Of those:
--   a provider's export replaces an earlier one, and a plain CSV's usage of the models that it has;
--   a plain CSV replaces the same kind of charge for the models and projects that it names.
--
-- Grain: one row for each stored line
-- Key: none
-- Inputs: derived.model_aliases, store.bill_lines
with names as (
    select distinct model, descriptions from store.bill_lines
),

aliased as (
    select model, descriptions, arg_min(real_model, entry) as real_model
    from (select *, lower(unnest(list_append(descriptions, model))) as name from names)
    join derived.model_aliases on regexp_full_match(name, regex)
    group by model, descriptions
),

keyed as (
    select names.*, coalesce(real_model, names.model) as real_name, derived.bill_key(real_name) as model_key
    from names
    left join aliased on aliased.model is not distinct from names.model and aliased.descriptions is not distinct from names.descriptions
),

lines as materialized (
    select
        line.* exclude (descriptions) replace (derived.provider_name(provider) as provider, real_name as model),
        line.rowid as line_id,
        model_key,
        store.day_of(start_ns) as day,
        case when derived.is_usage(item) then 'usage' else item end as kind
    from store.bill_lines as line
    join keyed on keyed.model is not distinct from line.model and keyed.descriptions is not distinct from line.descriptions
),

by_whole_exports as (
    select line_id, newer.import_id
    from (from lines where not is_plain) as older
    join (select distinct org, provider, account, export, day, start_ns, end_ns, import_id from lines where not is_plain) as newer
        using (org, provider, account, export, day)
    where newer.import_id > older.import_id and newer.start_ns < older.end_ns and newer.end_ns > older.start_ns
),

charges as (
    select distinct org, provider, account, export, day, kind, model_key, project, is_plain, import_id from lines
),

by_name as (
    select line_id, newer.import_id
    from lines as older
    join charges as newer using (org, provider, account, export, day, kind, model_key)
    where newer.import_id > older.import_id
        and (not newer.is_plain or coalesce(newer.project = older.project, true))
        and (newer.is_plain or older.is_plain)
),

-- Usage that is not split by model is of every model.
by_unsplit_usage as (
    select line_id, newer.import_id
    from (from lines where is_plain and kind = 'usage') as older
    join (from charges where model_key is null) as newer using (org, provider, account, export, day, kind)
    where newer.import_id > older.import_id and (not newer.is_plain or older.model_key is null)
),

replaced as (
    select line_id, min(import_id) as replaced_by
    from (from by_whole_exports union all from by_name union all from by_unsplit_usage)
    group by line_id
)

select * exclude (line_id) from lines left join replaced using (line_id);
