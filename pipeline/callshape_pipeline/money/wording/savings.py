"""How savings and their proofs read."""

from callshape_pipeline.money.wording.money import what_changed, when_changed
from callshape_pipeline.wording.amounts import day_in_words, percent, rough_dollars
from callshape_schemas.money.savings import IN_TOTAL, Option, Proof, Saving, Savings
from callshape_schemas.money.spend import SpendChange

_ROWS_SHOWN, _SMALL_SHARE = 5, 0.005  # of each kind; and of the spend, under which a row folds away
_STATUS = " Outcomes come from span status, which sees crashes and not wrong answers."
_PREFIX = "Each call could reuse all of the one before it. Counts cannot show what text changed."
_CAN_WAIT = "The work can wait. If so, set can_wait = true in its rule."

# By lever and option, or by lever alone: the action, and the assumption.
_ADVICE = {
    "turn_cap": (
        "Stop each run after {option} turns",
        "The agent is not told of the cap. Judged on runs that it was not chosen on.",
    ),
    "model": ("Move it to {option}", "The rest of its work is like what it has run on that model."),
    "cache restore": (
        "Restore the cache hits that it had until {fell_on}",
        "The prompt's prefix can be made stable again.",
    ),
    "cache repair": ("Keep the prompt's prefix unchanged from turn to turn on {parts}", _PREFIX),
    "cache turn on": ("Turn on prompt caching for {parts}", _PREFIX),
    "cache_lifetime an hour": ("Keep the cache for an hour on {parts}", _PREFIX),
    "cache_lifetime five minutes": (
        "Keep the cache for five minutes on {parts}",
        "Every read after a longer pause is lost.",
    ),
    "stop_caching": ("Stop writing to the cache on {parts}", "No other workload reads what it writes."),
    "tier standard": ("Use the standard tier for {parts}", "Slower answers at busy times will do."),
    "tier flex": ("Use the flex tier for {parts}", "Cache hits hold, and slow or refused calls can be retried."),
    "tier batch": ("Send the calls to {parts} as batches", "Answers may take a day, and no call hits the cache."),
}
_DOUBTS = {
    "turn_cap": "So few runs, or outcomes, stand for the rest.",
    "model": "You accept the successes lost, and the two models were given like work.",
    "tier": _CAN_WAIT,
}


def advice(option: Option, fell_on: str) -> tuple[str, str]:
    action, assumes = _ADVICE.get(f"{option.lever} {option.option}") or _ADVICE[option.lever]
    doubt = f"{_DOUBTS[option.lever]} " if option.certainty == "if" else ""
    action = action.format(option=option.option, parts=", ".join(option.parts), fell_on=fell_on)
    return action, doubt + assumes + _STATUS * option.rests_on_status


def total_sentence(found: Savings, *, is_of_all: bool = True) -> str:
    if found.spend_usd_per_month is None:
        return "Savings are unknown: it takes a whole day of priced traffic that has not stopped"
    if not (total := found.total_usd_per_month):
        return "No sure saving was found"
    share = f": {total / found.spend_usd_per_month:.0%} of the traced spend, at today's pace" if is_of_all else ""
    return f"{rough_dollars(total)} a month can be saved{share}"


def folded(found: Savings, *, in_total: bool, shows_all: bool = False) -> tuple[list[Saving], list[Saving]]:
    """The rows of one kind to show, and the small ones. The largest is always shown."""
    rows = [row for row in found.rows if (row.certainty in IN_TOTAL) == in_total]
    large = sum(row.usd_per_month >= _SMALL_SHARE * (found.spend_usd_per_month or 0) for row in rows)
    shown = len(rows) if shows_all else min(max(large, 1), _ROWS_SHOWN)
    return rows[:shown], rows[shown:]


def assumption(row: Saving) -> str:
    lost = f" About {percent(row.successes_lost)} of successes are lost." if row.successes_lost >= 0.0005 else ""
    return f"Assumes: {row.assumes}{lost}"


def proof_sentence(proof: Proof) -> str:
    change, saved = proof.change, proof.saved_usd_per_month
    ends = "" if saved.low is None else f" ({rough_dollars(saved.low)} to {rough_dollars(saved.high)})"
    predicted = "Nothing was predicted."
    if proof.predicted_on:
        predicted = (
            f"On {day_in_words(proof.predicted_on)} the prediction was {rough_dollars(proof.predicted_usd_per_month)}."
        )
    rates = (percent(rate and round(rate, 3)) for rate in (proof.success_rate_before, proof.success_rate_after))
    return (
        f"{change.workload}: {what_changed(change)} {when_changed(change)}. "
        f"That saves {rough_dollars(saved.value)} a month{ends}, "
        f"and {rough_dollars(proof.saved_usd_so_far)} up to {day_in_words(proof.until)}. {predicted} "
        + "Successes went from {} to {}.".format(*rates)
    )


def fixed_sentence(change: SpendChange) -> str:
    until = f", and was fixed on {day_in_words(change.fixed_on)}" if change.fixed_on else ""
    cost = f"It cost {rough_dollars(change.usd_so_far)} in all."
    return f"{change.workload}: {what_changed(change)} {when_changed(change)}{until}. {cost}"
