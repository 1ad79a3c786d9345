select max(end_ns) from store.spans where org = $org and end_ns <= $now_ns;
