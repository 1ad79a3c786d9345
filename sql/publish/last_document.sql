select document from store.versions where org = $org and window_days = $days order by version desc limit 1;
