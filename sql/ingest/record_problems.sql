insert into store.problems by name
select distinct *, $org as org, now()::timestamp as found_at
from found
anti join (select * from store.problems where org = $org and source <> 'receiver') using (source, place, cause);
