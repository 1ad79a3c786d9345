-- The first day that any bill covers, if that is partway through $month or the month before.
select derived.date_of(min(day)) as first_day from derived.billed_days where org = $org
having day(first_day) > 1 and date_trunc('month', first_day) in ($month, $month - interval 1 month);
