insert into store.alerts values ($org, $event, $subject, $day);
