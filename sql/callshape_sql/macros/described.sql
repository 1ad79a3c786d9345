-- The sets of names whose `description_id` is in `source`, with all that follows from names alone.
create macro derived.described(source) as table
select
    descriptions.*,
    derived.api(name) as api,
    derived.endpoint(provider, host, region) as endpoint,
    derived.family(coalesce(response_model, request_model)) as family,
    rank() over (order by service, service_version) as version_rank,
    role = 'chat' and derived.is_log(scope) and name <> 'chat on the side' as is_logged_call,
    coalesce(contains(lower(unread_counts), 'cache'), false) as has_unread_cache,
    coalesce(role = 'embedding' or contains(coalesce(request_model, response_model), 'embed'), false) as is_embedding,
    regexp_matches(scope || ' ' || scope_version, settings.running_totals) as gives_running_totals,
    regexp_matches(scope || ' ' || scope_version, settings.lifetime_sums) as gives_lifetime_sums,
    role is null and regexp_matches(lower(name), settings.http_request) as is_http_request,
    regexp_matches(lower(name), settings.call_marker) as is_call_marker,
    role is not distinct from 'judge' or regexp_matches(lower(concat_ws(' ', name, case when role in ('agent', 'chat') then agent end)), settings.judging)
        as is_judging,
    -- 'chat gpt-4o' is the same work after a change of model.
    derived.masked(coalesce(replace(name, ' ' || request_model, ''), name)) as root_name,
    -- Whose the calls beneath it are.
    case when role in ('agent', 'tool') or is_judging then derived.masked(
        case when contains(name, coalesce(tool, agent)) is false then name || ' ' || coalesce(tool, agent) else name end
    ) end as owner
from store.descriptions
semi join query_table(source) using (description_id)
cross join derived.settings;
