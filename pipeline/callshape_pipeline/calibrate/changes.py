"""Finds where a workload changed: a lasting shift that is large, and too large for its own day-to-day variation.

Each metric of change_metrics.py is a series of daily values, in which stats/change_points.py finds the steps. Only to
place a step within its days are units read one by one.
"""

from collections.abc import Callable, Iterator

import numpy as np

from callshape_pipeline.calibrate.change_metrics import Metric, ModelSpend, daily_series, metrics, weighted_terms
from callshape_pipeline.calibrate.units import Summaries, Traffic
from callshape_pipeline.core.clock import DAY_NS, TimeRange, moment_of, start_of
from callshape_pipeline.stats.arrays import Integers, Mask, quantile
from callshape_pipeline.stats.change_points import DailySeries, find_steps, has_any_step
from callshape_schemas.causes import CHANGE_CAUSES, TRAFFIC_CAUSES
from callshape_schemas.table import WorkloadChange
from callshape_schemas.thresholds import (
    MIN_CHANGE_RATIO,
    MIN_MODEL_SHARE_GAP,
    MIN_RUNAWAY_RATIO,
    MIN_RUNAWAY_USD,
    MIN_SILENT_DAYS,
    MIN_STEP_UNITS,
)

_SAME_EVENT_NS = 2 * DAY_NS  # shifts this close together are one change
_USUAL_SHARE = 0.99  # of the units, far above which one is a runaway
_SWITCH_SHARE = 0.8  # a model that had this share of units and now has the rest of it was switched off
_SWITCH_UNITS = 20_000  # the newest, in whole days, among which a sudden switch is looked for
_MIN_UNITS_MISSED = 4  # for a model to have come or gone. The least switch, after ten units and for ten, misses five
_HISTORY_DAYS = 7  # of traffic, that a workload needs to be called silent

Zoom = Callable[[TimeRange, float], Traffic | None]  # gives the units of a range one by one, told how many there are


