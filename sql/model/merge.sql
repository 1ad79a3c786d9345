-- Makes one row of each call's reports, in the tangled traces.
-- Each step names a `call_id`, and `folded` joins those that share one.

-- The fullest report supplies each value; among equals the innermost, which is nearest the wire.
create temp macro folded(source) as table
select
    trace,
    arg_min(span_id, preference) as span_id,
    min(preference) as preference,
    -- Outer spans may cover earlier attempts too, and a record has no time of its own.
    arg_min(columns(['start_ns', 'end_ns']), (end_ns - start_ns <= 1e6, end_ns - start_ns, span_id)),
    max(kind) as kind,
    bool_or(is_call) as is_call,
    bool_or(is_declared) as is_declared,
    bool_or(is_aggregate) as is_aggregate,
    bool_or(has_usage) as has_usage,
    bool_or(has_bad_count) as has_bad_count,
    sum(span_count)::integer as span_count,
    arg_min(columns([
        'errored', 'dropped_attributes', 'service', 'scope', 'scope_version', 'api', 'provider', 'request_model',
        'response_model', 'response_id', 'family', 'input_tokens', 'cache_read_tokens', 'cache_write_tokens',
        'output_tokens', 'reasoning_tokens', 'total_tokens', 'billed_usd', 'emitter_usd'
    ]), preference)
from query_table(source)
group by trace, call_id;

-- Pairs the reports of different emitters that share `match_key` and run at the same time. Each emitter's
-- are taken in order, so two parallel calls with equal counts stay two.
create temp macro twinned(source) as table
with ordered as (
    select *, start_ns > max(end_ns) over (
        partition by trace, kind, match_key order by start_ns, span_id rows between unbounded preceding and 1 preceding
    ) as opens_island
    from query_table(source)
),

islands as (
    select *, count(*) filter (opens_island) over (partition by trace, kind, match_key order by start_ns, span_id) as island
    from ordered
),

placed as (
    select *, row_number() over (
        partition by trace, kind, match_key, island, service, scope order by end_ns desc, span_id
    ) as place
    from islands
),

compared as (
    select
        *,
        min(span_id) over twins as first_id,
        min(end_ns) over twins - max(start_ns) over twins >= 0.8 * min(end_ns - start_ns) over twins as coincide,
        min(response_id) over twins <> max(response_id) over twins as ids_differ,
        min(family) over twins <> max(family) over twins as models_differ,
        -- One emitter may count the cache in its input, and the other not.
        max(input_tokens) over twins - min(input_tokens) over twins not in (
            0, coalesce(max(coalesce(cache_read_tokens, 0) + coalesce(cache_write_tokens, 0)) over twins, 0)
        ) as inputs_differ,
        -- One may count reasoning in its output, or a stream's first few tokens twice.
        max(output_tokens) over twins - min(output_tokens) over twins as output_gap,
        output_gap > 8 and output_gap is distinct from max(reasoning_tokens) over twins as outputs_differ,
        bool_or(errored and not has_usage) over twins and bool_or(has_usage) over twins as ends_differ,
        -- A deployment's name is not its model's.
        bool_and(provider is not null and input_tokens is not null and output_tokens is not null) over twins
            and min(output_tokens) over twins = max(output_tokens) over twins as is_alias
    from placed
    window twins as (partition by trace, kind, match_key, island, place)
)

select
    *,
    if(
        coincide and not coalesce(
            ids_differ or inputs_differ or outputs_differ or ends_differ or (models_differ and not is_alias), false
        ),
        first_id,
        span_id
    ) as call_id
from compared;

create temp table unnested as
with recursive ranked as (
    select
        *,
        model.family(coalesce(response_model, request_model)) as family,
        row_number() over (
            partition by trace
            order by
                (input_tokens is null)::int + (output_tokens is null)::int,
                (cache_read_tokens is null)::int + (cache_write_tokens is null)::int,
                is_call desc,
                end_ns - start_ns,
                span_id
        ) as preference
    from reports
    semi join tangled using (trace)
),

