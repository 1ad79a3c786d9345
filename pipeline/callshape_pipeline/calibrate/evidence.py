"""Decides, workload by workload, what a window's units are evidence of: their period, their labels, their cache."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from callshape_pipeline.calibrate.changes import find_changes
from callshape_pipeline.calibrate.label_sample import judge_by_labels
from callshape_pipeline.calibrate.summaries import load_traffic, load_units
from callshape_pipeline.calibrate.units import ModelLines, Selection, Summaries, Traffic, by_workload
from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.clock import TimeRange, nanoseconds
from callshape_pipeline.stats.arrays import Mask, Values
from callshape_pipeline.store.database import Database, query
from callshape_pipeline.wording.amounts import count
from callshape_schemas.causes import STARTS_A_PERIOD, LeftOut, left_out_by
from callshape_schemas.priors import COST_FIGURE, FIGURES, OUTCOME_FIGURES
from callshape_schemas.table import Flag, Period, WorkloadChange
from callshape_schemas.thresholds import (
    MAX_INPUT_WITHOUT_CACHE,
    MAX_INPUT_WITHOUT_PRICE,
    MIN_COVERAGE,
    MIN_LOOKBACK_DAYS,
    MIN_STEP_UNITS,
)

_ONLY_SPEND = (LeftOut.ENVIRONMENT, LeftOut.EXCLUDED, LeftOut.ONLY_EMBEDS)
_FRAGMENTS: dict[str, tuple[str, tuple[str, ...]]] = {  # by cause, the reason and the figures in doubt
    "sampled": (
        "its conversations are fragments, as their traces are sampled: keep them whole, and set whole_units",
        FIGURES,
    ),
    "lost context": ("each of its steps is a trace of its own: see callshape doctor", FIGURES),
    "waiting": (
        "its runs pause, and nothing joins each to its resumption: see callshape doctor",
        ("turns_per_outcome", COST_FIGURE),
    ),
}

EVIDENCE_ARRAYS = ("weight", "shows_cache", "label_noise", "label_worth", "least_success")

Changes = dict[str, list[WorkloadChange]]  # by workload, oldest first


class Doubt(NamedTuple):
    """Why some of a workload's figures are at best calibrated."""

    flag: Flag
    reason: str
    figures: tuple[str, ...] = FIGURES
    is_only_flagged: bool = False  # they keep their basis, since without this evidence they would have it too


@dataclass(frozen=True)
class Evidence:
    units: Summaries
    lines: ModelLines
    # What a unit weighs in a figure. The units of a period are scaled up to their workload's traffic in the window.
    weight: Values
    shows_cache: Mask
    # Where a sample of labels stands for other units: adding this to `success` gives it the sample's variance.
    label_noise: Values
    # How many plain labels its outcome is worth: 0 if it is estimated, and over 1 where a judge sorts the rest.
    label_worth: Values
    least_success: Values  # the lowest chance that a few labels leave possible
    doubts: dict[str, list[Doubt]]  # by workload, as are the next two
    changes: Changes
    periods: dict[str, Period]

    def __getitem__(self, selection: Selection) -> "Evidence":
        return replace(self, **{name: getattr(self, name)[selection] for name in ("units", *EVIDENCE_ARRAYS)})

    @property
    def is_estimated(self) -> Mask:
        found: Mask = self.label_worth == 0
        return found


def load_evidence(db: Database, window: Window, floor: int) -> Evidence:
    return load_evidence_and_changes(db, window, floor)[0]


def load_evidence_and_changes(db: Database, window: Window, floor: int) -> tuple[Evidence, Changes]:
    """A window's units, with those from before each workload's last change left out; and the changes of all the days
    that were searched, which may be more than the window's.
    """
    lookback = window._replace(days=max(window.days, MIN_LOOKBACK_DAYS))
    changes = changes_by_workload(db, lookback, traffic := load_traffic(db, lookback))
    recent = {name: [c for c in found if window.range.holds(c.since)] for name, found in changes.items()}
    cuts = {name: nanoseconds(last.since) for name, found in recent.items() if (last := _start_of_period(found))}
    if cuts or window != lookback:
        traffic = load_traffic(db, window, cuts)
    evidence = weigh_evidence(traffic, floor, recent)
    for workload, reason, figures in query(db, "calibration/list_doubts", org=window.org, days=window.days).iter_rows():
        evidence.doubts.setdefault(workload, []).append(Doubt("contradicted", reason, tuple(figures)))
    return evidence, changes


def changes_by_workload(db: Database, window: Window, traffic: Traffic) -> Changes:
    def one_by_one(name: str, is_in_tables: bool, period: TimeRange, number: float) -> Traffic | None:
        found = load_units(db, window, name, period, number)
        return found and _judged(found, is_in_tables)

    changes = {}
    for name, places in traffic.units.workload.groups():
        if traffic.units.count[places].sum() >= 2 * MIN_STEP_UNITS:
            own = Traffic(traffic.units[places], traffic.lines)
            is_in_tables = bool(own.units.is_counted.any())
            zoom = partial(one_by_one, name, is_in_tables)
            changes[name] = find_changes(_judged(own, is_in_tables), window.range.end_ns, zoom)
    return changes


def _judged(traffic: Traffic, is_in_tables: bool) -> Traffic:
    """A workload is judged on its units that count. One that counts in no table still costs, and is judged on all."""
    units = traffic.units
    counts = units.is_counted | (units.is_pending & units.is_young)
    chosen = np.flatnonzero(counts if is_in_tables else units.left_out.is_in(*_ONLY_SPEND))
    return Traffic(units[chosen[np.argsort(units.start_ns[chosen], kind="stable")]], traffic.lines)


