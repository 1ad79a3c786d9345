-- How far each of an org's files was read, oldest first.
select path, size, stamp, extraction_id, pattern, read_to, line, head, tail, 0 as read_from, null as earlier_path
from store.sources
where org = $org
order by read_at;
