-- What the config or the spans name that we could not match.
with own_pieces as (
    from model.pieces where org = $org
)

select 'rule' as kind, null::varchar as workload, name, 0 as number
from model.rules
where rule not in (select distinct rule from model.pieces where rule is not null)
union all
select 'pattern', null, pattern, count(distinct trace_id)
from own_pieces
where lower(pattern) not in (select word from model.words where field = 'pattern')
group by pattern
union all
select 'outcome', null, outcome, count(distinct trace_id)
from own_pieces
where lower(outcome) not in (select word from model.words where field = 'outcome')
group by outcome
union all
select 'reading', null, wanted, count(*)
from own_pieces
join (select *, unnest($extras::varchar[]) as wanted from store.readings) using (reading_id)
where piece_id = 0 and not list_contains(extras, wanted)
group by wanted
union all
select 'unread', workload, min(unread_name), sum(unread_count)::bigint
from (from own_pieces where unread_count > 0)
join model.assignments using (org, trace_id, piece_id)
group by workload
union all
select 'unpriced', null, call.model, count(*)
from model.merged_calls as call
join model.known_models on known_models.provider = coalesce(call.provider, '') and known_models.model = call.model
where org = $org and price_entry is null and billed_usd is null and not is_refused
group by call.model
order by kind, number desc, name;
