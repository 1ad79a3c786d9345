-- When an org's first stored unit began, and whether retention has deleted earlier ones.
select
    (select derived.moment(min(start_ns))::timestamptz from derived.unit_summaries where org = $org and start_ns > 0) as first_unit,
    exists (from store.expired_usage where org = $org) as has_expired;
