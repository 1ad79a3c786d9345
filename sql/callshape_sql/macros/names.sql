-- The provider's API that a span reports, as far as its name tells: its first word.
create macro derived.api(name) as split_part(name, ' ', 1);

-- One name for a model's several: without a provider's prefix, a date or 'latest'.
create macro derived.family(name) as regexp_replace(
    regexp_replace(lower(name), '^(.*/|([a-z-]+\.)?(anthropic|meta|amazon|cohere|mistral)\.)', ''),
    '([-@](20\d\d-?\d\d-?\d\d|\d{3,4}|latest|v\d+:\d+))+$',
    ''
);

-- A span's name without what varies between requests: query strings, emails, UUIDs, numbers and other ids.
create macro derived.masked(name) as regexp_replace(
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

-- Where a call went, as one text, which is the key of its price: see pricing/sellers.py.
create macro derived.endpoint(provider, host, region) as rtrim(concat(provider, '|', host, '|', region), '|');

-- Gathers names and values into dimensions as they are stored: a JSON object, in order of name.
create macro derived.as_dimensions(name, value) as to_json(map_from_entries(list_sort(list({'key': name, 'value': value}))))::varchar;

-- A call's dimensions as users see them.
create macro derived.dimension_map(dimensions, service_version) as map_concat(
    coalesce(dimensions, '{}')::json::map(varchar, varchar),
    case when service_version is null then map {} else map {'service.version': service_version} end
);

-- Whether a span was made from a log record: see ingest/formats/log_events.py.
create macro derived.is_log(scope) as ends_with(scope, '.logs');

-- Matches a pattern from core/globs.py. Unlike a regex, it is not compiled anew for each row.
create macro derived.is_like(name, pattern) as like_escape(name, pattern, '\');

-- Whether a thread is its unit's main one. `main` is the unit's row of units/main_threads.sql, all null if it has only one thread.
create macro derived.is_main_thread(detours, depth, family, main) as
    main.unit_id is null or (detours, depth, family) is not distinct from (main.detours, main.depth, main.family);

-- A bit for each of six values that is known.
create macro derived.known_bits(a, b, c, d, e, f) as
    (a is not null)::int + 2 * (b is not null)::int + 4 * (c is not null)::int + 8 * (d is not null)::int + 16 * (e is not null)::int + 32 * (f is not null)::int;

-- A span's rare fields. The test lets DuckDB drop all the work where no span has any.
create macro derived.unpacked(rare) as case when rare is not null then rare[1] end;
