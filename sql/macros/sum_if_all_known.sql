-- The sum of `amount` over the rows where `applies`. Null if any of those rows has `unknown_parts`.
create macro derived.sum_if_all_known(amount, unknown_parts, applies) as
    case when count(*) filter (applies and unknown_parts > 0) = 0 then coalesce(sum(amount) filter (applies), 0) end;
