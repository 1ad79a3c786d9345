-- When the first and the last span of the stale traces began.
select coalesce(min(first_ns), 0) as first_ns, coalesce(max(last_ns), 0) as last_ns from stale_descriptions;
