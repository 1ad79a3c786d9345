"""95% intervals for a ratio of sums, with the unit as what is sampled."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
# A proportion is 0 or 1 for each unit; a share is anywhere between; a count is whole; a signed may be negative.
Scale = Literal["proportion", "share", "count", "amount", "signed"]

_Z = 1.959963984540054
_BOUNDED = ("proportion", "share")
_TARGET = 0.1
# The skewness of the estimate itself. Past this a few units carry it, and their like may not have been seen.
_HEAVY_SKEW = 0.3


class Interval(NamedTuple):
    low: float
    high: float
    is_heavy_tailed: bool
    more_units: int | None  # to narrow it to a tenth of the value each way


def ratio_interval(top: Values, bottom: Values, weight: Values, scale: Scale) -> Interval:
    total = float((weight * bottom).sum())
    value = float((weight * top).sum()) / total
    # Kish: unequal weights tell less than their number suggests.
    effective = float(weight.sum() ** 2 / (weight**2).sum())
    support = int(np.count_nonzero(bottom))
    residuals = weight * (top - value * bottom) / total
    squares = residuals**2
    variance = float(squares.sum())
    error = math.sqrt(variance * support / (support - 1))
    varies = error > 1e-9 * abs(value) and error > 0
    skew = float((squares * residuals).sum()) / variance**1.5 if varies else 0  # numpy is slow at cubes
    if scale == "proportion":
        # A sampler that keeps errors ties weight to outcome, which Kish does not see: take the wider.
        low, high = _wilson(value, min(effective, value * (1 - value) / variance) if varies else effective)
    elif varies:
        low, high = _skew_corrected(value, error, skew, support, scale)
    else:
        low, high = _never_varied(value, min(effective, support), scale)
    width = (high - low) / 2
    more = max(0, math.ceil(len(top) * ((width / (_TARGET * abs(value))) ** 2 - 1))) if value else None
    return Interval(min(low, value), max(high, value), scale not in _BOUNDED and skew > _HEAVY_SKEW, more)


def _wilson(rate: float, n: float) -> tuple[float, float]:
    centre = (rate + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    width = _Z * math.sqrt(rate * (1 - rate) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n)
    return max(0, centre - width), min(1, centre + width)


def _skew_corrected(value: float, error: float, skew: float, support: int, scale: Scale) -> tuple[float, float]:
    """Hall's (1992) correction, and Student's t on a scale without bounds: the wider of the two at each end."""
    t = _student(support - 1)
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


def _student(degrees: int) -> float:
    """The 97.5% quantile, by Fisher's expansion (Abramowitz and Stegun 26.7.5): within 0.1% from 4 degrees."""
    terms = (
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
        (79 * _Z**9 + 776 * _Z**7 + 1482 * _Z**5 - 1920 * _Z**3 - 945 * _Z) / 92160,
    )
    return _Z + sum(term / degrees ** (power + 1) for power, term in enumerate(terms))


def _never_varied(value: float, n: float, scale: Scale) -> tuple[float, float]:
    """The rule of three: up to 3/n of all units may still differ from those seen."""
    step = min(1, 3 / n)
    if scale == "share":
        return value * (1 - step), value + step * (1 - value)
    if scale == "count":
        return max(min(value, 1), value - step), value + step
    return value - step * abs(value), value + step * abs(value)
