"""What share of list prices each workload is billed now, and when that last changed, as when a discount ends."""

from typing import NamedTuple

import numpy as np
import polars as pl

from callshape_pipeline.stats.change_points import DailySeries, find_steps
from callshape_schemas.thresholds import MIN_BILLED_RATE_STEP, MIN_BILLED_SHARE, MIN_STEP_UNITS

_LATEST_DAYS = 3  # whose middle ratio is taken to go on
_USUAL_NOISE = 0.01  # of a day's ratio. Prices hardly wobble


class BilledRatio(NamedTuple):
    """Of billed to list dollars."""

    now: float = 1
    before: float = 1  # the same as now, unless it changed
    since_day: int | None = None


def billed_ratios(rows: pl.DataFrame) -> dict[str, BilledRatio]:
    """By workload. In `rows`, from spend/list_workload_days.sql, unbilled days have their seller's last discount."""
    share = pl.col("confirmed_usd") / pl.col("effective_usd")
    is_billed = (share > 0) & (share >= MIN_BILLED_SHARE * share.max())  # the day's bills are all in
    ratio = pl.col("effective_usd") / pl.col("list_usd")
    billed, latest = ratio.filter(is_billed), ratio.tail(_LATEST_DAYS).median()
    premium = billed.tail(_LATEST_DAYS).median()  # which unbilled days do not have, but the workload will pay again
    days = (
        rows.group_by("workload", "day")
        .agg(pl.sum("list_usd", "effective_usd", "confirmed_usd"))
        .filter(pl.col("list_usd") > 0, pl.col("effective_usd") > 0)
        .sort("day")
        .group_by("workload")
        .agg(pl.col("day").filter(is_billed), ratios=billed, now=pl.when(premium > 1).then(premium).otherwise(latest))
    )
    return {name: _latest_step(own, ratios) or BilledRatio(now, now) for name, own, ratios, now in days.iter_rows()}


def _latest_step(days: list[int], ratios: list[float]) -> BilledRatio | None:
    if not ratios or np.ptp(ratios) < _USUAL_NOISE:
        return None
    now = float(np.median(ratios[-_LATEST_DAYS:]))
    ones = np.ones(len(ratios))
    # A day's bill is a whole count, not a sample of units, and its rates know no weekend.
    series = DailySeries(np.log(ratios), ones / _USUAL_NOISE**2, ones * MIN_STEP_UNITS, 0 * ones)

    def matters(start: int, day: int, end: int) -> bool:
        return bool(
            round(abs(np.median(ratios[day:end]) / np.median(ratios[start:day]) - 1), 4) >= MIN_BILLED_RATE_STEP
        )

    if not (steps := list(find_steps(series, matters))):
        return None
    start, day, _ = steps[-1]
    return BilledRatio(now, float(np.median(ratios[start:day])), days[day])
