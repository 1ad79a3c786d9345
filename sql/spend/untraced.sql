-- What the bills of a range's days have beyond the traces, where those cover the day. Null without a bill in dollars.
select sum(untraced_usd::decimal(28, 10))::double from reconciliation where org = $org and day between $first_date and $last_date;
