-- A public view: its columns may be added to, and never changed.
--
-- Grain: one row for each billed day, provider and model
-- Key: org, day, provider, model
-- Inputs: derived.billed_and_traced, derived.traced_lines
with thresholds as (
    select
        threshold.max_token_gap() as min_token_gap,
        threshold.negligible_share() as min_usd_gap,
        0.02 as rounding_usd
),

extents as (
    select org, min(first_ns) as first_ns, max(last_ns) as last_ns from derived.traced_lines where first_ns > 0 group by org
),

compared as (
    select
        pair.*,
        coalesce(day not between store.day_of(first_ns) and store.day_of(last_ns), true) as is_outside_traces,
        is_outside_traces or day < derived.first_whole_day(first_ns) or day >= derived.end_of_whole_days(last_ns) as traces_are_partial,
        max(traced_calls + traced_usd) over (partition by org, provider, model_key) = 0 as is_never_traced,
        (billed_usd - traced_usd)::double as gap,
        abs(gap) <= greatest(min_usd_gap * billed_usd, case when is_rounded then rounding_usd else 1e-6 end) as agrees,
        traced_input + traced_output as traced_tokens,
        billed_input + coalesce(billed_output, 0) as billed_tokens,
        traced_tokens > (1 + min_token_gap) * billed_tokens as has_more_tokens,
        abs(traced_tokens - billed_tokens) <= min_token_gap * billed_tokens as has_same_tokens,
        abs(traced_cache_read - billed_cache_read) > min_token_gap * billed_input as has_other_cache,
        -- Part of a day can still prove a gap: the side that has less of the day would only widen it.
        case
            when gap > 0 or (gap is null and not has_more_tokens) then is_outside_traces or (traces_are_partial and not is_never_traced)
            else bill_is_partial
        end as is_no_gap
    from derived.billed_and_traced as pair
    left join extents using (org)
    cross join thresholds
)

select
    org,
    derived.date_of(day) as day,
    provider,
    model,
    billed_usd::double as billed_usd,
    traced_usd::double as traced_usd,
    case when gap is not null then case when is_no_gap then 0 else greatest(gap, 0) end end as untraced_usd,
    case when gap is not null then case when is_no_gap then 0 else greatest(-gap, 0) end end as overcounted_usd,
    bill_is_partial or traces_are_partial as is_partial,
    case
        when agrees or (gap is null and has_same_tokens) then null
        when is_no_gap and is_outside_traces then 'the traces do not reach this day'
        when is_no_gap then 'the bill or the traces cover only part of this day'
        when model = '(fees)' then 'fees, such as for tools, that the traces and the bill show differently'
        when is_never_traced then 'no trace has this model: another application uses it'
        when gap > 0 and unpriced_calls > 0 then 'some traced calls have no price or no counts: see callshape doctor'
        when billed_tokens = 0 then 'the bill lacks this model: it may be for only some projects'
        when has_more_tokens then 'the traces have more tokens: spans are doubled, or the bill is for only some projects'
        when has_same_tokens and has_other_cache then 'the traces and the bill differ on cache hits'
        when has_same_tokens and traced_confirmed_usd < traced_usd then 'the tokens agree, so the price differs from ours'
        when billed_tokens is null and gap < 0 then 'a discount, doubled spans, or a bill for only some projects'
        when gap < 0 then 'a few more tokens were traced, as by chance under sampling'
        else 'lost or sampled-out spans, calls that timed out, or another application on the same model'
    end as cause,
    billed_tokens::bigint as billed_tokens,
    traced_tokens::bigint as traced_tokens,
    unpriced_calls
from compared;

comment on view reconciliation is 'One row for each billed day, provider and model: the bill beside the traces.';
comment on column reconciliation.org is 'Whose bill it is.';
comment on column reconciliation.day is 'In UTC.';
comment on column reconciliation.provider is 'As in bills.';
comment on column reconciliation.model is 'Or (fees); or (all models), where the bill is not grouped by model.';
comment on column reconciliation.billed_usd is 'Null where only usage was imported.';
comment on column reconciliation.traced_usd is 'The traces'' tokens, at billed rates where there are any.';
comment on column reconciliation.untraced_usd is 'Billed beyond that. 0 where a partial day could explain it.';
comment on column reconciliation.overcounted_usd is 'Traced beyond the bill. Likewise.';
comment on column reconciliation.is_partial is 'The bill or the traces cover only part of this day.';
comment on column reconciliation.cause is 'The likely cause of the gap; null if there is none to speak of.';
comment on column reconciliation.billed_tokens is 'Input and output; null if the bill gives none.';
comment on column reconciliation.traced_tokens is 'Input and output, weighted for sampling.';
comment on column reconciliation.unpriced_calls is 'Traced calls that traced_usd leaves out.';
