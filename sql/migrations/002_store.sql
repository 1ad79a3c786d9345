-- Format 2. In a home of format 1, the new columns are null for what is already stored.

-- Where in its file a problem is, and when a reader last met it. Reading past that place without meeting it clears it.
alter table store.problems add column byte_offset bigint;
alter table store.problems add column seen_at timestamp;

-- Traces that retention deleted, so that reading their files again does not bring them back.
create table store.expired_traces (org varchar not null, last_day integer not null, trace_hash ubigint not null);

-- Inbox segments whose spans are stored. Their files are deleted once a snapshot has those spans.
create table store.loaded_segments (name varchar not null);

-- The windows of the config last applied, in its order.
create table store.windows (window_days integer not null, position integer not null);

-- False for a window that only `--window-days` asked for.
alter table store.confirmations add column was_configured boolean default true;

-- What store.expired_traces keeps of a trace. MD5, unlike DuckDB's hash(), is the same in every version.
create macro store.trace_hash(trace_id) as md5_number_lower(trace_id::uuid::varchar)::ubigint;
create macro store.day_of(time_ns) as (time_ns // 86400000000000)::integer;
