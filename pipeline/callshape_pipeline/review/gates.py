"""`check`: holds a figure's whole interval against a limit. It never passes on what it cannot see."""

import math
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from callshape_schemas.table import Figure, Flag, Row, Table
from callshape_schemas.thresholds import MAX_GATE_AGE_DAYS, MIN_COVERAGE, MIN_SUPPORT

# The interval of a figure with one of these flags may be far from the truth.
_UNSURE: set[Flag] = {"recent change", "fragments", "labels not random", "lower bound", "incomplete", "contradicted"}


class Verdict(NamedTuple):
    result: Literal["within", "past", "not enforced"]
    why: str


NO_BASELINE = Verdict("not enforced", "the baseline has no row for this workload")
MISSES_IN_CI = Verdict(
    "not enforced",
    "only cache misses on later turns put it past the limit: caching is off in CI, or this change breaks it",
)
UNLIKE_LABELS = Verdict("not enforced", "only one side has labels, so they count different failures")
UNLABELLED = Verdict("not enforced", "no label of --labels is of this workload's traces")


def check_row(row: Row, name: str, limit: float) -> Verdict:
    """As `check`, and says how many more labels would decide a failure rate that rests on a sample."""
    result, why = check(figure := row.figures[name], limit)
    if name == "failure_rate" and result == "not enforced" and row.random_labels and not doubt_about(figure):
        more = more_labels(row, abs(limit - (figure.observed or 0)))
        why += (
            f": about {more:,} more random labels would decide it" if more else ", too near for more labels to decide"
        )
    return Verdict(result, why)


def more_labels(row: Row, gap: float) -> int | None:
    """The further random labels that would narrow the failure rate to `gap` each way. None if it lacks the units."""
    figure = row.figures["failure_rate"]
    reach = max(abs((end or 0) - (figure.observed or 0)) for end in (figure.low, figure.high))
    needed = row.random_labels * (reach / gap) ** 2 if gap else math.inf  # an interval shrinks with the root of n
    return max(1, math.ceil(needed) - row.random_labels) if needed <= row.traces else None


def staleness(table: Table, row: Row) -> Verdict | None:
    """Why a table cannot speak for today, if it cannot. One that is made today of older traces can."""
    if table.is_look_back:
        why = f"version {table.version} looks back to {table.as_of:%Y-%m-%d}"
    elif (age := datetime.now(UTC) - max(table.as_of, table.generated_at)).days >= MAX_GATE_AGE_DAYS:
        why = f"no run has had anything new for {age.days} days: check the schedule and the exporter"
    elif row.last_unit_at and (table.as_of - row.last_unit_at).days >= MAX_GATE_AGE_DAYS:
        why = f"its newest unit is from {row.last_unit_at:%Y-%m-%d}: check the exporter"
    else:
        return None
    return Verdict("not enforced", f"the evidence is stale, since {why}")


def check(figure: Figure, limit: float) -> Verdict:
    if figure.low is None or figure.high is None or _lack_of_evidence(figure):
        return Verdict("not enforced", doubt_about(figure) or "")
    interval = f"its interval, {figure.low:.4g} to {figure.high:.4g},"
    if figure.low > limit:
        return Verdict("past", f"{interval} is past the limit")
    if doubt := doubt_about(figure):
        return Verdict("not enforced", doubt)
    if figure.high <= limit:
        return Verdict("within", f"{interval} is within the limit")
    return Verdict("not enforced", f"{interval} straddles the limit")


def check_increase(figure: Figure, baseline: Figure, share: float) -> Verdict:
    """Whether a figure is at most `share` over its baseline, allowing for chance in both (Newcombe's method)."""
    for whose, own in (("", figure), ("in the baseline ", baseline)):
        if _lack_of_evidence(own) or own.low is None:
            return Verdict("not enforced", f"{whose}{doubt_about(own)}")
    (new_low, new, new_high), (old_low, old, old_high) = (
        [end or 0 for end in (own.low, own.value, own.high)] for own in (figure, baseline)
    )
    factor = 1 + math.copysign(share, old)
    excess, doubt = new - factor * old, doubt_about(figure) or doubt_about(baseline)
    if excess > math.hypot(new - new_low, factor * (old_high - old)) and not doubt_about(baseline):
        return Verdict("past", "it rose by more than the limit, beyond chance")
    if doubt:
        return Verdict("not enforced", doubt)
    if -excess >= math.hypot(new_high - new, factor * (old - old_low)):
        return Verdict("within", "any rise is within the limit")
    return Verdict("not enforced", "chance could put it on either side of the limit: run more units")


def doubt_about(figure: Figure) -> str | None:
    """Why the figure cannot show that it is under a limit, if it cannot."""
    if lack := _lack_of_evidence(figure):
        return lack
    if figure.low is None or figure.high is None:
        return f"fewer than {MIN_SUPPORT} units are in its denominator, so it has no interval"
    if {*figure.flags} & _UNSURE:
        return f"it may be far from what it shows: {figure.reason}"
    return None


def _lack_of_evidence(figure: Figure) -> str | None:
    if figure.basis == "heuristic":
        return f"it is heuristic: {figure.reason}"
    if "pooled" in figure.flags:
        return "it is pooled from other orgs, and says nothing of your traffic"
    if (figure.coverage or 0) < MIN_COVERAGE:
        return f"it covers only {figure.coverage or 0:.0%} of units: {figure.reason}"
    return None
