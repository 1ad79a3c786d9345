"""Finds where a workload changed: a lasting shift that is large, and too large for its own day-to-day variation.

Each metric becomes a series of daily values. stats/change_points.py finds the steps in such a series.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from callshape.pipeline.calibrate.units import ModelLines, Units
from callshape.pipeline.core.clock import DAY_NS, moment_of, start_of
from callshape.pipeline.pricing.formula import TYPICAL_RATES
from callshape.pipeline.stats.arrays import Integers, Values
from callshape.pipeline.stats.change_points import DailySeries, find_steps, has_any_step
from callshape.schemas.causes import CHANGE_CAUSES, TRAFFIC_CAUSES, ChangeCause
from callshape.schemas.table import WorkloadChange
from callshape.schemas.thresholds import (
    MIN_CHANGE_RATIO,
    MIN_FAILURE_GAP,
    MIN_LABELLED_SHARE,
    MIN_MODEL_SHARE_GAP,
    MIN_STEP_UNITS,
)

# At typical rates: a change in hits matters by what it does to the price of input, and output weighs more than input.
CACHE_DISCOUNT = 1 - TYPICAL_RATES.cache_read / TYPICAL_RATES.input
OUTPUT_PRICE_RATIO = TYPICAL_RATES.output / TYPICAL_RATES.input
_MODELS_WATCHED = 3  # a workload's costliest
_SAME_EVENT_NS = 2 * DAY_NS  # shifts this close together are one change
_SWITCH_SHARE = 0.8  # a model that had this share of units and now has the rest of it was switched off
_WHILE_YOUNG = ("model", "price")  # what a unit shows rightly before it has ended
_SILENT_DAYS, _HISTORY_DAYS = 2, 7  # to call a workload silent


class _Metric(NamedTuple):
    """A ratio of sums over units. A unit whose `numerator` or `denominator` is NaN does not show it."""

    cause: ChangeCause
    numerator: Values
    denominator: Values
    is_share: bool = False  # from 0 to 1; other metrics are compared as logarithms
    matters: Callable[[float, float], bool] = lambda a, b: max(a, b) >= MIN_CHANGE_RATIO * min(a, b)
    shown_as: Callable[[float], float] = lambda level: level


def find_changes(units: Units, lines: ModelLines, as_of_ns: int) -> list[WorkloadChange]:
    """The changes of one workload, oldest first. `units` are those that count or are young, in order of time."""
    if len(units) < 2 * MIN_STEP_UNITS:
        return []
    spend = _spend_by_model(units, lines)
    day_numbers, day_of_unit = np.unique(units.start_ns // DAY_NS, return_inverse=True)
    found = [*_sudden_switch(units, spend)]
    if len(day_numbers) > 1:
        metrics = list(_metrics(units, spend))
        series = [_daily(metric, units, day_numbers, day_of_unit) for metric in metrics]
        for metric, own, is_suspect in zip(metrics, series, has_any_step(series), strict=True):
            found += _steps_of(metric, own, units, day_of_unit, spend) if is_suspect else []
        found += _volume_changes(units, as_of_ns)
    return _one_for_each_event(found)


def _metrics(units: Units, spend: dict[str, Values]) -> Iterator[_Metric]:
    ones, total = np.ones(len(units)), sum(spend.values(), np.zeros(len(units)))
    for own in spend.values() if len(spend) > 1 else ():
        yield _Metric("model", own, total, True, lambda a, b: abs(a - b) >= MIN_MODEL_SHARE_GAP)
    with_counts = units.input_tokens - units.input_without_cache
    paid_input = with_counts - CACHE_DISCOUNT * units.cache_reads
    yield _Metric("cache", paid_input, with_counts, shown_as=lambda level: (1 - level) / CACHE_DISCOUNT)
    yield _Metric("turns", np.where(units.answered > 0, units.turns, np.nan), ones)
    yield _Metric("tokens", units.input_tokens + units.output_tokens, units.answered)
    yield _Metric("tokens", units.input_tokens + OUTPUT_PRICE_RATIO * units.output_tokens, units.answered)
    # Labels on only some units would look like a change on the day that judging began.
    success = units.success if units.is_labelled.mean() >= MIN_LABELLED_SHARE else units.own_success
    yield _Metric(
        "failures",
        1 - success,
        ones,
        True,
        lambda a, b: max(a, b) >= max(MIN_CHANGE_RATIO * min(a, b), min(a, b) + MIN_FAILURE_GAP),
    )
    weighed_tokens = paid_input + units.input_without_cache + OUTPUT_PRICE_RATIO * units.output_tokens
    # Without billed rates, or the day on which the imported bills end would look like a change.
    yield _Metric("price", (units.cost_usd + units.discount_usd) * 1e6, weighed_tokens)


def _spend_by_model(units: Units, lines: ModelLines) -> dict[str, Values]:
    """Each unit's spend on each of the costliest models. Unpriced calls count by their tokens, at the usual rate."""
    own, unit_of_line = lines.of_units(units)
    tokens = np.maximum(own.input_tokens + OUTPUT_PRICE_RATIO * own.output_tokens, own.calls)
    is_priced = own.cost_usd > 0
    usual_rate = own.cost_usd[is_priced].sum() / tokens[is_priced].sum() if is_priced.any() else 1
    usd = np.where(is_priced, own.cost_usd, tokens * usual_rate) * own.kind.is_in("chat")
    totals = np.bincount(own.family.codes, usd * units.weight[unit_of_line])
    costliest = [code for code in np.argsort(-totals, kind="stable")[:_MODELS_WATCHED] if totals[code] > 0]
    return {
        own.family.names[code]: np.bincount(unit_of_line, usd * (own.family.codes == code), len(units)).astype(
            np.float64
        )
        for code in costliest
    }


