select closed_at::timestamptz as closed_at, unbilled_days from store.closings where org = $org and month = $month and reopened_at is null;
