-- Takes ids and the values of dimensions out of an org's outlooks: those that are no longer current, or all of them if $is_erasing.
-- The former lose their bulk too.
update store.outlooks as outlook
set is_whole = is_current, document = json_merge_patch(
    document,
    json_object('changes', list_transform(
        list_filter((document -> 'changes')::json[], lambda change: is_current or (change ->> 'is_standing')::boolean
            or coalesce(change ->> 'until', change ->> 'since')::date >= (document ->> '$.summary.as_of')::date - window_days),
        lambda change: json_merge_patch(change, '{"trace_id": null, "common": null}')
    )),
    json_object('inputs', null, 'summary', json_object(
        'budgets', list_filter((document -> '$.summary.budgets')::json[], lambda budget: (budget ->> 'key') is null), 'last_month_budgets', []
    )),
    case when is_current then '{}' else '{"projection": null, "savings": null}' end
)
from (select version, version = max(version) over (partition by window_days) as is_current from store.outlooks where org = $org) as own
where org = $org and outlook.version = own.version and is_whole and ($is_erasing or not is_current);
