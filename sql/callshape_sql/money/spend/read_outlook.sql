-- A window's newest outlook.
select document from store.outlooks where org = $org and window_days = $days order by version desc limit 1;
