-- After all of an org's sources were listed: clears the problems with whole sources that this run did not meet again.
delete from store.problems where org = $org and place = $place and seen_at is distinct from $seen_at;
