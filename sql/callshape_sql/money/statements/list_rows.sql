-- The statements of $month and of the month before, split by kind and by the keys in $by.
-- The month before is given as it is known by $month: with later adjustments for it, and without those that it carried for others.
select
    is_asked_for,
    is_billed,
    list_transform($by::varchar[], lambda key: coalesce(
        case key
            when 'model' then derived.family(model)
            when 'workload' then workload
            when 'provider' then provider
            when 'environment' then environment
            else dimensions ->> ('/' || key)
        end,
        '(unallocated)'
    )) as keys,
    kind,
    sum(usd) as usd
from derived.statement_lines, (values (true), (false)) as sides(is_asked_for)
where org = $org and case when is_asked_for then month = $month else for_month = ($month - interval 1 month)::date and month <= $month end
group by is_asked_for, is_billed, keys, kind
having sum(usd) <> 0
order by keys, list_position(['traced', 'untraced', 'overcounted', 'fee', 'credit', 'adjustment'], kind);
