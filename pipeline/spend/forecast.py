"""The coming days' spend: each workload's present cost a unit, times its present volume by weekday."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from callshape.pipeline.calibrate.evidence import Changes
from callshape.pipeline.core.clock import DAY_NS, nanoseconds
from callshape.pipeline.spend.daily import Daily, cost_changes
from callshape.pipeline.stats.arrays import Integers, Values, rounded
from callshape.pipeline.stats.intervals import student_quantile
from callshape.schemas.causes import TRAFFIC_CAUSES
from callshape.schemas.money import Forecast
from callshape.schemas.thresholds import MAX_IDLE_DAYS, MIN_DAYS_BEFORE, MIN_FORECAST_DAYS, MIN_PRICED_SHARE
from callshape.wording.amounts import count, shown_name

MONTH_DAYS = 30
_USUAL_DAY_NOISE, _ASSUMED_DAYS = 0.1, 3  # assumed until the days show their own; and how many days' worth that counts
_MAX_AUTOCORRELATION = 0.8
_FITTING_ROUNDS = 20
_MAX_YOUNG_SHARE = 0.1  # of the last day's spend, in workloads too new for their volume to be known


@dataclass(frozen=True)
class ForecastModel:
    """What the recent days say of each workload. A volume segment lies between two changes in its volume."""

    daily: Daily
    volume_segment: Integers  # [workload, day]
    units_per_day: Values  # [workload, segment]: units a day, before the weekday's factor
    weekdays: Values  # [workload, weekday]
    last_segment: Integers  # [workload]
    last_period: Integers

    @property
    def unit_usd(self) -> Values:
        """What each workload's unit costs now, at list prices."""
        return np.nan_to_num(self.daily.unit_usd[np.arange(len(self.units_per_day)), self.last_period])

    def weekday_weighted_days(self, days: float) -> Values:
        """By workload, the coming days, each counted by its weekday's factor."""
        start = self.daily.as_of_ns / DAY_NS
        coming = np.arange(math.floor(start), math.ceil(start + days))
        parts = np.minimum(coming + 1, start + days) - np.maximum(coming, start)
        factors: Values = self.weekdays @ np.bincount(coming % 7, parts, 7)
        return factors

    def coming_usd(self, days: float) -> Values:
        """By workload, at the latest billed rates."""
        level = self.units_per_day[np.arange(len(self.units_per_day)), self.last_segment]
        return level * self.unit_usd * self.weekday_weighted_days(days) * self.daily.billed_ratio


def fit_model(daily: Daily, changes: Changes) -> ForecastModel:
    number = len(daily.workloads)
    segment, last_period = np.zeros(daily.units.shape, int), np.zeros(number, int)
    for row, name in enumerate(daily.workloads):
        last_period[row] = len(cost_changes(changes.get(name, [])))
        for change in changes.get(name, []):
            if change.cause in TRAFFIC_CAUSES:  # a workload falls silent after the day of its last unit
                segment[row] += daily.days >= nanoseconds(change.since) // DAY_NS + (change.cause == "silent")
    rows, weekday = np.arange(number)[:, None], np.broadcast_to(daily.days % 7, daily.units.shape)
    segments = 1 + segment.max(initial=0)

    def ratios(groups: Integers, size: int, expected: Values, default: float) -> Values:
        keys = (rows * size + groups).ravel()
        seen, base = (np.bincount(keys, values.ravel(), number * size) for values in (daily.units, expected))
        found: Values = np.divide(seen, base, out=np.full(len(seen), default), where=base > 0)
        return found.reshape(number, size)

    # Levels and weekday factors are fitted in turn, so that a change in volume is not taken for a busy weekday.
    weekdays = np.ones((number, 7))
    units_per_day = ratios(segment, segments, weekdays[rows, weekday], 0.0)
    for _ in range(_FITTING_ROUNDS if len(daily.days) >= MIN_FORECAST_DAYS else 0):
        weekdays = ratios(weekday, 7, units_per_day[rows, segment], 1.0)
        units_per_day = ratios(segment, segments, weekdays[rows, weekday], 0.0)
    return ForecastModel(daily, segment, units_per_day, weekdays, segment.max(axis=1, initial=0), last_period)


