-- A model's rates in its lowest tier at the start of a day, so that the hour of a run changes nothing.
select entry, input, cache_read, cache_write, output, per_call
from derived.prices
where provider = $provider and model = $model
    and $as_of_ns >= from_ns and $as_of_ns < to_ns and from_time_ns = 0 and above_tokens < 0;
