-- The sum of `amount` over the rows where `applies`. Null if any of those is null: a sum with an unknown part is unknown.
create macro derived.sum_if_all_known(amount, applies) as
    case when count(*) filter (applies and amount is null) = 0 then coalesce(sum(amount) filter (applies), 0) end;