def forecast(model: ForecastModel, days: int = MONTH_DAYS) -> Forecast:
    daily, by_workload = model.daily, model.coming_usd(days)
    volume = daily.units.sum(axis=1)
    unpriced = np.nansum(volume * daily.unpriced_share[np.arange(len(volume)), model.last_period]) / (volume.sum() or 1)
    if not len(daily.days) or (unpriced and not by_workload.any()):
        why = "no recent call has a price" if len(daily.days) else "the recent traces do not cover a whole day"
        return Forecast(days=days, value=None, basis="heuristic", reason=why)
    value = rounded(by_workload.sum())
    if reasons := list(_reasons_to_doubt(daily, unpriced)):
        return Forecast(days=days, value=value, basis="heuristic", reason="; ".join(reasons))
    half_width = _interval_half_width(model, days, value)
    return Forecast(
        days=days,
        value=value,
        low=rounded(max(0, value - half_width)),
        high=rounded(value + half_width),
        basis="calibrated",
        reason="it leaves out a few unpriced calls" if unpriced else None,
    )


def _reasons_to_doubt(daily: Daily, unpriced_share: float) -> Iterator[str]:
    if len(daily.days) < MIN_FORECAST_DAYS:
        yield f"there are only {count(len(daily.days), 'whole day')} of traces, and it takes {MIN_FORECAST_DAYS}"
    if daily.idle_days > MAX_IDLE_DAYS:
        yield f"the newest trace is {daily.idle_days:.0f} days old"
    if unpriced_share > 1 - MIN_PRICED_SHARE:
        yield f"it leaves out the {unpriced_share:.0%} of calls that are unpriced"
    if young := _costly_young_workload(daily):
        yield f"the workload {young} began only in the last {MIN_DAYS_BEFORE - 1} days"


def _costly_young_workload(daily: Daily) -> str | None:
    """The costliest of those that began in the last days, if together they matter. It may be a one-off job."""
    if len(daily.days) < MIN_FORECAST_DAYS:
        return None
    last_day_usd = daily.period_usd[:, -1].sum(axis=1)
    young_usd = last_day_usd * ~daily.units[:, : 1 - MIN_DAYS_BEFORE].any(axis=1)
    matters = young_usd.sum() > _MAX_YOUNG_SHARE * last_day_usd.sum()
    return shown_name(daily.workloads[young_usd.argmax()]) if matters else None


def _interval_half_width(model: ForecastModel, days: int, value: float) -> float:
    """Half the range: the coming days' own noise, and the error of a pace that rests on few days."""
    daily, rows = model.daily, np.arange(len(model.units_per_day))
    level = model.units_per_day[rows[:, None], model.volume_segment]
    with np.errstate(divide="ignore", invalid="ignore"):
        unit_usd = np.nansum(daily.period_units * daily.unit_usd[:, None, :], axis=2) / daily.units
        unit_usd = np.where(daily.units > 0, unit_usd, model.unit_usd[:, None])
        expected = level * model.weekdays[rows[:, None], daily.days % 7] * unit_usd
        # Each day's miss, at today's size of its workload.
        scale = (model.units_per_day[rows, model.last_segment] * model.unit_usd * daily.billed_ratio)[:, None] / (
            level * unit_usd
        )
        misses = np.nan_to_num((daily.period_usd.sum(axis=2) - expected) * scale, posinf=0, neginf=0)
    segment_days = (model.volume_segment == model.last_segment[:, None]).sum(axis=1)
    known_days = np.maximum(np.fmin(segment_days, daily.period_days[rows, model.last_period]), 0.1)
    degrees = len(daily.days) - 7 + _ASSUMED_DAYS  # seven weekdays' levels were fitted

    def sum_of_squares(by_workload: Values) -> float:
        """Workloads may move together, and by chance may seem to cancel out."""
        return max(float((by_workload.sum(axis=0) ** 2).sum()), float((by_workload**2).sum()))

    assumed = _ASSUMED_DAYS * (_USUAL_DAY_NOISE * value / days) ** 2
    noise = days * (sum_of_squares(misses) + assumed)
    error = days**2 * (sum_of_squares(misses / np.sqrt(known_days)[:, None]) + assumed / len(daily.days))
    total = misses.sum(axis=0)
    persistence = np.clip((total[1:] * total[:-1]).sum() / ((total**2).sum() or 1), 0, _MAX_AUTOCORRELATION)
    return student_quantile(degrees) * math.sqrt((noise + error) / degrees * (1 + persistence) / (1 - persistence))
