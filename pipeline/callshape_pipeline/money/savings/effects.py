"""What each change has added or saved: the units since, times the change in a unit's cost, at the prices of its day.

So less volume, or a lower price list, is no saving. The days that count are fixed by the changes, and not by today.
"""

import math
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.clock import DAY_NS, MONTH_DAYS, date_of, day_of, nanoseconds
from callshape_pipeline.money.savings.calls import Stretch, load_calls
from callshape_pipeline.stats.arrays import rounded
from callshape_pipeline.stats.intervals import ratio_interval
from callshape_pipeline.store.database import Database
from callshape_schemas.causes import COST_CAUSES
from callshape_schemas.money.spend import SpendChange
from callshape_schemas.table import Amount
from callshape_schemas.thresholds import BASELINE_DAYS, MIN_STEP_UNITS

_MIN_STOPPED_DAYS = 7  # without a unit. Fewer may be a weekend or a holiday


class Effect(NamedTuple):
    usd_so_far: float
    usd_per_month: Amount
    until: date
    success_rates: tuple[float | None, float | None]


class _Level(NamedTuple):
    usd: float  # of a unit
    reach: float  # of its interval
    success_rate: float | None


def is_of_unit_cost(change: SpendChange) -> bool:
    return change.cause in COST_CAUSES and not change.is_billed_rate


def undoing(change: SpendChange, changes: list[SpendChange]) -> SpendChange | None:
    """The next change of the same cause, if it goes the other way."""
    later = [
        c
        for c in changes
        if (c.workload, c.cause, c.is_billed_rate) == (change.workload, change.cause, change.is_billed_rate)
        and c.changed_at > change.changed_at
    ]
    following = min(later, key=lambda own: own.changed_at, default=None)
    if following and (
        following.after == change.before if change.cause == "model" else following.direction != change.direction
    ):
        return following
    return None


def measure_effects(db: Database, window: Window, changes: list[SpendChange], runaways: list[str]) -> dict[int, Effect]:
    """By the change's place in the list. One with too few units on either side has none."""
    end_day, of_cost = window.range.touched_days.stop, [c for c in changes if is_of_unit_cost(c)]
    stretches = []
    for place, change in enumerate(changes):
        if is_of_unit_cost(change):
            undone = undoing(change, changes)
            last = day_of(undone.until or undone.since) + 1 if undone else end_day
            first = day_of(change.since) - BASELINE_DAYS
            stretches.append(Stretch(str(place), change.workload, first, last, nanoseconds(change.changed_at)))
    if not stretches:
        return {}
    units = pl.col("units") * pl.col("weight")
    days = (
        load_calls(db, window, stretches, runaways, by_day=True)
        .group_by("stretch", "day")
        .agg(
            pl.sum("usd", "units", "unit_usd", "unit_usd_squares"),
            volume=units.sum(),
            successes=units.filter(pl.col("outcome") == "success").sum(),
            known=units.filter(pl.col("outcome") != "unknown").sum(),
        )
    )
    found = {}
    for (place,), own in days.filter(pl.col("units") > 0).sort("day").group_by("stretch"):
        change = changes[int(place)]
        others = [c for c in of_cost if c.workload == change.workload and c is not change]
        if effect := _effect(change, others, undoing(change, changes), own, window):
            found[int(place)] = effect
    return found


def _effect(
    change: SpendChange, others: list[SpendChange], undone: SpendChange | None, days: pl.DataFrame, window: Window
) -> Effect | None:
    """A change's own days are part old and part new, so they give neither level."""
    day, start, settled = pl.col("day"), day_of(change.since), day_of(change.until or change.since)
    earlier = max((day_of(c.until or c.since) for c in others if c.changed_at < change.changed_at), default=0)
    later = min((day_of(c.since) for c in others if c.changed_at > change.changed_at), default=math.inf)
    before, after = _level(days.filter(day > earlier, day < start)), _level(days.filter(day > settled, day < later))
    if not before or not after:
        return None
    since, rise = days.filter(day >= start), after.usd - before.usd
    own_excess = pl.col("usd") - before.usd * pl.col("volume")
    # Once another cause has changed too, the days no longer show this one's part.
    is_own = (day < later) | (later == day_of(undone.since) if undone else False)
    so_far = since.select(pl.when(is_own).then(own_excess).otherwise(rise * pl.col("volume")).sum()).item()
    end = nanoseconds(undone.changed_at) if undone else window.range.end_ns
    last_end = days["day"][-1] + 1
    # If its traffic has stopped, the days since then are unknown, and not days of no saving.
    has_stopped = end / DAY_NS - last_end >= _MIN_STOPPED_DAYS
    elapsed = (last_end if undone or has_stopped else end / DAY_NS) - start
    monthly, reach = float(since["volume"].sum()) / elapsed * MONTH_DAYS, math.hypot(before.reach, after.reach)
    low, value, high = (rounded(monthly * usd) for usd in (rise - reach, rise, rise + reach))
    rates = (before.success_rate, after.success_rate)
    return Effect(rounded(so_far), Amount(value=value, low=low, high=high), date_of((end - 1) // DAY_NS), rates)


def _level(days: pl.DataFrame) -> _Level | None:
    if days["units"].sum() < MIN_STEP_UNITS:
        return None
    usd, volume, units, sums, squares = (
        days[n].to_numpy() for n in ("usd", "volume", "units", "unit_usd", "unit_usd_squares")
    )
    mean = usd / volume
    spread = mean**2 * np.maximum(np.divide(squares * units, sums**2, out=np.ones(len(days)), where=sums > 0) - 1, 0)
    ones = np.ones(len(days))
    ends = ratio_interval(
        mean, ones, volume, "amount", days["day"].to_numpy(), None, units, lambda _: (spread, 0 * ones)
    )
    known = float(days["known"].sum())
    return _Level(
        usd.sum() / volume.sum(), (ends.high - ends.low) / 2, float(days["successes"].sum()) / known if known else None
    )
