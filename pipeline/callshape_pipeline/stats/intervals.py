"""95% intervals for a ratio of sums. They allow for chance in the units, and in the days."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from callshape_pipeline.stats.arrays import Integers, Values
from callshape_schemas.thresholds import ASSUMED_CORRELATION_DAYS, ASSUMED_DAY_CORRELATION

# A proportion is 0 or 1 for each unit; a share is anywhere between; a count is whole; a signed may be negative.
Scale = Literal["proportion", "share", "count", "amount", "signed"]

Z_95 = 1.959963984540054
MIN_DAYS = 3  # to judge how much days differ
_MAX_CORRELATION = 0.9
_BOUNDED = ("proportion", "share")
_TARGET = 0.1  # the share of the value, each way, for which `more_units` is given
# The skewness of the estimate itself. Past this a few units carry it, and their like may not have been seen.
_HEAVY_SKEW = 0.3


class Interval(NamedTuple):
    low: float
    high: float
    is_heavy_tailed: bool
    more_units: int | None  # to narrow it to a tenth of the value each way


def ratio_interval(
    numerator: Values,
    denominator: Values,
    weight: Values,
    scale: Scale,
    days: Integers | None = None,
    judged: float | None = None,
    counts: Values | None = None,
    moments: Callable[[float], tuple[Values, Values]] | None = None,
) -> Interval:
    """The wider, at each end, of the interval by unit and that by day.

    `days` numbers each unit's day. Where some are estimated, `judged` is what the observed ones are worth, in units.
    A row may be the mean of `counts` units, with their weight together. For a ratio, `moments` then gives the second
    and the third central moment of each row's numerators less that ratio times its denominators.
    """
    total = float((weight * denominator).sum())
    value = float((weight * numerator).sum()) / total
    counts = np.ones(len(weight)) if counts is None else counts
    number, off, each = int(counts.sum()), numerator - value * denominator, weight / counts / total
    second, third = moments(value) if moments else (0 * off, 0 * off)
    residuals = weight * off / total
    variance = float((counts * each**2 * (off**2 + np.maximum(second, 0))).sum())
    cubes = float((counts * each**2 * each * (off * (off**2 + 3 * second) + third)).sum())  # numpy is slow at cubes
    support = min(int(counts[denominator != 0].sum()), round(judged or number))
    # Kish: unequal weights tell less than their number suggests.
    effective = min(float(weight.sum() ** 2 / (weight**2 / counts).sum()), judged or number)
    low, high, skew = _by_unit(value, variance, cubes, effective, support, scale)
    if days is not None and (by_day := _by_day(value, residuals, weight * np.abs(denominator), days, scale, variance)):
        low, high = min(low, by_day[0]), max(high, by_day[1])
    width = (high - low) / 2
    more = max(0, math.ceil(number * ((width / (_TARGET * abs(value))) ** 2 - 1))) if value else None
    return Interval(min(low, value), max(high, value), scale not in _BOUNDED and skew > _HEAVY_SKEW, more)


def with_excess(interval: Interval, value: float, wide: Interval, narrow: Interval, scale: Scale) -> Interval:
    """Adds to each end, as an independent error, what `wide` has beyond `narrow`."""
    down, up = (
        math.sqrt((own - value) ** 2 + max(0, (more - value) ** 2 - (less - value) ** 2))
        for own, more, less in zip(interval[:2], wide[:2], narrow[:2], strict=True)
    )
    return interval._replace(low=max(0, value - down), high=min(value + up, 1 if scale in _BOUNDED else math.inf))


def _by_unit(
    value: float, variance: float, cubes: float, effective: float, support: int, scale: Scale
) -> tuple[float, float, float]:
    """The ends of the interval, and the estimate's skewness, from the sums of the residuals' squares and cubes."""
    error = math.sqrt(variance * support / (support - 1))
    varies = _is_spread(error, value)
    skew = cubes / variance**1.5 if varies else 0
    if scale == "proportion":
        # A sampler that keeps errors ties weight to outcome, which Kish does not see: take the wider.
        spread = value * (1 - value)
        return *wilson(
            min(max(value, 0), 1), min(effective, spread / variance) if varies and spread > 0 else effective
        ), skew
    if varies:
        return *_skew_corrected(value, error, skew, support - 1, scale), skew
    return *_never_varied(value, min(effective, support), scale), skew


def _by_day(
    value: float, residuals: Values, sizes: Values, days: Integers, scale: Scale, of_units: float
) -> tuple[float, float] | None:
    """The interval with whole days as what is sampled, with the usual correction for few. None without enough days.

    What the days vary by beyond `of_units`, the variance from chance in the units, is taken to last from day to day.
    """
    days = days - days.min()
    shares = np.bincount(days, sizes) / sizes.sum()
    effective_days = 1 / float((shares**2).sum())
    if effective_days <= MIN_DAYS - 1 + 1e-9:
        return None
    by_day = np.bincount(days, residuals).astype(np.float64)
    variance = float((by_day**2 / (1 - shares)).sum())
    lasting = max(0, variance - of_units)
    inflation = _inflation(by_day, effective_days, lasting / variance) if lasting else 1
    error = math.sqrt(variance + lasting * (inflation - 1))
    if not _is_spread(error, value):
        return None
    return _skew_corrected(value, error, 0, max(effective_days, MIN_DAYS) - 1, "share" if scale in _BOUNDED else scale)


def _inflation(residuals: Values, days: float, lasting_share: float) -> float:
    """By how much the variance of a mean of correlated days exceeds its usual estimate, for an AR(1) process."""
    seen = float(residuals[1:] @ residuals[:-1] / (residuals @ residuals))
    seen = min(max((seen + (1 + 4 * seen) / days) / lasting_share, 0), _MAX_CORRELATION)  # few days show too little
    # The days say as much of the correlation as they are free of the units' chance.
    weight, assumed = days * lasting_share**2, ASSUMED_CORRELATION_DAYS
    correlation = (seen * weight + ASSUMED_DAY_CORRELATION * assumed) / (weight + assumed)
    lags = np.arange(1, math.ceil(days))
    factor = 1 + 2 * float((1 - lags / days) @ correlation**lags)
    return factor * (days - 1) / (days - factor)


def _is_spread(error: float, value: float) -> bool:
    """Whether the error is more than rounding."""
    return error > 1e-9 * abs(value) and error > 1e-15


def wilson(rate: float, n: float) -> tuple[float, float]:
    centre = (rate + Z_95**2 / (2 * n)) / (1 + Z_95**2 / n)
    width = Z_95 * math.sqrt(rate * (1 - rate) / n + Z_95**2 / (4 * n**2)) / (1 + Z_95**2 / n)
    return max(0, centre - width), min(1, centre + width)


def _skew_corrected(value: float, error: float, skew: float, degrees: float, scale: Scale) -> tuple[float, float]:
    """Hall's (1992) correction, and Student's t on a scale without bounds: the wider of the two at each end."""
    t = student_quantile(degrees)
    low, high = value - error * _hall(t, skew), value - error * _hall(-t, skew)
    if scale == "signed":
        return min(low, value - t * error), max(high, value + t * error)
    if scale == "share":
        spread = math.exp(min(t * error / max(value * (1 - value), 1e-12), 30))
        ends = [value * by / (value * by + 1 - value) for by in (1 / spread, spread)]
        return max(0, min(low, ends[0])), min(1, max(high, ends[1]))
    spread = math.exp(min(t * error / value, 30))
    return max(0, min(low, value / spread)), max(high, value * spread)


def _hall(quantile: float, skew: float) -> float:
    if abs(skew) < 1e-6:
        return quantile
    return 3 / skew * (math.cbrt(1 + skew * (quantile - skew / 6)) - 1)


def student_quantile(degrees: float) -> float:
    """The 97.5% quantile, by Fisher's expansion (Abramowitz and Stegun 26.7.5): within 1% from 2 degrees."""
    terms = (
        (Z_95**3 + Z_95) / 4,
        (5 * Z_95**5 + 16 * Z_95**3 + 3 * Z_95) / 96,
        (3 * Z_95**7 + 19 * Z_95**5 + 17 * Z_95**3 - 15 * Z_95) / 384,
        (79 * Z_95**9 + 776 * Z_95**7 + 1482 * Z_95**5 - 1920 * Z_95**3 - 945 * Z_95) / 92160,
    )
    return Z_95 + sum(term / math.pow(degrees, power + 1) for power, term in enumerate(terms))


def _never_varied(value: float, n: float, scale: Scale) -> tuple[float, float]:
    """The rule of three: up to 3/n of all units may still differ from those seen."""
    step = min(1, 3 / n)
    if scale == "share":
        return value * (1 - step), value + step * (1 - value)
    if scale == "count":
        return max(min(value, 1), value - step), value + step
    return value - step * abs(value), value + step * abs(value)
