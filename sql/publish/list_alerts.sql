select event, subject, list(day) from store.alerts where org = $org group by event, subject;
