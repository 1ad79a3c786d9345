-- The end of the newest span that is not in the future.
select max(end_ns) from store.spans where org = $org and end_ns <= $now_ns;
