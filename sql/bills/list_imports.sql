-- Each import, with what it replaced when it came, and how much of it still stands.
with own as (
    select
        import_id,
        string_agg(distinct provider, ', ' order by provider) as provider,
        string_agg(distinct nullif(account, ''), ', ' order by nullif(account, '')) as account,
        list(distinct derived.date_of(day) order by derived.date_of(day)) as days,
        sum(usd)::double as usd,
        case when count(usd) > 0 then coalesce(sum(usd) filter (replaced_by is null), 0)::double end as standing_usd,
        sum(calls)::bigint as calls,
        (sum(tokens) filter (item not like '%output'))::bigint as input_tokens,
        (sum(tokens) filter (item like '%output'))::bigint as output_tokens
    from derived.imported_lines
    where org = $org
    group by import_id
),

replaced as (
    select replaced_by as import_id, count(distinct day) as replaced_days, sum(usd)::double as replaced_usd
    from derived.imported_lines
    where org = $org
    group by replaced_by
)

select
    import_id as id, file, layout, imported_at::timestamptz as imported_at, own.* exclude (import_id),
    coalesce(replaced_days, 0) as replaced_days,
    coalesce(replaced_usd, 0) as replaced_usd
from store.bill_imports
join own using (import_id)
left join replaced using (import_id)
where org = $org
order by import_id;
