delete from store.confirmations where org = $org and window_days = $days;
insert into store.confirmations values ($org, $days, $version, $as_of, now());
