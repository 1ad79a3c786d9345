-- Starts the model over, because its SQL or the rules that place a trace have changed.
drop schema if exists model cascade;
create schema model;

insert into store.stale select distinct org, trace_id from store.spans;

create macro model.hex(id) as replace(id::varchar, '-', '');
create macro model.span_hex(id) as lpad(lower(to_hex(id)), 16, '0');
create macro model.moment(ns) as make_timestamp(ns // 1000);

-- Which of a provider's APIs a span reports, as far as its name tells.
create macro model.api(name) as split_part(name, ' ', 1);

-- One model under its several names: behind a provider's prefix, dated, or 'latest'.
create macro model.family(name) as regexp_replace(
    regexp_replace(lower(name), '^(.*/|([a-z-]+\.)?(anthropic|meta|amazon|cohere|mistral)\.)', ''),
    '([-@](20\d\d-?\d\d-?\d\d|\d{3,4}|latest|v\d+:\d+))+$',
    ''
);

-- Takes what varies from one request to the next out of a span's name.
create macro model.masked(name) as regexp_replace(
    regexp_replace(
        regexp_replace(name, '\?\S*', ''),
        '[\w.+-]+@[\w-]+\.[\w.-]+|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}',
        '{id}',
        'g'
    ),
    '(^|[^A-Za-z0-9])(\d+([-:.T]\d+)*|[A-Za-z0-9]*\d[A-Za-z]*\d[A-Za-z]*\d[A-Za-z0-9]*|[A-Za-z]+\d[A-Za-z0-9]{8,})(\b|_)',
    '\1{id}\4',
    'g'
);

-- One row for each call, with its counts as they were reported.
create table model.merged_calls (
    org varchar,
    trace_id uuid,
    piece_id ubigint,
    span_id ubigint,
    start_ns bigint,
    end_ns bigint,
    kind varchar,
    provider varchar,
    model varchar,
    service varchar,
    scope varchar,
    scope_version varchar,
    api varchar,
    errored boolean,
    is_refused boolean,
    is_aggregate boolean,
    span_count integer,
    dropped_attributes boolean,
    has_bad_count boolean,
    input_tokens integer,
    cache_read_tokens integer,
    cache_write_tokens integer,
    output_tokens integer,
    reasoning_tokens integer,
    total_tokens integer,
    billed_usd double,
    emitter_usd double
);

-- One row for each trace (piece 0), and one for each subtree that a rule's unit_span cuts out of it.
create table model.pieces (
    org varchar,
    trace_id uuid,
    piece_id ubigint,
    is_split boolean,
    rule integer,
    reading_id bigint,
    service varchar,
    root_service varchar,
    root_name varchar,
    label varchar,
    environment varchar,
    weight double,
    has_error boolean,
    conversation ubigint,
    session ubigint,
    attributes varchar[],
    pattern varchar,
    outcome varchar,
    status_outcome varchar,
    retries integer,
    has_root boolean,
    start_ns bigint,
    end_ns bigint,
    call_count integer,
    tool_count integer,
    foreign_tool_count integer,
    has_retrieval boolean,
    has_pause boolean,
    unread_count integer,
    unread_name varchar
);
