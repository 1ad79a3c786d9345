-- Stores the problems in `found`. One that is stored already keeps the time at which it was first met.
update store.problems
set seen_at = $seen_at, byte_offset = found.byte_offset
from found
where org = $org
    and problems.source <> 'receiver'
    and (problems.source, problems.place, problems.cause) = (found.source, found.place, found.cause);

insert into store.problems by name
select distinct source, place, cause, byte_offset, $org as org, now()::timestamp as found_at, $seen_at as seen_at
from found
anti join (select * from store.problems where org = $org and source <> 'receiver') using (source, place, cause);
