"""Puts a figure on the ladder: the units behind it, its value, interval and basis, and what would promote it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from callshape.pipeline.calibrate.evidence import Evidence
from callshape.pipeline.calibrate.figures import DEFINITIONS, Definition, Terms, rounded
from callshape.pipeline.calibrate.hidden import Scenarios
from callshape.pipeline.calibrate.intervals import Interval, ratio_interval
from callshape.pipeline.calibrate.units import Mask, Values, by_workload
from callshape.pipeline.core.clock import DAY_NS
from callshape.pipeline.core.text import count
from callshape.schemas.causes import LOST_UNITS
from callshape.schemas.priors import COST_FIGURE, MIN_COVERAGE, MIN_SUPPORT, OUTCOME_FIGURES, PRIORS, Basis, Pattern
from callshape.schemas.table import Figure, Flag

MIN_BILLED_SHARE = 0.9  # of a cost, for it to be measured
MIN_BIAS = 0.05  # hidden units demote a figure if they would move it past its interval, and by this share or more
_WORKLOADS_NAMED = 3  # in a reason


class Standing(NamedTuple):
    """The units behind a figure, and how far they take it."""

    considered: Mask  # all that it is meant to describe
    shown: Mask  # those that can show it
    weight: Values  # of those; each workload keeps its share of the traffic
    n: int
    coverage: float | None
    basis: Basis
    reasons: list[str]
    flags: list[Flag]


def standing(evidence: Evidence, name: str, definition: Definition, floor: int) -> Standing:
    units = evidence.units
    top, bottom = definition.terms(evidence)
    counts = units.counts
    can_show = counts & np.isfinite(top + bottom)
    # Units with an inferred pattern stay out once the declared ones suffice.
    declared_n = int((can_show & ~units.is_inferred).sum())
    considered = ~units.is_inferred if declared_n >= floor else np.ones(len(units), bool)
    shown, candidates = can_show & considered, (counts | units.is_lost) & considered
    total = evidence.weight[candidates].sum()
    coverage = rounded(evidence.weight[shown].sum() / total) if total else None
    is_thin = coverage is not None and coverage < MIN_COVERAGE
    # Units without usage show such a figure trivially. They must not carry it while the others are hidden.
    n = int((shown & (units.answered > 0) if is_thin and definition.needs_usage else shown).sum())
    reasons = ["needs " + count(floor - n, "more unit")] if n < floor else []
    if declared_n < floor and (shown & units.is_inferred).any():
        reasons.append("the pattern is inferred: declare it (callshape workloads prints the config)")
    weight = _at_traffic_shares(evidence, counts & considered, shown)
    flags = _add_doubts(evidence, name, shown, weight, np.abs(top[shown]), reasons)
    if is_thin:
        reasons += _gaps(evidence, candidates, shown, definition.lack)
    basis: Basis = "heuristic" if n < floor else "calibrated" if reasons else "measured"
    return Standing(considered, shown, weight, n, coverage, basis, reasons, flags)


def figure(evidence: Evidence, hidden: Scenarios | None, name: str, pattern: Pattern, stand: Standing) -> Figure:
    definition, units = DEFINITIONS[name], evidence.units
    observed, support, interval = observe(evidence, definition, stand, by_labels=name in OUTCOME_FIGURES)
    basis, reasons, flags = stand.basis, [*stand.reasons], [*stand.flags]
    if observed is not None and interval and hidden:
        likely, *extremes = (_value_in(scenario, definition, stand) for scenario in hidden)
        is_biased = not interval.low <= likely <= interval.high and abs(likely - observed) > MIN_BIAS * abs(observed)
        if is_biased and np.isfinite(likely):
            basis = "calibrated" if basis == "measured" else basis
            reasons.append(f"units that are unfinished or lack counts would move it to about {likely:.3g}")
            flags.append("hidden units")
        interval = _widened(interval, observed, [likely, *extremes], definition)
    if observed is None and stand.shown.any():
        has_hidden_support = (units.counts & ~stand.shown & (definition.terms(evidence)[1] > 0)).any()
        if name == COST_FIGURE:
            why = "no unit that succeeded has a known cost" if has_hidden_support else definition.without_support
            basis, reasons = "heuristic", [*reasons, why]
        elif stand.n:
            observed, reasons = 0.0, [*reasons, f"0 because {definition.without_support}"]
    if name == COST_FIGURE and basis == "measured":
        billed, cost = ((stand.weight * usd[stand.shown]).sum() for usd in (units.billed_usd, units.cost_usd))
        if billed < MIN_BILLED_SHARE * cost * (1 - 1e-9):
            which = f"{1 - billed / cost:.0%} of it is at" if billed else "at"
            basis, reasons = (
                "calibrated",
                [f"{which} list prices: import the provider's bill, or set callshape.cost_usd"],
            )
    starts = units.start_ns[stand.shown]
    applies: dict[Flag, bool] = {
        "low support": bool(stand.n) and support < MIN_SUPPORT,
        "heavy tail": bool(interval and interval.is_heavy_tailed),
        "short burst": basis != "heuristic" and starts.max() - starts.min() < DAY_NS,
    }
    prior = getattr(PRIORS[pattern], name, None)
    return Figure(
        value=prior if basis == "heuristic" else observed,
        basis=basis,
        n=int((stand.shown & ~evidence.is_estimated).sum()) if name == "failure_rate" else stand.n,
        coverage=stand.coverage,
        support=support,
        observed=observed,
        prior=prior,
        low=rounded(interval.low) if interval else None,
        high=rounded(interval.high) if interval else None,
        reason="; ".join(reasons) or None,
        flags=[flag for flag, is_set in applies.items() if is_set] + flags,
        more_traces=interval.more_units if interval else None,
    )


class Observation(NamedTuple):
    value: float | None  # None where the denominator is 0
    support: int  # units in the denominator
    interval: Interval | None


def observe(evidence: Evidence, definition: Definition, stand: Standing, *, by_labels: bool) -> Observation:
    """`by_labels` says that the terms depend on `success`, which a sample of labels may have estimated."""
    top, bottom = _of_shown(definition.terms(evidence), stand)
    if not (support := int(np.count_nonzero(bottom))):
        return Observation(None, 0, None)
    value = rounded((stand.weight * top).sum() / (stand.weight * bottom).sum())
    judged = None
    if by_labels and (is_estimated := evidence.is_estimated[stand.shown]).any():
        support, judged = int(np.count_nonzero(bottom[~is_estimated])), int((~is_estimated).sum())
        noisy = replace(evidence.units, success=evidence.units.success + evidence.label_noise)
        top, bottom = _of_shown(definition.terms(replace(evidence, units=noisy)), stand)
    if support < MIN_SUPPORT or (stand.weight * bottom).sum() <= 0:
        return Observation(value, support, None)
    days = evidence.units.start_ns[stand.shown] // DAY_NS
    found = ratio_interval(top, bottom, stand.weight, definition.scale, days, judged)
    return Observation(value, support, found._replace(low=min(found.low, value), high=max(found.high, value)))


def _of_shown(terms: Terms, stand: Standing) -> Terms:
    return terms[0][stand.shown], terms[1][stand.shown]


def _at_traffic_shares(evidence: Evidence, counted: Mask, shown: Mask) -> Values:
    """The weights of the shown units, scaled so that a workload that hides more of its units does not count less."""
    units, weight = evidence.units, evidence.weight
    if (counted == shown).all():
        return weight[shown]
    traffic, seen, number = (by_workload(units, values)[shown] for values in (weight * counted, weight * shown, shown))
    return weight[shown] * np.where(number >= MIN_SUPPORT, traffic / seen, 1)


def _add_doubts(
    evidence: Evidence, name: str, shown: Mask, weight: Values, amounts: Values, reasons: list[str]
) -> list[Flag]:
    """Adds the reasons of the workloads in doubt, if they hold over a tenth of the units or of the figure."""
    if not evidence.doubts:
        return []
    workloads = evidence.units.workload[shown]
    present = workloads.tally()
    doubts = [(w, doubt) for w in present for doubt in evidence.doubts.get(w, []) if name in doubt.figures]
    is_doubted = workloads.is_in(*(workload for workload, _ in doubts))
    if not any(part[is_doubted].sum() > (1 - MIN_COVERAGE) * part.sum() for part in (weight, weight * amounts)):
        return []
    doubts.sort(key=lambda pair: -present[pair[0]])
    reasons += [(f"{w}: " if len(present) > 1 else "") + doubt.reason for w, doubt in doubts[:_WORKLOADS_NAMED]]
    return list(dict.fromkeys(doubt.flag for _, doubt in doubts))


def _gaps(evidence: Evidence, candidates: Mask, shown: Mask, lack: str) -> list[str]:
    causes = evidence.units.left_out[candidates & ~shown]
    hidden = [(int(causes.is_in(cause).sum()), remedy) for cause, remedy in [(None, lack), *LOST_UNITS.items()]]
    return [f"{number:,} of {candidates.sum():,} {remedy}" for number, remedy in hidden if number]


def _value_in(scenario: Evidence, definition: Definition, stand: Standing) -> float:
    """The figure over every unit, lost and pending ones too. NaN where it has no denominator."""
    units = scenario.units
    top, bottom = definition.terms(scenario)
    chosen = stand.considered & (units.counts | units.is_lost | units.is_pending) & np.isfinite(top + bottom)
    weight = _at_traffic_shares(scenario, chosen | (stand.considered & units.counts), chosen)
    total = float((weight * bottom[chosen]).sum())
    return float((weight * top[chosen]).sum()) / total if total > 0 else np.nan


def _widened(interval: Interval, value: float, others: list[float], definition: Definition) -> Interval:
    """Moves each end out by as much as the hidden units could move the value that way."""
    low = interval.low - (value - float(np.nanmin([value, *others])))
    high = interval.high + (float(np.nanmax([value, *others])) - value)
    is_rate = definition.scale in ("proportion", "share")
    return interval._replace(
        low=low if definition.scale == "signed" else max(low, 0), high=min(high, 1) if is_rate else high
    )


def calibrated_figure(evidence: Evidence, hidden: Scenarios | None, name: str, pattern: Pattern, floor: int) -> Figure:
    return figure(evidence, hidden, name, pattern, standing(evidence, name, DEFINITIONS[name], floor))