def _weighted_terms(metric: _Metric, units: Units) -> tuple[Values, Values]:
    """The weighted numerator and denominator, with 0 for the units that do not show the metric."""
    shows = np.isfinite(metric.numerator) & (metric.denominator > 0)
    if metric.cause not in _WHILE_YOUNG:
        shows &= ~units.is_young
    return np.where(shows, metric.numerator * units.weight, 0), np.where(shows, metric.denominator * units.weight, 0)


def _daily(metric: _Metric, units: Units, day_numbers: Integers, day_of_unit: Integers) -> DailySeries:
    numerator, denominator = _weighted_terms(metric, units)
    numerators, denominators, counts, squares = (
        np.bincount(day_of_unit, v) for v in (numerator, denominator, denominator > 0, denominator**2)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        level, effective_units = numerators / denominators, denominators**2 / squares
        if metric.is_share:  # the arcsine gives a share the same variance at any level
            values, variances = np.arcsin(np.sqrt(np.clip(level, 0, 1))), 0.25 / effective_units
        else:
            spread = np.nansum((numerator / level[day_of_unit] - denominator) ** 2) / max(squares.sum(), 1e-300)
            values, variances = np.log(level), spread / effective_units
    return DailySeries.of(day_numbers, values, variances, counts, is_share=metric.is_share)


def _steps_of(
    metric: _Metric, series: DailySeries, units: Units, day_of_unit: Integers, spend: dict[str, Values]
) -> Iterator[WorkloadChange]:
    numerator, denominator = _weighted_terms(metric, units)

    def first_unit(day: int) -> int:
        return int(day_of_unit.searchsorted(day))

    def level(first_day: int, end_day: int) -> float:
        chosen = slice(first_unit(first_day), first_unit(end_day))
        return float(numerator[chosen].sum() / denominator[chosen].sum())

    for start, day, end in find_steps(series, lambda s, k, e: metric.matters(level(s, k), level(k, e))):
        before, after = level(start, day), level(day, end)
        # The change came on that day or the one before: at the unit that best parts the two levels.
        near = slice(first_unit(day - 1), first_unit(day + 1))
        leaning = np.sign(after - before) * (numerator[near] - (before + after) / 2 * denominator[near])
        split = near.start + int(np.argmin(np.concatenate([[0], leaning.cumsum()[:-1]])))
        since = start_of(int(units.start_ns[split]))
        if metric.cause == "model":
            old, new = _loser_and_gainer(spend, slice(first_unit(start), split), slice(split, first_unit(end)))
            yield WorkloadChange(since=since, cause="model", before=old, after=new)
        else:
            levels = [round(metric.shown_as(value), 4) + 0.0 for value in (before, after)]
            yield WorkloadChange(since=since, cause=metric.cause, before=levels[0], after=levels[1])


def _loser_and_gainer(spend: dict[str, Values], before: slice, after: slice) -> tuple[str, str]:
    totals = [sum(usd[side].sum() for usd in spend.values()) or 1 for side in (before, after)]
    gain = {model: usd[after].sum() / totals[1] - usd[before].sum() / totals[0] for model, usd in spend.items()}
    return min(gain, key=gain.__getitem__), max(gain, key=gain.__getitem__)


def _sudden_switch(units: Units, spend: dict[str, Values]) -> Iterator[WorkloadChange]:
    """A switch of the costliest model, which shows within a few units, long before two days have passed."""
    if len(spend) < 2:
        return
    models, amounts = list(spend), np.stack(list(spend.values()))
    spending = np.flatnonzero(amounts.any(axis=0))
    leader = amounts[:, spending].argmax(axis=0)
    if len(leader) < 2 * MIN_STEP_UNITS:
        return
    newest = int(np.bincount(leader[-MIN_STEP_UNITS:]).argmax())
    is_new = leader == newest
    split = int(np.argmin(np.concatenate([[0], np.where(is_new, 1, -1).cumsum()[:-1]])))
    if not MIN_STEP_UNITS <= split <= len(leader) - MIN_STEP_UNITS:
        return
    # A model that had such a run before, as in a nightly batch, takes turns with the other.
    longest_run = np.convolve(is_new[:split], np.ones(MIN_STEP_UNITS), "valid").max()
    is_switch = is_new[split:].mean() >= _SWITCH_SHARE and is_new[:split].mean() <= 1 - _SWITCH_SHARE
    if is_switch and longest_run < _SWITCH_SHARE * MIN_STEP_UNITS:
        old = models[int(np.bincount(leader[:split][~is_new[:split]]).argmax())]
        since = start_of(int(units.start_ns[spending[split]]))
        yield WorkloadChange(since=since, cause="model", before=old, after=models[newest])


def _volume_changes(units: Units, as_of_ns: int) -> Iterator[WorkloadChange]:
    """Changes in units a day, over whole days only; and the end of all traffic."""
    day_of_unit = units.start_ns // DAY_NS - units.start_ns[0] // DAY_NS
    whole_days = int(as_of_ns // DAY_NS - units.start_ns[0] // DAY_NS)
    volumes, counts = (
        np.bincount(day_of_unit, w, whole_days)[1:whole_days] for w in (units.weight, np.ones(len(units)))
    )
    days = units.start_ns[0] // DAY_NS + 1 + np.arange(len(volumes))
    active = int(day_of_unit[-1])  # of these days, those up to the last that has a unit
    longest_pause_ns = np.diff(units.start_ns).max()
    silence_ns = as_of_ns - max(units.start_ns[-1], min(units.end_ns.max(), as_of_ns))
    was_steady = active >= _HISTORY_DAYS and len(units) / active * silence_ns / DAY_NS >= MIN_STEP_UNITS
    if was_steady and silence_ns > max(_SILENT_DAYS * DAY_NS, 2 * longest_pause_ns):
        usual = round(float(volumes[:active][-_HISTORY_DAYS:].mean()), 1)
        yield WorkloadChange(since=moment_of(int(units.start_ns[-1])), cause="silent", before=usual, after=0)
        days, volumes, counts = days[: active - 1], volumes[: active - 1], counts[: active - 1]
    unit_weight = units.weight.mean()
    series = DailySeries.of(days, np.log(volumes + unit_weight / 2), 1 / (counts + 0.5), counts + 1)

    def matters(start: int, day: int, end: int) -> bool:
        return bool(abs(series.step(start, day, end)) >= np.log(MIN_CHANGE_RATIO))

    for start, day, end in find_steps(series, matters):
        before = float(volumes[start:day].mean())
        after = before * float(np.exp(series.step(start, day, end)))  # like for like, whichever weekdays followed
        since = moment_of(int(days[day]) * DAY_NS)
        yield WorkloadChange(since=since, cause="volume", before=round(before, 1), after=round(after, 1))


def _one_for_each_event(found: list[WorkloadChange]) -> list[WorkloadChange]:
    """A new model changes tokens and price too. Of shifts that come together, the first cause stands for all.

    Volume stays apart, since no other cause explains it.
    """
    kept: list[WorkloadChange] = []
    for change in sorted(found, key=lambda change: CHANGE_CAUSES.index(change.cause)):
        is_traffic = change.cause in TRAFFIC_CAUSES
        near = (other for other in kept if abs(change.since - other.since).total_seconds() * 1e9 < _SAME_EVENT_NS)
        if is_traffic or not any(near):
            kept.append(change)
    return sorted(kept, key=lambda change: change.since)
