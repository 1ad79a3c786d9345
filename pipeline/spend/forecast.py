"""The coming days' spend: each workload's present cost a unit, times its present volume by weekday."""

import math
from dataclasses import dataclass

import numpy as np

from callshape.pipeline.calibrate.evidence import Changes
from callshape.pipeline.core.clock import DAY_NS, nanoseconds
from callshape.pipeline.spend.daily import Daily, cost_changes
from callshape.pipeline.stats.arrays import Integers, Values, rounded
from callshape.pipeline.stats.intervals import student_quantile
from callshape.schemas.causes import TRAFFIC_CAUSES
from callshape.schemas.money import Forecast
from callshape.schemas.thresholds import MIN_DAYS_BEFORE, MIN_PRICED_SHARE
from callshape.wording.amounts import count, shown_name

MONTH_DAYS = 30
MIN_DAYS = 7  # whole ones, to have seen each weekday
MAX_IDLE_DAYS = 3  # without any trace; longer than a weekend
_USUAL_DAY_NOISE, _ASSUMED_DAYS = 0.1, 3  # assumed until the days show their own; and how many days' worth that counts
_MAX_AUTOCORRELATION = 0.8
_FITTING_ROUNDS = 20
_MAX_YOUNG_SHARE = 0.1  # of the last day's spend, in workloads too new for their volume to be known


@dataclass(frozen=True)
class Pace:
    """What the recent days say of each workload. A stretch lies between two changes in its volume."""

    daily: Daily
    stretch: Integers  # [workload, day]
    levels: Values  # [workload, stretch]: units a day, before the weekday's factor
    weekdays: Values  # [workload, weekday]
    last_stretch: Integers  # [workload]
    last_period: Integers

    @property
    def unit_usd(self) -> Values:
        """What each workload's unit costs now, at list prices."""
        return np.nan_to_num(self.daily.unit_usd[np.arange(len(self.levels)), self.last_period])

    def usd_per_level(self, days: float) -> Values:
        """By workload, the factor from units a day times dollars a unit to the dollars of the coming days."""
        start = self.daily.as_of_ns / DAY_NS
        coming = np.arange(math.floor(start), math.ceil(start + days))
        parts = np.minimum(coming + 1, start + days) - np.maximum(coming, start)
        factors: Values = self.weekdays @ np.bincount(coming % 7, parts, 7)
        return factors

    def coming_usd(self, days: float) -> Values:
        """By workload, at the latest billed rates."""
        level = self.levels[np.arange(len(self.levels)), self.last_stretch]
        return level * self.unit_usd * self.usd_per_level(days) * self.daily.billed_ratio


def fit_pace(daily: Daily, changes: Changes) -> Pace:
    number = len(daily.workloads)
    stretch, last_period = np.zeros(daily.units.shape, int), np.zeros(number, int)
    for row, name in enumerate(daily.workloads):
        last_period[row] = len(cost_changes(changes.get(name, [])))
        for change in changes.get(name, []):
            if change.cause in TRAFFIC_CAUSES:  # a workload falls silent after the day of its last unit
                stretch[row] += daily.days >= nanoseconds(change.since) // DAY_NS + (change.cause == "silent")
    rows, weekday = np.arange(number)[:, None], np.broadcast_to(daily.days % 7, daily.units.shape)
    stretches = 1 + stretch.max(initial=0)

    def ratios(groups: Integers, size: int, expected: Values, default: float) -> Values:
        keys = (rows * size + groups).ravel()
        seen, base = (np.bincount(keys, values.ravel(), number * size) for values in (daily.units, expected))
        found: Values = np.divide(seen, base, out=np.full(len(seen), default), where=base > 0)
        return found.reshape(number, size)

    # Levels and weekday factors are fitted in turn, so that a change in volume is not taken for a busy weekday.
    weekdays = np.ones((number, 7))
    levels = ratios(stretch, stretches, weekdays[rows, weekday], 0.0)
    for _ in range(_FITTING_ROUNDS if len(daily.days) >= MIN_DAYS else 0):
        weekdays = ratios(weekday, 7, levels[rows, stretch], 1.0)
        levels = ratios(stretch, stretches, weekdays[rows, weekday], 0.0)
    return Pace(daily, stretch, levels, weekdays, stretch.max(axis=1, initial=0), last_period)


