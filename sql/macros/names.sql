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
