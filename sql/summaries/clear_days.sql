-- Deletes the summaries of the days that have changed. Their new ones follow in the same transaction.
delete from derived.unit_summaries where org = $org and day in (select day from derived.unsummarised_days where org = $org);
delete from derived.like_calls where org = $org and day in (select day from derived.unsummarised_days where org = $org);
delete from derived.unsummarised_days where org = $org;