pairs as (
    select
        nesting.*,
        inside.scope,
        inside.start_ns,
        inside.end_ns,
        inside.input_tokens,
        outside.input_tokens as outer_input,
        inside.errored,
        outside.errored as outer_errored,
        -- A failed attempt that the call's own emitter noted down; or a refusal before the answer.
        inside.errored and not inside.has_usage
            and (outside.has_usage or (inside.scope = outside.scope and outside.is_declared and not inside.is_declared))
            as is_attempt,
        coalesce(
            outside.is_declared and inside.input_tokens <> outside.input_tokens and inside.output_tokens <> outside.output_tokens,
            false
        ) as is_another_call
    from nesting
    join ranked as outside on outside.trace = nesting.trace and outside.span_id = nesting.outer_id
    join ranked as inside on inside.trace = nesting.trace and inside.span_id = nesting.inner_id
    where not outside.is_aggregate
        and not inside.is_aggregate
        -- A call that starts after its parent has ended is the next one, unless it is only a record of usage.
        and (
            inside.start_ns <= outside.end_ns
            or not outside.is_declared
            or (inside.end_ns - inside.start_ns <= 1e6 and not outside.has_usage)
        )
        and (inside.kind = outside.kind or not outside.is_declared)
),

-- A span around several answered calls only adds them up, and so does an aggregate inside another.
repeats as (
    select trace, outer_id as span_id from pairs where not errored group by trace, outer_id, scope having count(*) > 1
    union
    select trace, outer_id
    from pairs
    where not errored and end_ns - start_ns > 1e6
    group by trace, outer_id
    having max(start_ns) >= min(end_ns) or (count(input_tokens) > 1 and sum(input_tokens) = max(outer_input))
    union
    select trace, inner_id
    from nesting
    semi join (select trace, span_id as inner_id from ranked where is_aggregate) using (trace, inner_id)
    semi join (select trace, span_id as outer_id from ranked where is_aggregate) using (trace, outer_id)
),

pointers as (
    select trace, outer_id as span_id, arg_max(inner_id, (errored = outer_errored, start_ns, inner_id)) as inner_id
    from pairs
    where not is_attempt and not is_another_call
    group by trace, outer_id
),

followed as (
    select trace, span_id, span_id as call_id, 0 as depth from ranked
    union all
    select followed.trace, followed.span_id, pointers.inner_id, followed.depth + 1
    from followed
    join pointers on pointers.trace = followed.trace and pointers.span_id = followed.call_id
    where followed.depth < 16
),

destinations as (
    select followed.trace, followed.span_id, arg_max(call_id, depth) as call_id
    from followed
    left join repeats on repeats.trace = followed.trace and repeats.span_id = followed.call_id
    group by followed.trace, followed.span_id
    having count(repeats.span_id) = 0
),

by_nesting as (
    select * from ranked join destinations using (trace, span_id)
)

from folded(by_nesting);

create temp table completed as
with emitted as (
    -- Mocks and gateways repeat one id for different calls.
    select *, min(input_tokens) over same_emitter <> max(input_tokens) over same_emitter as is_id_reused
    from unnested
    window same_emitter as (partition by trace, response_id, scope)
),

by_response_id as (
    select
        * exclude (is_id_reused),
        if(response_id is null or bool_or(is_id_reused) over same_id, span_id, min(span_id) over same_id) as call_id
    from emitted
    window same_id as (partition by trace, response_id)
),

-- A streamed call's usage may follow it, up to ten minutes later, in a record of no length.
halves as (
    select
        *,
        case
            when end_ns - start_ns <= if(has_usage, 1e6, 0) and not errored then 'record'
            when not has_usage and not errored then 'request'
        end as half,
        count(*) filter (half = 'request') over by_time - count(*) filter (half = 'record') over by_time as balance,
        max(end_ns) filter (half = 'request') over by_time + 600e9 >= start_ns as is_in_reach
    from folded(by_response_id)
    window by_time as (partition by trace, kind order by start_ns, has_usage, span_id rows unbounded preceding)
),

-- Like brackets: each record closes the latest request that is still open.
bracketed as (
    select
        *,
        last_value(if(half = 'request', {'span_id': span_id, 'family': family}, null) ignore nulls) over (
            partition by trace, kind, balance + (half is not distinct from 'record')::int
            order by start_ns, has_usage, span_id
            rows unbounded preceding
        ) as request
    from halves
),

by_record as (
    select
        *,
        coalesce(if(half = 'record' and is_in_reach and (request.family = family) is not false, request.span_id, null), span_id)
            as call_id
    from bracketed
)

from folded(by_record);

insert into merged by name
with by_input as (
    select *, input_tokens as match_key from completed
),

paired_by_input as (from twinned(by_input)),

by_model as (
    select *, family as match_key from folded(paired_by_input)
),

paired_by_model as (from twinned(by_model)),

by_time as (
    select *, 0 as match_key from folded(paired_by_model)
),

paired_by_time as (from twinned(by_time))

-- Usage that names no model and belongs to no call is not guessed at: doctor reports it.
select * exclude (preference, family) from folded(paired_by_time) where is_call or is_aggregate;