def _start_of_period(changes: list[WorkloadChange]) -> WorkloadChange | None:
    return next((change for change in reversed(changes) if change.cause in STARTS_A_PERIOD), None)


def weigh_evidence(traffic: Traffic, floor: int, changes: Changes | None = None) -> Evidence:
    """Without `changes`, all the units count, as they should where the question is what they cost."""
    units, changes = traffic.units, changes or {}
    weight, success, noise = units.weight.copy(), units.success.copy(), np.zeros(len(units))
    worth, least = np.ones(len(units)), units.success.copy()
    is_earlier = defaultdict[LeftOut, Mask](lambda: np.zeros(len(units), bool))
    doubts, periods = defaultdict[str, list[Doubt]](list), {}
    has_more_to_decide = (
        by_workload(
            units,
            units.is_labelled
            | units.outcome_source.is_in("attribute")
            | ~units.fragment.is_in(None)
            | ~units.unpriced_charge.is_in(None),
        )
        > 0
    )
    for name, places in units.workload.groups():
        last = _start_of_period(changes.get(name, []))
        if not last and not has_more_to_decide[places].any():
            continue
        own = units[places]
        is_counted = own.is_counted
        if last:
            is_before = (own.start_ns < nanoseconds(last.since)) & (is_counted | own.is_lost | own.is_pending)
            periods[name] = period = Period(**dict(last), units=own.number(is_counted & ~is_before))
            weight[places] = _period_weights(own, is_before, floor)
            if period.units >= floor:
                is_earlier[left_out_by(last.cause)][places], is_counted = is_before, is_counted & ~is_before
            else:
                doubts[name].append(Doubt("recent change", _too_new(period, floor)))
        judged = judge_by_labels(own, is_counted, weight[places], floor)
        success[places], least[places], noise[places], worth[places] = judged[:4]
        if judged.doubt:
            doubts[name].append(Doubt(*judged.doubt, OUTCOME_FIGURES, judged.is_only_flagged))
        for cause, number in own.fragment[is_counted].tally(own.count[is_counted]).items():
            if number > (1 - MIN_COVERAGE) * own.number(is_counted):
                doubts[name].append(Doubt("fragments", *_FRAGMENTS[cause]))
        if charges := own.unpriced_charge[is_counted].tally():
            reason = f"the cost leaves out {', '.join(charges)}, which has no price: see callshape doctor"
            doubts[name].append(Doubt("incomplete", reason, (COST_FIGURE,)))
    for cause, where in is_earlier.items():
        units = replace(units, left_out=units.left_out.with_value(where, cause))
    for name, model in _unpriced_models(units, traffic.lines).items():
        reason = f"the cost leaves out the units that use {model}, which has no price: see callshape doctor"
        doubts[name].append(Doubt("incomplete", reason, (COST_FIGURE,)))
    units, shows_cache = _despite_missing_cache_counts(replace(units, success=success))
    return Evidence(units, traffic.lines, weight, shows_cache, noise, worth, least, dict(doubts), changes, periods)


def _unpriced_models(units: Summaries, lines: ModelLines) -> dict[str, str]:
    """By workload, a model without a price, where such models take enough of the input to matter."""
    lines, unit_of_line = lines[lines.price_entry.is_in(None) & np.isnan(lines.cost_usd)].of_units(units)
    counted = units.weight * units.is_counted
    unpriced = np.bincount(unit_of_line, lines.input_tokens, len(units))
    missing, total = (by_workload(units, counted * tokens) for tokens in (unpriced, units.input_tokens))
    matters = (units.is_counted & (missing > MAX_INPUT_WITHOUT_PRICE * total))[unit_of_line]
    models = lines.model[matters]
    return {name: min(models[places].tally()) for name, places in units.workload[unit_of_line[matters]].groups()}


def _period_weights(units: Summaries, is_before: Mask, floor: int) -> Values:
    """Weights that put a workload's whole traffic on its current period.

    While that has under `floor` units, the earlier ones together make up the difference.
    """
    is_counted = units.is_counted
    new, old = units.number(is_counted & ~is_before), units.number(is_counted & is_before)
    weight = units.weight * np.where(is_before, min(1, max(0, floor - new) / max(old, 1)), 1)
    scaled: Values = weight * units.weight[is_counted].sum() / weight[is_counted].sum() if is_counted.any() else weight
    return scaled


def _too_new(period: Period, floor: int) -> str:
    wanted = "needs " + count(floor - period.units, "more unit")
    if period.cause == "model":
        return f"the model changed from {period.before}: {wanted} on the new one"
    return f"its {period.cause} changed on {period.since:%Y-%m-%d}: {wanted} since then"


def _despite_missing_cache_counts(units: Summaries) -> tuple[Summaries, Mask]:
    """Where little of a workload's input lacks cache counts, its units get a cost and show their cache all the same."""
    counted = units.weight * units.is_counted * np.isfinite(units.input_tokens)
    missing, total = (
        by_workload(units, counted * tokens) for tokens in (units.input_without_cache, units.input_tokens)
    )
    is_little = (missing <= MAX_INPUT_WITHOUT_CACHE * total) & np.isfinite(units.input_tokens)
    cost = np.where(
        np.isnan(units.cost_usd) & is_little & (units.calls_without_price == 0), units.priced_usd, units.cost_usd
    )
    return replace(units, cost_usd=cost), is_little | (units.input_without_cache == 0)
