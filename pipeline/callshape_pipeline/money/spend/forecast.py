"""The coming days' traced spend, from the ledger's history. docs/money/forecast.md describes the method."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from callshape_pipeline.core.clock import DAY_NS, MONTH_DAYS
from callshape_pipeline.money.spend.daily import Daily
from callshape_pipeline.money.spend.odd_days import Days, month_slots, sort_days
from callshape_pipeline.money.spend.weekly_walk import Walk, fit_walk
from callshape_pipeline.stats.arrays import Integers, Values, rounded, runs_of
from callshape_pipeline.wording.amounts import count
from callshape_schemas.money.spend import Forecast
from callshape_schemas.thresholds import (
    MAX_GUESSED_SHARE,
    MAX_IDLE_DAYS,
    MIN_CHANGE_RATIO,
    MIN_DAYS_BEFORE,
    MIN_FORECAST_DAYS,
    MIN_PRICED_SHARE,
    STEP_FACTOR,
)

_PACE_WEEKS = 4  # at most
_LATEST_DAYS = 2  # that may be the start of a new level
_CHANCE = 2.5  # standard deviations, within which two levels count as one


@dataclass(frozen=True)
class ForecastModel:
    """Paces are by workload, in dollars on a mean day, at today's cost of a unit and today's billed rates."""

    daily: Daily
    days: Days
    walk: Walk
    pace: Values
    other_paces: tuple[Values, Values]  # if the latest days go on; and if all goes back to before the last week

    def by_day(self, ahead: Integers, pace: Values | None = None) -> Values:
        """As [workload, day], for days counted from 1970."""
        growth = self.walk.growth(ahead + 0.5 - self.daily.as_of_ns / DAY_NS)
        numbers, is_last = month_slots(ahead)
        jobs = self.days.monthly[:, numbers] + self.days.monthly[:, :1] * is_last
        steady = (self.pace if pace is None else pace)[:, None] * self.days.weekdays[:, ahead % 7] * growth
        return steady + jobs + self.days.bursts[:, None]

    def coming_usd(self, first_day: float, end_day: float) -> Values:
        """By workload, between two times that are given in days from now."""
        days, shares = coming_days(self.daily.as_of_ns, first_day, end_day)
        return self.by_day(days) @ shares

    def ends(self, first_day: float, end_day: float) -> tuple[float, float]:
        """The range of these coming days' sum, as factors on it. It covers both futures of a change that is new."""
        days, shares = coming_days(self.daily.as_of_ns, first_day, end_day)
        value, *others = ((self.by_day(days, pace) @ shares).sum() for pace in (self.pace, *self.other_paces))
        reach = self.walk.reach(first_day, end_day)
        ratios = [other / value for other in others] if value else [1]
        return min(1 / reach, min(ratios) / math.sqrt(reach)), max(reach, max(ratios) * math.sqrt(reach))


def coming_days(as_of_ns: int, first_day: float, end_day: float) -> tuple[Integers, Values]:
    """The days between two times, given in days from now; and how much of each lies between them."""
    start, end = as_of_ns / DAY_NS + first_day, as_of_ns / DAY_NS + end_day
    days = np.arange(math.floor(start), math.ceil(end))
    return days, np.minimum(days + 1, end) - np.maximum(days, start)