def forecast(pace: Pace, days: int = MONTH_DAYS) -> Forecast:
    daily, by_workload = pace.daily, pace.coming_usd(days)
    volume = daily.units.sum(axis=1)
    unpriced = np.nansum(volume * daily.unpriced_share[np.arange(len(volume)), pace.last_period]) / (volume.sum() or 1)
    if not len(daily.days) or (unpriced and not by_workload.any()):
        why = "no recent call has a price" if len(daily.days) else "the traces do not cover a whole day yet"
        return Forecast(days=days, value=None, basis="heuristic", reason=why)
    value, young = rounded(by_workload.sum()), _costly_young_workload(daily)
    doubts = {
        f"there are only {count(len(daily.days), 'whole day')} of traces, and it takes {MIN_DAYS}": len(daily.days)
        < MIN_DAYS,
        f"the newest trace is {daily.idle_days:.0f} days old": daily.idle_days > MAX_IDLE_DAYS,
        f"it leaves out the unpriced calls of {unpriced:.0%} of units": unpriced > 1 - MIN_PRICED_SHARE,
        f"the workload {young} began only in the last {MIN_DAYS_BEFORE - 1} days": bool(young),
    }
    if reasons := [reason for reason, holds in doubts.items() if holds]:
        return Forecast(days=days, value=value, basis="heuristic", reason="; ".join(reasons))
    reach = _reach(pace, days, value)
    return Forecast(
        days=days,
        value=value,
        low=rounded(max(0, value - reach)),
        high=rounded(value + reach),
        basis="calibrated",
        reason="it leaves out a few unpriced calls" if unpriced else None,
    )


def _costly_young_workload(daily: Daily) -> str | None:
    """The costliest of those that began in the last days, if together they matter. It may be a one-off job."""
    if len(daily.days) < MIN_DAYS:
        return None
    last_day_usd = daily.period_usd[:, -1].sum(axis=1)
    young_usd = last_day_usd * ~daily.units[:, : 1 - MIN_DAYS_BEFORE].any(axis=1)
    matters = young_usd.sum() > _MAX_YOUNG_SHARE * last_day_usd.sum()
    return shown_name(daily.workloads[young_usd.argmax()]) if matters else None


def _reach(pace: Pace, days: int, value: float) -> float:
    """Half the range: the coming days' own noise, and the error of a pace that rests on few days."""
    daily, rows = pace.daily, np.arange(len(pace.levels))
    level = pace.levels[rows[:, None], pace.stretch]
    with np.errstate(divide="ignore", invalid="ignore"):
        unit_usd = np.nansum(daily.period_units * daily.unit_usd[:, None, :], axis=2) / daily.units
        unit_usd = np.where(daily.units > 0, unit_usd, pace.unit_usd[:, None])
        expected = level * pace.weekdays[rows[:, None], daily.days % 7] * unit_usd
        # Each day's miss, at today's size of its workload.
        scale = (pace.levels[rows, pace.last_stretch] * pace.unit_usd * daily.billed_ratio)[:, None] / (
            level * unit_usd
        )
        misses = np.nan_to_num((daily.period_usd.sum(axis=2) - expected) * scale, posinf=0, neginf=0)
    stretch_days = (pace.stretch == pace.last_stretch[:, None]).sum(axis=1)
    known_days = np.maximum(np.fmin(stretch_days, daily.period_days[rows, pace.last_period]), 0.1)
    degrees = len(daily.days) - 7 + _ASSUMED_DAYS

    def variance(by_workload: Values) -> float:
        """Workloads may move together, and by chance may seem to cancel out."""
        return max(float((by_workload.sum(axis=0) ** 2).sum()), float((by_workload**2).sum()))

    assumed = _ASSUMED_DAYS * (_USUAL_DAY_NOISE * value / days) ** 2
    noise = days * (variance(misses) + assumed)
    error = days**2 * (variance(misses / np.sqrt(known_days)[:, None]) + assumed / len(daily.days))
    total = misses.sum(axis=0)
    persistence = np.clip((total[1:] * total[:-1]).sum() / ((total**2).sum() or 1), 0, _MAX_AUTOCORRELATION)
    return student_quantile(degrees) * math.sqrt((noise + error) / degrees * (1 + persistence) / (1 - persistence))
