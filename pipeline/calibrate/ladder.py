"""Puts a figure on the ladder: which units stand behind it, its basis, and what would promote it."""

from typing import Literal, NamedTuple

import polars as pl

from callshape.pipeline.calibrate.figures import DEFINITIONS, observe, rounded
from callshape.pipeline.core.text import count
from callshape.schemas.causes import LOST_UNITS
from callshape.schemas.priors import COST_FIGURE, MIN_COVERAGE, MIN_SUPPORT, PRIORS, Basis, Pattern
from callshape.schemas.table import Figure

MIN_POOLED_ORGS = 3
MISSING = pl.col("left_out").is_in(list(map(str, LOST_UNITS)))
COUNTS = pl.col("left_out").is_null()
TRUSTED = (pl.col("pattern_source") != "inferred") & pl.col("earlier_model").is_null()


class Standing(NamedTuple):
    units: pl.DataFrame  # those that can show it
    coverage: float | None
    basis: Basis
    reason: str | None


def standing(candidates: pl.DataFrame, can_show: pl.Expr, lack: str, floor: int) -> Standing:
    """`candidates` are a pattern's units, and the traces that count against their coverage."""
    marked = candidates.with_columns(shows=COUNTS & can_show, trusted=TRUSTED)
    trusted_n = marked.select((pl.col("shows") & pl.col("trusted")).sum()).item()
    considered = marked.filter("trusted") if trusted_n >= floor else marked
    shown = considered.filter("shows")
    coverage = shown.height / considered.height if considered.height else None
    reasons = []
    if shown.height < floor:
        reasons.append(count(floor - shown.height, "more trace"))
    if trusted_n < min(floor, shown.height):
        reasons += _distrust(shown, floor - trusted_n)
    if coverage is not None and coverage < MIN_COVERAGE:
        reasons += _gaps(considered, lack)
    basis: Basis = "heuristic" if shown.height < floor else "calibrated" if reasons else "measured"
    return Standing(shown, coverage and rounded(coverage), basis, "; ".join(reasons) or None)


def figure_standing(name: str, candidates: pl.DataFrame, floor: int) -> Standing:
    definition = DEFINITIONS[name]
    found = standing(candidates, definition.can_show, definition.lack, floor)
    if name == COST_FIGURE and found.basis == "measured" and not found.units["is_billed"].all():
        reason = "at list prices: give the billed amount in callshape.cost_usd"
        return found._replace(basis="calibrated", reason=reason)
    return found


def pooled_standing(name: str, own: Standing, lent: pl.DataFrame, floor: int) -> Standing | None:
    shown = lent.filter(COUNTS & TRUSTED & DEFINITIONS[name].can_show)
    if shown.height < floor or shown["org"].n_unique() < MIN_POOLED_ORGS:
        return None
    return Standing(shown, None, "calibrated", f"pooled from other orgs; of your own: {own.reason}")


def figure(name: str, pattern: Pattern, stand: Standing, *, is_pooled: bool = False) -> Figure:
    definition = DEFINITIONS[name]
    observed, support, interval = observe(definition, stand.units)
    prior = getattr(PRIORS[pattern], name, None)
    basis, reasons = stand.basis, [stand.reason]
    if observed is None and stand.units.height:
        if name == COST_FIGURE:
            basis, reasons = "heuristic", [*reasons, definition.without_support]
        else:
            observed, reasons = 0.0, [*reasons, f"0 because {definition.without_support}"]
    flags: dict[Literal["low support", "heavy tail", "pooled"], bool] = {
        "low support": bool(stand.units.height) and support < MIN_SUPPORT,
        "heavy tail": bool(interval and interval.is_heavy_tailed),
        "pooled": is_pooled,
    }
    return Figure(
        value=prior if basis == "heuristic" else observed,
        basis=basis,
        n=stand.units.height,
        coverage=stand.coverage,
        support=support,
        observed=observed,
        prior=prior,
        low=interval.low if interval else None,
        high=interval.high if interval else None,
        reason="; ".join(filter(None, reasons)) or None,
        flags=[flag for flag, is_set in flags.items() if is_set],
        more_traces=interval.more_units if interval else None,
    )


def _distrust(shown: pl.DataFrame, wanting: int) -> list[str]:
    reasons = []
    if (shown["pattern_source"] == "inferred").any():
        reasons.append("the pattern is inferred: declare it (callshape workloads prints the config)")
    if earlier := sorted(shown["earlier_model"].drop_nulls().unique()):
        reasons.append(f"the model changed from {', '.join(earlier)}: {count(wanting, 'more trace')} on the new one")
    return reasons


def _gaps(considered: pl.DataFrame, lack: str) -> list[str]:
    remedies = [(None, lack), *LOST_UNITS.items()]
    hidden = dict(considered.filter(~pl.col("shows"))["left_out"].value_counts().iter_rows())
    return [f"{hidden[cause]:,} of {considered.height:,} {text}" for cause, text in remedies if cause in hidden]