def find_changes(traffic: Traffic, as_of_ns: int, zoom: Zoom | None = None) -> list[WorkloadChange]:
    """The changes of one workload, oldest first. `traffic` has its units that count or are young, in order of time."""
    if traffic.units.number() < 2 * MIN_STEP_UNITS:
        return []
    traffic = Traffic(units := _without_runaways(traffic.units), traffic.lines)

    def one_by_one(rows: slice) -> Traffic:
        own = units[rows]
        period = TimeRange(int(own.start_ns[0]), int(own.last_start_ns.max()) + 1)
        found = zoom(period, own.number()) if zoom and own.number() > len(own) else None
        return found if found and len(found.units) else Traffic(own, traffic.lines)

    spend = ModelSpend(traffic)
    days, day_of_unit = np.unique(units.start_ns // DAY_NS, return_inverse=True)
    found: list[WorkloadChange] = []
    if rows := _rows_of_a_switch(traffic, spend, day_of_unit):
        found += _sudden_switch(one_by_one(rows), spend)
    if len(days) > 1:
        watched = list(metrics(units, spend))
        series = [daily_series(metric, traffic, days, day_of_unit) for metric in watched]
        for metric, own, is_suspect in zip(watched, series, has_any_step(series), strict=True):
            found += _steps_of(metric, own, traffic, day_of_unit, spend, one_by_one) if is_suspect else []
        found += _volume_changes(units, as_of_ns)
    return _one_for_each_event(found)


def _without_runaways(units: Summaries) -> Summaries:
    """One unit that costs as much as thousands would move every level."""
    if not (is_costly := units.priced_usd >= MIN_RUNAWAY_USD).any():
        return units
    usual = quantile(units.priced_usd, units.count, _USUAL_SHARE)
    return units[~(is_costly & (units.priced_usd >= MIN_RUNAWAY_RATIO * usual))]


def _steps_of(
    metric: Metric,
    series: DailySeries,
    traffic: Traffic,
    day_of_unit: Integers,
    spend: ModelSpend,
    one_by_one: Callable[[slice], Traffic],
) -> Iterator[WorkloadChange]:
    numerator, denominator = weighted_terms(metric, traffic)

    def rows(first_day: int, end_day: int) -> slice:
        return slice(*day_of_unit.searchsorted([first_day, end_day]).tolist())

    def level(first_day: int, end_day: int) -> float:
        return float(numerator[rows(first_day, end_day)].sum() / denominator[rows(first_day, end_day)].sum())

    for start, day, end in find_steps(series, lambda s, k, e: metric.matters(level(s, k), level(k, e))):
        before, after = level(start, day), level(day, end)
        # The change came on that day or the one before: at the unit that best parts the two levels.
        near = one_by_one(rows(day - 1, day + 1))
        above, below = weighted_terms(metric, near)
        leaning = np.sign(after - before) * (above - (before + after) / 2 * below)
        since = start_of(int(near.units.start_ns[np.argmin(np.concatenate([[0], leaning.cumsum()[:-1]]))]))
        if metric.cause == "model":
            usd = spend.of(traffic) * traffic.units.count
            earlier, later = (usd[:, side].sum(axis=1) for side in (rows(start, day), rows(day, end)))
            gain = later / (later.sum() or 1) - earlier / (earlier.sum() or 1)
            old, new = spend.models[gain.argmin()], spend.models[gain.argmax()]
            yield WorkloadChange(since=since, cause="model", before=old, after=new)
        else:
            levels = [round(metric.shown_as(value), 4) + 0.0 for value in (before, after)]
            yield WorkloadChange(since=since, cause=metric.cause, before=levels[0], after=levels[1])


def _rows_of_a_switch(traffic: Traffic, spend: ModelSpend, day_of_unit: Integers) -> slice | None:
    """The newest days, if a model came or went in them, or its share differs by day. A steady mix is passed over."""
    if len(spend.models) < 2:
        return None
    from_each_day = np.bincount(day_of_unit, traffic.units.count)[::-1].cumsum()[::-1]
    first_day = max(0, min(int((from_each_day > _SWITCH_UNITS).sum()), len(from_each_day) - 2))
    rows = slice(int(day_of_unit.searchsorted(first_day)), len(traffic.units))
    units = traffic.units[rows]
    by_model = [usd * units.count for usd in spend.of(Traffic(units, traffic.lines)) if usd.any()]
    if len(by_model) < 2:
        return None
    came_or_went = max(_units_missed(units, usd > 0) for usd in by_model) >= _MIN_UNITS_MISSED
    by_day = np.array([np.bincount(day_of_unit[rows], usd) for usd in by_model])
    by_day = by_day[:, by_day.any(axis=0)]
    share_differs = np.ptp(by_day / by_day.sum(axis=0), axis=1).max() >= MIN_MODEL_SHARE_GAP
    return rows if came_or_went or share_differs else None


def _units_missed(units: Summaries, uses_model: Mask) -> float:
    """How many of a model's units a steady mix would have had before its first one, or after its last."""
    first_ns, last_ns = units.start_ns[0], units.last_start_ns.max()
    absent_ns = max(units.start_ns[uses_model].min() - first_ns, last_ns - units.last_start_ns[uses_model].max())
    return float(units.count[uses_model].sum() * absent_ns / max(last_ns - first_ns, 1))


def _sudden_switch(traffic: Traffic, spend: ModelSpend) -> Iterator[WorkloadChange]:
    """A switch of the costliest model, which shows within a few units, long before two days have passed."""
    units, models, amounts = traffic.units, spend.models, spend.of(traffic)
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


def _volume_changes(units: Summaries, as_of_ns: int) -> Iterator[WorkloadChange]:
    """Changes in units a day, over whole days only; and the end of all traffic."""
    day_of_unit = units.start_ns // DAY_NS - units.start_ns[0] // DAY_NS
    whole_days = int(as_of_ns // DAY_NS - units.start_ns[0] // DAY_NS)
    volumes, counts = (np.bincount(day_of_unit, w, whole_days)[1:whole_days] for w in (units.weight, units.count))
    days = units.start_ns[0] // DAY_NS + 1 + np.arange(len(volumes))
    active = int(day_of_unit[-1])  # of these days, those up to the last that has a unit
    last_starts = np.maximum.accumulate(units.last_start_ns)
    longest_pause_ns = (units.start_ns[1:] - last_starts[:-1]).max()
    silence_ns = as_of_ns - max(last_starts[-1], min(units.end_ns.max(), as_of_ns))
    was_steady = active >= _HISTORY_DAYS and units.number() / active * silence_ns / DAY_NS >= MIN_STEP_UNITS
    if was_steady and silence_ns > max(MIN_SILENT_DAYS * DAY_NS, 2 * longest_pause_ns):
        usual = round(float(volumes[:active][-_HISTORY_DAYS:].mean()), 1)
        yield WorkloadChange(since=moment_of(int(last_starts[-1])), cause="silent", before=usual, after=0)
        days, volumes, counts = days[: active - 1], volumes[: active - 1], counts[: active - 1]
    unit_weight = units.weight.sum() / units.number()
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
