select path, size, stamp, reading_id, pattern, read_to, line, head, tail
from store.sources
where org = $org
order by read_at;
