"""What share of list prices each workload is billed now, and when that last changed, as when a discount ends."""

from typing import NamedTuple

import numpy as np
import polars as pl

_LATEST_DAYS = 3  # with a bill, whose middle ratio is taken to go on
_MIN_BILLED_SHARE = 0.9  # of the workload's most fully billed day, for a day's bills to be all in
_MIN_STEP, _MAX_WOBBLE = 0.1, 0.03  # between the two sides of a change, and within each
_MIN_DAYS_BEFORE, _MIN_DAYS_AFTER = 3, 2


class BilledRatio(NamedTuple):
    """Of billed to list dollars."""

    now: float = 1
    before: float = 1  # the same as now, unless it changed
    since_day: int | None = None


def billed_ratios(rows: pl.DataFrame) -> dict[str, BilledRatio]:
    """By workload, for those with a billed day. `rows` are those of spend/list_unit_days.sql."""
    share = pl.col("billed_usd") / (pl.col("list_usd") - pl.col("discount_usd"))
    days = (
        rows.group_by("workload", "day")
        .agg(pl.sum("list_usd", "discount_usd", "billed_usd"))
        .filter(pl.col("list_usd") > 0, pl.col("billed_usd") > 0)
        .filter(share >= _MIN_BILLED_SHARE * share.max().over("workload"))
        .sort("day")
        .group_by("workload")
        .agg("day", ratio=1 - pl.col("discount_usd") / pl.col("list_usd"))
    )
    return {workload: _latest_step(own_days, ratios) for workload, own_days, ratios in days.iter_rows()}


def _latest_step(days: list[int], ratios: list[float]) -> BilledRatio:
    now = float(np.median(ratios[-_LATEST_DAYS:]))
    start = len(ratios)
    while start and abs(ratios[start - 1] - now) <= _MAX_WOBBLE * now:
        start -= 1
    if start >= _MIN_DAYS_BEFORE and len(ratios) - start >= _MIN_DAYS_AFTER:
        earlier = np.array(ratios[start - _MIN_DAYS_BEFORE : start])
        before = float(np.median(earlier))
        was_steady = np.all(abs(earlier - before) <= _MAX_WOBBLE * before)
        if was_steady and round(abs(now / before - 1), 4) >= _MIN_STEP:
            return BilledRatio(now, before, days[start])
    return BilledRatio(now, now)
