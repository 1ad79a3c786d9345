"""The definition of each figure. Every one is a weighted ratio of sums, over the units that can show it."""

from typing import NamedTuple

import polars as pl

from callshape.pipeline.calibrate.intervals import Interval, Scale, ratio_interval
from callshape.schemas.priors import MIN_SUPPORT

col = pl.col
KNOWN_OUTCOME = col("outcome") != "unknown"
SUCCEEDED = col("outcome") == "success"
FAILED = KNOWN_OUTCOME & ~SUCCEEDED
_GROWS = (col("answered") >= 2) & (col("reruns") == 0)


class Definition(NamedTuple):
    top: pl.Expr
    bottom: pl.Expr
    can_show: pl.Expr
    scale: Scale
    lack: str  # what a unit that cannot show it lacks, and the remedy
    without_support: str = ""


_NO_OUTCOME = "have no outcome: export their root spans, or set callshape.outcome"

DEFINITIONS = {
    "turns_per_outcome": Definition(
        col("turns"),
        # Where nothing failed the estimator prices no retry, so repeated work has to stay in the turns.
        1 + col("reruns") * FAILED.any(),
        col("turns").is_not_null(),
        "count",
        "do not show their calls: instrument the model client, and flush spans before exit",
    ),
    "context_growth_per_turn": Definition(
        pl.when(_GROWS).then((col("last_input") - col("first_input")) / (col("answered") - 1)).otherwise(0),
        _GROWS,
        col("turns").is_not_null() & ((col("answered") == 0) | (col("first_input") + col("last_input")).is_not_null()),
        "signed",
        "lack input tokens on their first or last turn: see callshape doctor",
        "no unit has a second turn without a rerun",
    ),
    "failure_rate": Definition(FAILED, pl.repeat(1, pl.len()), KNOWN_OUTCOME, "proportion", _NO_OUTCOME),
    "retries_per_failure": Definition(col("retries"), FAILED, KNOWN_OUTCOME, "count", _NO_OUTCOME, "nothing failed"),
    "cache_hit_rate": Definition(
        col("cache_read_tokens"),
        col("input_tokens"),
        (col("input_tokens") + col("cache_read_tokens")).is_not_null(),
        "share",
        'have calls that report no cache tokens: see callshape doctor, or set cache = "none" if you use no caching',
        "no turn had any input",
    ),
    "cost_per_outcome_usd": Definition(
        col("cost_usd"),
        SUCCEEDED,
        KNOWN_OUTCOME & col("cost_usd").is_not_null(),
        "amount",
        "lack an outcome, a price, or a count that the price needs: see callshape doctor",
        "nothing succeeded",
    ),
}


class Observation(NamedTuple):
    value: float | None  # None where the denominator is 0
    support: int
    interval: Interval | None


def observe(definition: Definition, units: pl.DataFrame, *, with_interval: bool = True) -> Observation:
    """`units` can all show the figure, and are in a fixed order, so that the sums are reproducible."""
    columns = units.select("weight", top=definition.top, bottom=definition.bottom).cast(pl.Float64)
    weight, top, bottom = (column.to_numpy() for column in columns)
    support = int((bottom != 0).sum())
    if not support:
        return Observation(None, 0, None)
    value = rounded((weight * top).sum() / (weight * bottom).sum())
    if support < MIN_SUPPORT or not with_interval:
        return Observation(value, support, None)
    interval = ratio_interval(top, bottom, weight, definition.scale)
    return Observation(value, support, interval._replace(low=rounded(interval.low), high=rounded(interval.high)))


def quantile(values: pl.Series, weights: pl.Series, share: float) -> float:
    """With equal weights, the sorted value at index floor(share * n)."""
    order = values.arg_sort()
    reached = weights.gather(order).to_numpy().cumsum()
    index = int(reached.searchsorted(share * reached[-1] * (1 + 1e-12), side="right"))
    return float(values.gather(order)[min(index, len(values) - 1)])


def rounded(number: float) -> float:
    """To twelve digits, past which machines disagree."""
    return float(f"{number:.12g}")