def fit_model(daily: Daily) -> ForecastModel | None:
    """None without a whole day."""
    if not len(daily.days) or not daily.workloads:
        return None
    usd = daily.at_todays_costs
    days = sort_days(usd, daily.days)
    walk = fit_walk(days.usual.sum(axis=0), _unsteady_totals(daily, days))
    factors = days.weekdays[:, daily.days % 7] * walk.growth(daily.days + 0.5 - daily.as_of_ns / DAY_NS)

    def pace_of(values: Values, first: int, end: int | None = None) -> Values:
        weight = factors[:, first:end].sum(axis=1)
        found: Values = np.divide(values[:, first:end].sum(axis=1), weight, out=np.zeros(len(usd)), where=weight > 0)
        return found

    pace, noise = pace_of(days.usual, -7), _day_noise(days.usual, factors)
    is_alike = np.ones(len(usd), bool)
    for weeks in range(
        2, min(_PACE_WEEKS, len(daily.days) // 7) + 1
    ):  # earlier weeks count while they are no different
        is_alike &= abs(pace_of(days.usual, -7 * weeks, 7 - 7 * weeks) - pace) <= _CHANCE * noise * math.sqrt(2 / 7)
        pace = np.where(is_alike, pace_of(days.usual, -7 * weeks), pace)
    others = []
    for other, its_days in ((pace_of(usd - days.jobs, -_LATEST_DAYS), _LATEST_DAYS), (pace_of(days.usual, -14, -7), 7)):
        gap = abs(other - pace)
        is_real = (gap > _CHANCE * noise / math.sqrt(its_days)) & (
            gap > (MIN_CHANGE_RATIO - 1) * np.minimum(other, pace)
        )
        others.append(np.where(is_real & days.is_steady & (len(daily.days) >= 14), other, pace))
    return ForecastModel(daily, days, walk, pace, (others[0], others[1]))


def _unsteady_totals(daily: Daily, days: Days) -> Values:
    """The days' totals on which the range rests, with their incidents.

    A past change in what a unit costs counts half, in logs: such changes come again, but as releases that are chosen.
    That is half after STEP_FACTOR, which was fitted to the moves of traffic.
    """
    today = days.without_gaps + daily.incident_usd * daily.billed_ratio[:, None]
    as_they_were = today + daily.period_usd.sum(axis=2) * daily.billed_ratio[:, None] - daily.at_todays_costs
    share = 0.5 / STEP_FACTOR
    between: Values = today.sum(axis=0).clip(0) ** (1 - share) * as_they_were.sum(axis=0).clip(0) ** share
    return between


def _day_noise(usual: Values, factors: Values) -> Values:
    """By workload, the standard deviation of a day's dollars, judged from one day to the next."""
    with np.errstate(divide="ignore", invalid="ignore"):
        level = np.where(factors > 0, usual / factors, 0)[:, -7 * _PACE_WEEKS :]
    if level.shape[1] < 2:
        return np.zeros(len(usual))
    found: Values = np.median(abs(np.diff(level, axis=1)), axis=1) * 1.05  # 1.48 for a median, over the root of two
    return found


def forecast(daily: Daily, model: ForecastModel | None, days: int = MONTH_DAYS) -> Forecast:
    if not model:
        return Forecast(days=days, value=None, basis="heuristic", reason="the recent traces do not cover a whole day")
    if _has_just_resumed(daily):
        why = f"traffic has resumed after a gap, and it takes {MIN_FORECAST_DAYS} whole days to tell its pace"
        return Forecast(days=days, value=None, basis="heuristic", reason=why)
    value = rounded(model.coming_usd(0, days).sum())
    if daily.recent_unpriced_share and not value:
        return Forecast(days=days, value=None, basis="heuristic", reason="no recent call has a price")
    if reasons := list(_reasons_to_doubt(daily)):
        return Forecast(days=days, value=value, basis="heuristic", reason="; ".join(reasons))
    low, high = (rounded(value * end) for end in model.ends(0, days))
    reason = "it leaves out a few unpriced calls" if daily.recent_unpriced_share else None
    return Forecast(days=days, value=value, low=low, high=high, basis="calibrated", reason=reason)


def _has_just_resumed(daily: Daily) -> bool:
    """Whether the last week is partly that of a gap of a week or more, in traffic that had been there on most days."""
    is_active = np.append(daily.units.any(axis=0), daily.today_usd.any())
    return any(
        gap.stop - gap.start >= 7
        and 0 < len(is_active) - gap.stop <= MIN_FORECAST_DAYS
        and is_active[: gap.start][-7:].mean() > 0.5
        for gap in runs_of(~is_active)
        if gap.start
    )


def _reasons_to_doubt(daily: Daily) -> Iterator[str]:
    if len(daily.days) < MIN_FORECAST_DAYS:
        yield f"there are only {count(len(daily.days), 'whole day')} of traces, and it takes {MIN_FORECAST_DAYS}"
    if daily.idle_days > MAX_IDLE_DAYS:
        yield f"the newest trace is {daily.idle_days:.0f} days old"
    if daily.recent_unpriced_share > 1 - MIN_PRICED_SHARE:
        yield f"it leaves out the {daily.recent_unpriced_share:.0%} of calls that are unpriced"
    if young := _costly_young_workload(daily):
        yield f"the workload {young} began only in the last {MIN_DAYS_BEFORE - 1} days"


def _costly_young_workload(daily: Daily) -> str | None:
    """The costliest of those that began in the last days, if together they matter. It may be a one-off job."""
    if len(daily.days) < MIN_FORECAST_DAYS:
        return None
    last_day_usd = daily.period_usd[:, -1].sum(axis=1) + daily.today_usd
    young_usd = last_day_usd * ~daily.units[:, : 1 - MIN_DAYS_BEFORE].any(axis=1)
    matters = young_usd.sum() > MAX_GUESSED_SHARE * last_day_usd.sum()
    return daily.workloads[young_usd.argmax()] if matters else None
