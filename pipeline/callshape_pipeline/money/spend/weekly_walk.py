"""Weekly totals as a random walk in logs with a damped, shrunken drift. It gives the forecast's growth and range."""

import math
from typing import NamedTuple

import numpy as np

from callshape_pipeline.stats.arrays import Values
from callshape_schemas.thresholds import (
    ASSUMED_STEP,
    ASSUMED_STEPS,
    GROWTH_DAMPING,
    GROWTH_WEEKS,
    MIN_GROWTH,
    MIN_GROWTH_SIGNIFICANCE,
    RANGE_WEEKS,
    STEP_FACTOR,
)

_Z_90 = 1.6449  # nine in ten lie within this many standard deviations
_MIN_GROWTH_STEPS = 3
_MIN_TREND_WEEKS = 5
_SHRINKAGE = 2  # growth counts half where the square of its t statistic is this
_MEDIAN_ERROR = 1.25  # of a median, over that of a mean
_MAX_STEP = math.log(4)  # a workload that begins or ends says no more than this of the weeks to come


class Walk(NamedTuple):
    drift: float  # a week, in logs
    step: float  # the standard deviation of a week's step
    degrees: int

    def growth(self, days: Values) -> Values:
        """The factor on today's pace, so many days from now. Ahead it fades, and back it does not."""
        weeks = days / 7
        return np.exp(self.drift * np.where(weeks > 0, (1 - GROWTH_DAMPING**weeks) / -math.log(GROWTH_DAMPING), weeks))

    def reach(self, first_day: float, end_day: float) -> float:
        """The factor, each way, within which the sum of these coming days lies nine times in ten."""
        # The mean of a walk over a stretch varies as its start does, and by a third of the stretch more.
        # The pace is that of the last week, whose middle lies half a week back.
        weeks = 0.5 + first_day / 7 + (end_day - first_day) / 21
        quantile = _Z_90 + (_Z_90**3 + _Z_90) / (4 * self.degrees)  # Student's t, nearly
        return math.exp(quantile * self.step * math.sqrt(weeks))


def weekly_steps(daily: Values) -> Values:
    """The logs of the ratios between consecutive weeks, counted back from the last day. The newest is last."""
    weeks = daily[len(daily) % 7 :].reshape(-1, 7).sum(axis=1)
    has_both = (weeks[1:] > 0) & (weeks[:-1] > 0)
    steps: Values = np.log(weeks[1:][has_both] / weeks[:-1][has_both]).clip(-_MAX_STEP, _MAX_STEP)
    return steps


def drift_of(steps: Values) -> float:
    """The median of the last steps, which one jump does not move; shrunk toward 0 as far as it could be chance."""
    if len(steps := steps[-GROWTH_WEEKS:]) < _MIN_GROWTH_STEPS:
        return 0
    median, error = float(np.median(steps)), _MEDIAN_ERROR * float(steps.std(ddof=1)) / math.sqrt(len(steps))
    return median * median**2 / (median**2 + _SHRINKAGE * error**2) if median else 0


def steady_growth(daily: Values) -> float:
    """A week's growth in logs, if a straight line fits the last weeks well, and better than any one step. Else 0."""
    weeks = daily[len(daily) % 7 :].reshape(-1, 7).sum(axis=1)[-GROWTH_WEEKS - 1 :]
    if len(weeks) < _MIN_TREND_WEEKS or not weeks.all():
        return 0
    logs, time = np.log(weeks) - np.log(weeks).mean(), np.arange(len(weeks)) - (len(weeks) - 1) / 2
    slope = float(logs @ time / (time @ time))
    misses = ((logs - slope * time) ** 2).sum()
    of_a_step = min(logs[:k].var() * k + logs[k:].var() * (len(logs) - k) for k in range(1, len(logs)))
    error = math.sqrt(misses / (len(weeks) - 2) / (time @ time))
    return slope if abs(slope) >= max(MIN_GROWTH, MIN_GROWTH_SIGNIFICANCE * error) and misses < of_a_step else 0


def fit_walk(usual: Values, actual: Values) -> Walk:
    """`usual` are daily totals without their odd days, for the drift; `actual` those with them, for the range."""
    drift, steps = drift_of(weekly_steps(usual)), STEP_FACTOR * weekly_steps(actual)[-RANGE_WEEKS:]
    degrees = len(steps) + ASSUMED_STEPS
    # A drift may end, so the steps are measured from 0 and not from it.
    return Walk(drift, math.sqrt(((steps**2).sum() + ASSUMED_STEPS * ASSUMED_STEP**2) / degrees), degrees)
