-- What the ledger is made from: the days whose calls have changed, and a fingerprint of each of its other inputs, or null if it has none.
select
    (select list(distinct day) from derived.rebuilt_days where part = 'calls') as days,
    (select bit_xor(hash(imports)) from store.bill_imports as imports) as imports,
    (select bit_xor(hash(closings)) from store.closings as closings) as closings,
    (select sum(hash(dimensions, hour_ns)) from store.expired_usage) as expired;  -- a sum, since like lines would cancel in an xor
