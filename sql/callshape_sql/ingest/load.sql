-- Stores the spans in `decoded`, once per (org, trace, span), and returns how many were new.
-- Of two deliveries that differ, the fuller one stands, so that their order does not matter.
create or replace temp macro fullness(input, output, cache_read, end_ns, errored) as (
    (input is not null)::int + (output is not null)::int + (cache_read is not null)::int,
    end_ns,
    errored,
    coalesce(input, 0) + coalesce(output, 0)
);

create or replace temp macro attribute_names(pairs) as list_transform(pairs, lambda pair: regexp_extract(pair, '^[^=#]*.'));

create or replace temp table arrivals as
select position, trace_id::uuid as trace_id, span_id, file_pattern::varchar as file_pattern from decoded;

-- Few spans come twice, so only those whose span id does are compared.
create or replace temp table namesakes as
select rowid as row_id, span_id from store.spans where span_id in (select span_id from arrivals)
union all
select null, span_id from arrivals group by span_id having count(*) > 1;

create or replace temp table contested as
with ranked as (
    select position, trace_id::uuid as trace_id, span_id, fullness(input_tokens, output_tokens, cache_read_tokens, end_ns, errored) as fullness
    from decoded
    join store.descriptions using (description_id)
    where span_id in (select span_id from namesakes)
)

select *, row_number() over (partition by trace_id, span_id order by fullness desc) > 1 as is_repeat from ranked;

create or replace temp table already_stored as
select
    contested.position,
    stored.rowid as row_id,
    stored.arrived_at,
    stored.attributes as stored_attributes,
    ($is_current and stored.extraction_id <> $extraction_id)
        or contested.fullness > fullness(input_tokens, output_tokens, cache_read_tokens, end_ns, errored) as is_replaced
from store.spans as stored
join contested using (trace_id, span_id)
join store.descriptions using (description_id)
where org = $org and stored.rowid in (select row_id from namesakes) and not is_repeat;

create or replace temp table not_to_store as
select position from contested where is_repeat union all select position from already_stored where not is_replaced;

delete from store.spans where rowid in (select row_id from already_stored where is_replaced);

insert into store.spans by name
select
    trace_id::uuid as trace_id, span_id, parent_id, description_id, start_ns, end_ns, weight, process, conversation, session,
    input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, reasoning_tokens, total_tokens,
    store.id_hash(response_id) as response_id,
    -- A span that is read again keeps the attributes that only an earlier config asked for.
    case when stored_attributes is null then attributes::varchar[] else list_concat(attributes::varchar[], list_filter(
        stored_attributes, lambda pair: not list_contains(coalesce(attribute_names(attributes::varchar[]), []), attribute_names([pair])[1])
    )) end as attributes,
    case when has_rare then [struct_pack(
        billed_usd, emitter_usd, retries, cache_write_1h_tokens, audio_input_tokens, audio_output_tokens, image_output_tokens, web_searches,
        image_input_tokens, audio_cached_tokens,
        previous_response_id := store.id_hash(previous_response_id),
        links := list_transform(
            regexp_extract_all(links::varchar, '.{48}'), lambda ids: (store.trace_hash(ids[:32]), ('0x' || ids[33:])::ubigint)
        )
    )] end as rare,
    $org as org,
    $extraction_id as extraction_id,
    coalesce(already_stored.arrived_at, now()::timestamp) as arrived_at
from decoded
anti join not_to_store using (position)
left join already_stored using (position);

-- While nothing is derived, nothing needs marking: the first build takes every trace.
insert into store.stale_traces
select distinct $org, trace_id from arrivals anti join not_to_store using (position) where $has_derived;

create or replace temp table with_file_pattern as
select trace_id, max(file_pattern) as pattern from arrivals where file_pattern is not null group by trace_id;

insert into store.stale_traces
select $org, trace_id from (
    select trace_id, pattern from with_file_pattern
    except
    select trace_id, pattern from store.file_patterns where org = $org
);

delete from store.file_patterns where org = $org and trace_id in (select trace_id from with_file_pattern);

insert into store.file_patterns select $org, trace_id, pattern from with_file_pattern where pattern <> 'none';

select (select count(*) from arrivals) - (select count(*) from contested where is_repeat) - (select count(*) from already_stored);
