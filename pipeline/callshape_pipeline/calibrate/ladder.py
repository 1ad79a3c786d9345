"""Puts a figure on the ladder: the units behind it, its value, interval and basis, and what would promote it."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from callshape_pipeline.calibrate.evidence import Doubt, Evidence
from callshape_pipeline.calibrate.figures import DEFINITIONS, Definition, Terms
from callshape_pipeline.calibrate.missing_data import Imputations
from callshape_pipeline.calibrate.units import by_workload
from callshape_pipeline.core.clock import DAY_NS
from callshape_pipeline.stats.arrays import Mask, Values, rounded
from callshape_pipeline.stats.intervals import Interval, ratio_interval, with_excess
from callshape_pipeline.wording.amounts import count
from callshape_schemas.causes import LOST_UNITS
from callshape_schemas.priors import COST_FIGURE, OUTCOME_FIGURES, PRIORS, Basis, Pattern
from callshape_schemas.table import Figure, Flag
from callshape_schemas.thresholds import MIN_BIAS, MIN_BILLED_SHARE, MIN_COVERAGE, MIN_SUPPORT

_WORKLOADS_NAMED = 3  # in a reason


class Sample(NamedTuple):
    """The units behind a figure, and the basis that they earn it."""

    considered: Mask  # all that it is meant to describe
    has_value: Mask  # those that can show it
    weight: Values  # of those; each workload keeps its share of the traffic
    n: int
    coverage: float | None
    basis: Basis
    reasons: list[str]
    flags: list[Flag]


def sample_for(evidence: Evidence, name: str, definition: Definition, floor: int) -> Sample:
    units = evidence.units
    numerator, denominator = definition.terms(evidence)
    is_counted = units.is_counted
    can_show = is_counted & np.isfinite(numerator + denominator)
    # Units with an inferred pattern stay out once the declared ones suffice.
    declared_n = units.number(can_show & ~units.is_inferred)
    considered = ~units.is_inferred if declared_n >= floor else np.ones(len(units), bool)
    has_value, candidates = can_show & considered, (is_counted | units.is_lost) & considered
    total = evidence.weight[candidates].sum()
    coverage = rounded(evidence.weight[has_value].sum() / total) if total else None
    is_thin = coverage is not None and coverage < MIN_COVERAGE
    # Units without usage show such a figure trivially. They must not carry it while the others are hidden.
    n = units.number(has_value & (units.answered > 0) if is_thin and definition.needs_usage else has_value)
    # More units would not help where there are enough, and they cannot show it.
    lacks_units = n < floor and not (is_thin and units.number(candidates) >= floor)
    reasons = ["needs " + count(floor - n, "more unit")] if lacks_units and (n or not is_thin) else []
    if declared_n < floor and (has_value & units.is_inferred).any():
        reasons.append("the pattern is inferred: declare it (callshape workloads prints the config)")
    weight = _at_traffic_shares(evidence, is_counted & considered, has_value)
    doubts = _doubts(evidence, name, has_value, weight, np.abs(numerator[has_value]))
    is_in_doubt = reasons or is_thin or not all(doubt.is_only_flagged for doubt in doubts)
    basis: Basis = "heuristic" if n < floor else "calibrated" if is_in_doubt else "measured"
    reasons += [doubt.reason for doubt in doubts[:_WORKLOADS_NAMED]]
    reasons += _gaps(evidence, candidates, has_value, definition.lack) if is_thin else []
    flags = list(dict.fromkeys(doubt.flag for doubt in doubts))
    return Sample(considered, has_value, weight, n, coverage, basis, reasons, flags)


def figure(evidence: Evidence, imputed: Imputations | None, name: str, pattern: Pattern, sample: Sample) -> Figure:
    definition, units = DEFINITIONS[name], evidence.units
    observed, support, interval = observe(evidence, definition, sample, by_labels=name in OUTCOME_FIGURES)
    basis, reasons, flags = sample.basis, [*sample.reasons], [*sample.flags]
    if observed is not None and interval and imputed:
        likely, *extremes = (_value_in(scenario, definition, sample) for scenario in imputed)
        is_biased = not interval.low <= likely <= interval.high and abs(likely - observed) > MIN_BIAS * abs(observed)
        if is_biased and np.isfinite(likely):
            basis = "calibrated" if basis == "measured" else basis
            reasons.append(f"units that are unfinished or lack counts would move it to about {likely:.3g}")
            flags.append("hidden units")
        interval = _widened(interval, observed, [likely, *extremes], definition)
    if observed is None and sample.has_value.any():
        is_hidden = units.is_counted & sample.considered & ~sample.has_value
        has_hidden_support = (definition.terms(evidence)[1][is_hidden] > 0).any()
        if name == COST_FIGURE:
            why = "no unit that succeeded has a known cost" if has_hidden_support else definition.without_support
            basis, reasons = "heuristic", [*reasons, why]
        elif has_hidden_support:
            basis, reasons = "heuristic", [*reasons, f"the only units that could show it {definition.lack}"]
        elif sample.n:
            observed, reasons = 0.0, [*reasons, f"0 because {definition.without_support}"]
    if name == COST_FIGURE and basis == "measured":
        billed, cost = ((sample.weight * usd[sample.has_value]).sum() for usd in (units.confirmed_usd, units.cost_usd))
        if billed < MIN_BILLED_SHARE * cost * (1 - 1e-9):
            which = f"{1 - billed / cost:.0%} of it is at" if billed else "at"
            which += " expected or" * bool(units.discount_usd[sample.has_value & (units.confirmed_usd == 0)].any())
            basis = "calibrated"
            reasons.insert(0, f"{which} list prices: import the provider's bill, or set callshape.cost_usd")
    starts, last_starts = units.start_ns[sample.has_value], units.last_start_ns[sample.has_value]
    applies: dict[Flag, bool] = {
        "low support": bool(sample.n) and support < MIN_SUPPORT,
        "heavy tail": bool(interval and interval.is_heavy_tailed),
        "short burst": basis != "heuristic" and last_starts.max() - starts.min() < DAY_NS,
    }
    prior = getattr(PRIORS[pattern], name, None)
    return Figure(
        value=prior if basis == "heuristic" else observed,
        basis=basis,
        n=units.number(sample.has_value & (~evidence.is_estimated | units.is_labelled))
        if name == "failure_rate"
        else sample.n,
        coverage=sample.coverage,
        support=support,
        observed=observed,
        prior=prior,
        low=rounded(interval.low) if interval else None,
        high=rounded(interval.high) if interval else None,
        reason="; ".join(reasons) or None,
        reasons=reasons,
        flags=[flag for flag, is_set in applies.items() if is_set] + flags,
        more_traces=interval.more_units if interval else None,
    )


class Observation(NamedTuple):
    value: float | None  # None where the denominator is 0
    support: int  # units in the denominator
    interval: Interval | None


def observe(evidence: Evidence, definition: Definition, sample: Sample, *, by_labels: bool) -> Observation:
    """`by_labels` says that the terms depend on `success`, which a sample of labels may have estimated."""
    numerator, denominator = _with_value(definition.terms(evidence), sample)
    counts = evidence.units.count[sample.has_value]
    if not (support := int(counts[denominator != 0].sum())):
        return Observation(None, 0, None)
    value = rounded((sample.weight * numerator).sum() / (sample.weight * denominator).sum())
    units, days = evidence.units, evidence.units.start_ns[sample.has_value] // DAY_NS
    terms, judged = (numerator, denominator), None
    if by_labels and (is_estimated := evidence.is_estimated[sample.has_value]).any():
        support = int(counts[(denominator != 0) & ~is_estimated].sum())
        judged = float(counts @ evidence.label_worth[sample.has_value])
        noisy = replace(units, success=units.success + evidence.label_noise)
        terms = _with_value(definition.terms(replace(evidence, units=noisy)), sample)
    if support < MIN_SUPPORT or (sample.weight * terms[1]).sum() <= 0:
        return Observation(value, support, None)
    # Terms that are both set to 0 do not vary, though their columns may.
    spread, varies = units.spread[sample.has_value], (terms[0] != 0) | (terms[1] != 0)

    def moments(ratio: float) -> tuple[Values, Values]:
        residual = dict(zip(definition.varying, (1, -ratio), strict=False))
        return spread.covariance(residual, residual) * varies, spread.third_moment(residual) * varies

    interval = partial(ratio_interval, weight=sample.weight, scale=definition.scale, counts=counts, moments=moments)
    if judged and (units.is_audit & np.isfinite(units.judge_success))[sample.has_value].any():
        # The judge shows how days differ. The few labels of each day would only add their noise to that.
        by_day, by_unit = (interval(numerator, denominator, days=own) for own in (days, None))
        found = with_excess(interval(*terms, judged=judged), value, by_day, by_unit, definition.scale)
    else:
        found = interval(*terms, days=days, judged=judged)
    return Observation(value, support, found._replace(low=min(found.low, value), high=max(found.high, value)))


def _with_value(terms: Terms, sample: Sample) -> Terms:
    return terms[0][sample.has_value], terms[1][sample.has_value]


def _at_traffic_shares(evidence: Evidence, counted: Mask, has_value: Mask) -> Values:
    """The weights of the units with a value, scaled so that a workload with more gaps does not count less."""
    units, weight = evidence.units, evidence.weight
    if (counted == has_value).all():
        return weight[has_value]
    traffic, seen, number = (
        by_workload(units, values)[has_value]
        for values in (weight * counted, weight * has_value, units.count * has_value)
    )
    return weight[has_value] * np.where(number >= MIN_SUPPORT, traffic / seen, 1)


def _doubts(evidence: Evidence, name: str, has_value: Mask, weight: Values, amounts: Values) -> list[Doubt]:
    """Those of the workloads in doubt, if they hold over a tenth of the units or of the figure."""
    if not evidence.doubts:
        return []
    workloads = evidence.units.workload[has_value]
    present = workloads.tally(evidence.units.count[has_value])
    found = [(w, doubt) for w in present for doubt in evidence.doubts.get(w, []) if name in doubt.figures]

    def matter(some: list[tuple[str, Doubt]]) -> bool:
        is_doubted = workloads.is_in(*(workload for workload, _ in some))
        return any(part[is_doubted].sum() > (1 - MIN_COVERAGE) * part.sum() for part in (weight, weight * amounts))

    lowering = [pair for pair in found if not pair[1].is_only_flagged]
    found = found if matter(lowering) else [pair for pair in found if pair[1].is_only_flagged]
    found.sort(key=lambda pair: (pair[1].is_only_flagged, -present[pair[0]]))
    named = [doubt._replace(reason=f"{w}: " * (len(present) > 1) + doubt.reason) for w, doubt in found]
    return named if matter(found) else []


def _gaps(evidence: Evidence, candidates: Mask, has_value: Mask, lack: str) -> list[str]:
    units, remedies = evidence.units, [(None, lack), *LOST_UNITS.items()]
    missing = [(units.number(candidates & ~has_value & units.left_out.is_in(cause)), fix) for cause, fix in remedies]
    return [f"{number:,} of {units.number(candidates):,} {remedy}" for number, remedy in missing if number]


def _value_in(scenario: Evidence, definition: Definition, sample: Sample) -> float:
    """The figure over every unit, lost and pending ones too. NaN where it has no denominator."""
    units = scenario.units
    numerator, denominator = definition.terms(scenario)
    chosen = (
        sample.considered & (units.is_counted | units.is_lost | units.is_pending) & np.isfinite(numerator + denominator)
    )
    weight = _at_traffic_shares(scenario, chosen | (sample.considered & units.is_counted), chosen)
    total = float((weight * denominator[chosen]).sum())
    return float((weight * numerator[chosen]).sum()) / total if total > 0 else np.nan


def _widened(interval: Interval, value: float, others: list[float], definition: Definition) -> Interval:
    """Moves each end out by as much as the hidden units could move the value that way."""
    low = interval.low - (value - float(np.nanmin([value, *others])))
    high = interval.high + (float(np.nanmax([value, *others])) - value)
    is_rate = definition.scale in ("proportion", "share")
    return interval._replace(
        low=low if definition.scale == "signed" else max(low, 0), high=min(high, 1) if is_rate else high
    )


def calibrated_figure(
    evidence: Evidence, imputed: Imputations | None, name: str, pattern: Pattern, floor: int
) -> Figure:
    return figure(evidence, imputed, name, pattern, sample_for(evidence, name, DEFINITIONS[name], floor))
