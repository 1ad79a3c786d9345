-- Stores the bookmarks in `marks`, and clears the problems that this reading passed without meeting them again.
delete from store.sources where org = $org and path in (select path from marks);

insert into store.sources by name
select * exclude (read_from, earlier_path), $org as org, now()::timestamp as read_at from marks;

-- A rotated file takes its problems with it.
update store.problems
set source = marks.path
from marks
where org = $org and source = marks.earlier_path::varchar and source <> marks.path and seen_at is distinct from $seen_at;

delete from store.problems
using marks
where org = $org
    and source = marks.path
    and seen_at is distinct from $seen_at
    and coalesce(byte_offset, 0) >= marks.read_from;
