-- Format 4.

-- A version's document is kept compressed: DuckDB unpacks up to 2,048 values of a column to read one, and a year of
-- documents is hundreds of megabytes. What lists of versions show stands beside it. See Table in callshape_schemas/table.py.
-- The two functions are those of store/migrations.py.
create or replace table store.versions as
with parsed as materialized (
    select * replace (deflated(document) as document), without_workloads(document)::json as head from store.versions
)

select
    * exclude (head),
    (head ->> 'floor')::integer as floor,
    list_sum((head ->> '$.patterns[*].traces')::bigint[])::bigint as units,
    len(list_filter(head ->> '$.patterns[*].basis', lambda basis: basis = 'measured')) as measured_rows,
    len(list_filter(head ->> '$.patterns[*].basis', lambda basis: basis = 'calibrated')) as calibrated_rows,
    false as is_look_back,
    head ->> 'config_hash' as config_hash,
    head ->> 'price_version' as price_version,
    null::varchar as program_hash,
    null::varchar as rates_hash,
    null::timestamp as labelled_at
from parsed;

-- What the feed has for a figure, and the error that is left in its row. Earlier versions recorded neither.
alter table store.figures add column sent double;
alter table store.figures add column sent_basis varchar;
alter table store.figures add column feed_error double;

-- An import states days. The lines of a day are stored once, under a digest of what they say, however many imports repeat them.
-- `period_ns` is the start of the billing period that a line came in, where its export says.
alter table store.bill_lines add column period_ns bigint;
alter table store.bill_lines add column is_correction boolean default false;

create macro store.line_text(line) as json_array(
    line.provider, line.export, line.account, line.period_ns, line.is_correction, line.project, line.start_ns, line.end_ns, line.model,
    line.descriptions, line.tier, line.is_long, line.item, line.tokens, line.calls, line.usd::varchar, line.is_rounded, line.is_plain
)::varchar;

-- Of a group's texts, in any order.
create macro store.digest(text) as md5(sum((md5_number(text) >> 64)::ubigint)::varchar)::uuid;

-- Format 2 kept no account, and did not tell a sheet's fees from its usage. A null account says that both are unknown.
update store.bill_lines set account = null
where (org, import_id) in (select org, import_id from store.bill_imports where file = '(all before format 3)');

create table store.imported_days as
select
    org, import_id, store.day_of(start_ns) as day,
    store.digest(store.line_text(line) || is_partial) as digest
from store.bill_lines as line
group by org, import_id, day;

-- `origin` is the file, where its whole path is known, and `projects` those that it names. `digest` is of all that it says.
create or replace table store.bill_imports as
select imports.*, case when starts_with(file, '/') then file else 'import ' || import_id end as origin,
    layout = 'a plain bill' as is_plain, coalesce(projects, []) as projects, digest
from store.bill_imports as imports
left join (
    select
        org, import_id,
        list(distinct project) filter (project is not null) as projects,
        store.digest(store.line_text(line)) as digest
    from store.bill_lines as line
    group by org, import_id
) using (org, import_id);

create or replace table store.bill_lines as
select line.* exclude (import_id), first_stated.digest
from store.bill_lines as line
join (select org, digest, day, min(import_id) as import_id from store.imported_days group by all) as first_stated
    on (first_stated.org, first_stated.import_id, first_stated.day) = (line.org, line.import_id, store.day_of(line.start_ns));

-- Dimensions expire only where the config says so, which needs no notice.
drop table store.expiry_notices;

-- Retention is the home's own setting, which a config that says nothing of it leaves as it is.
insert into store.metadata
select 'retention_days', greatest(coalesce((text ->> '$.config.retention_days')::integer, 90), list_max((text ->> '$.config.windows[*]')::integer[]))
from store.metadata
where key = 'applied_config';

-- Earlier releases left what retention deleted in the file's free blocks.
insert into store.metadata select 'has_deleted', 'yes' where exists (from store.expired_traces);

-- The two tables through which bills reach the core: see pricing/billed_rates.sql, and Doubt in calibrate/evidence.py.
create table store.billed_rates (
    org varchar not null, day integer not null, endpoint varchar, model varchar, tier varchar, list_input double, list_output double,
    input_rate double, cache_read_rate double, cache_write_rate double, cache_write_1h_rate double, output_rate double,
    audio_input_rate double, audio_output_rate double, share_of_list double, is_expected boolean
);
create table store.doubts (org varchar not null, window_days integer not null, workload varchar not null, reason varchar, figures varchar[]);

-- Format 2's daily totals of expired calls become expired usage: a line each for what bills bore out, the other dollars, and the unpriced.
insert into store.expired_usage by name
with parts as (
    select *, unnest(['billed', 'emitter', null]) as cost_source, unnest([confirmed_usd, effective_usd - confirmed_usd, null]) as usd
    from store.expired_totals
),

shared as (
    select
        *,
        case when confirmed_usd > effective_usd / 2 then 'billed' when calls > unpriced_calls then 'emitter' end
            is not distinct from cost_source as has_counts
    from parts
)

select
    org, day, first_ns, last_ns, workload, environment, service_version, model, cost_source,
    first_ns - first_ns % 3600000000000 as hour_ns, '{}' as dimensions, coalesce(endpoint, '') as endpoint, '' as tier,
    1 as weight, 0 as count_signs, usd as list_usd,
    case when cost_source is null then unpriced_calls when has_counts then calls - unpriced_calls else 0 end as calls,
    case when cost_source is null then unpriced_uncached_usd end as uncached_usd,
    case when has_counts then coalesce(columns('^incomplete_calls$|_tokens$|^tool_fee_usd$'), 0) else 0 end
from shared
where has_counts or usd <> 0 or (cost_source is null and unpriced_calls > 0);
drop table store.expired_totals;

-- The models of expired calls, whose sellers must stay known.
create table store.expired_models as select distinct endpoint, model from store.expired_usage;

-- `month` is the calendar's, so a dimension of that name becomes `month_`.
update store.expired_usage set dimensions = replace(dimensions, '"month":', '"month_":') where contains(dimensions, '"month":');
update store.closed_lines set dimensions = replace(dimensions, '"month":', '"month_":') where contains(dimensions, '"month":');

-- A version's outlook is one document: see Outlook in callshape_schemas/money/outlook.py.
create or replace table store.outlooks as
with told as (
    select org, version, list(json_merge_patch(to_json(change), json_object(
        'since', changed_at::date, 'changed_at', changed_at::varchar || 'Z', 'common', common::json, 'is_billed_rate', coalesce(is_billed_rate, false),
        'before', coalesce(to_json(model_before), to_json(level_before)), 'after', coalesce(to_json(model_after), to_json(level_after))
    )) order by changed_at, workload, cause) as changes
    from store.changes as change
    group by org, version
),

kept_savings as (
    select org, version, document::json as savings from store.results join store.confirmations using (org, window_days) where name = 'Savings'
)

select
    org, version, window_days, savings is not null as is_whole,
    json_object('org', org, 'window_days', window_days, 'summary', summary::json, 'changes', coalesce(changes, []), 'savings', savings)::varchar
        as document
from store.outlooks
join (select org, version, window_days from store.versions) using (org, version)
left join told using (org, version)
left join kept_savings using (org, version);
drop table store.changes;
drop table store.results;

-- Spans get narrower, since each column costs time in every row, even as null. Their flags join their description.
-- What few spans have is packed into `rare`, a list of one or null. A link keeps only a hash of the trace's id, which may be forgotten.
create temp view flagged_spans as
select
    *,
    hash(description_id, span_kind, has_remote_parent, errored, paused, cancelled, dropped_attributes, has_bad_count) as flagged_id
from store.spans;

create or replace table store.descriptions as
select flagged_id as description_id, * exclude (flagged_id, description_id), null::boolean as compacted, null::boolean as is_test, null::varchar as finish
from store.descriptions
join (
    select distinct flagged_id, description_id, span_kind, has_remote_parent, errored, paused, cancelled, dropped_attributes, has_bad_count
    from flagged_spans
) using (description_id);

create table store.narrow_spans as
select
    org, trace_id, span_id, parent_id, flagged_id as description_id, start_ns, end_ns, weight, response_id, process, conversation, session,
    input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, reasoning_tokens, total_tokens, attributes, extraction_id, arrived_at,
    case when coalesce(
        billed_usd, emitter_usd, retries, cache_write_1h_tokens, audio_input_tokens, audio_output_tokens, image_output_tokens, web_searches
    ) is not null then [struct_pack(
        billed_usd, emitter_usd, retries, cache_write_1h_tokens, audio_input_tokens, audio_output_tokens, image_output_tokens, web_searches,
        image_input_tokens := null::integer,
        audio_cached_tokens := null::integer,
        previous_response_id := null::ubigint,
        links := null::struct(trace_hash ubigint, span_id ubigint)[]
    )] end as rare
from flagged_spans;

drop view flagged_spans;
drop table store.spans;
alter table store.narrow_spans rename to spans;

-- A verdict is of the response that it names, before the trace that it was logged in. That trace stands in for a response
-- that is not stored only if it names no responses itself.
create or replace view store.evaluated_traces as
with responses as materialized (
    select evaluation.rowid as row_id, org, span.trace_id, span.trace_id is not distinct from evaluation.trace_id as is_own
    from store.evaluations as evaluation
    join store.spans as span using (org, response_id)
),

without_response as (
    from (select rowid as row_id, * from store.evaluations) anti join responses using (row_id)
),

of_other_responses as (
    select row_id from without_response
    semi join (from store.spans where response_id is not null) using (org, trace_id)
    where response_id is not null
)

select row_id, org, trace_id from responses qualify is_own = bool_or(is_own) over (partition by row_id)
union
select row_id, org, trace_id from without_response anti join of_other_responses using (row_id) where trace_id is not null
union
select row_id, org, span.trace_id
from without_response as evaluation
join store.spans as span using (org, span_id)
where evaluation.trace_id is null;

-- Every import of labels is kept, so that removing one brings back what it replaced. A label is of a trace, or of a `unit_key`
-- in the form of store.keys. `drawn_traces` are those that `labels sample` drew.
create or replace table store.labels as
select
    *, null::varchar as unit_key, null::varchar as juror, null::varchar as file,
    (row_number() over (partition by org, imported_at))::integer as line,
    (dense_rank() over (partition by org order by imported_at))::integer as import_id
from store.labels;

create table store.drawn_traces (org varchar not null, trace_id uuid not null);

-- A closed month's days without a bill, as they were: the rows of money/statements/list_unbilled_days.sql. Null if that is not known.
alter table store.closings add column unbilled_days varchar;
