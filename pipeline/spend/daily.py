"""Each workload's recent days, as matrices of [workload, day], cut at its changes."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from callshape.pipeline.calibrate.evidence import Changes
from callshape.pipeline.calibrate.window import Window
from callshape.pipeline.core.clock import DAY_NS, nanoseconds
from callshape.pipeline.spend.billed_ratios import BilledRatio, billed_ratios
from callshape.pipeline.stats.arrays import Integers, Values
from callshape.pipeline.store.database import Database, query
from callshape.schemas.causes import TRAFFIC_CAUSES
from callshape.schemas.table import WorkloadChange
from callshape.schemas.thresholds import MIN_LOOKBACK_DAYS

_EDGE_NS = DAY_NS // 8  # traffic that reaches this near to midnight covers its first or last day
_MAX_DAYS = 120


@dataclass(frozen=True)
class Daily:
    """Dollars are at list prices, so that the end of the imported bills is no step."""

    as_of_ns: int
    workloads: list[str]
    days: Integers  # the whole days of traffic, counted from 1970
    units: Values  # [workload, day], weighted for sampling
    period_units: Values  # [workload, day, period]. A period lies between two changes in what a unit costs
    period_usd: Values  # likewise
    unit_usd: Values  # [workload, period]; NaN where it has no units
    period_days: Values  # [workload, period]: its units, in days' worth
    unpriced_share: Values  # [workload, period]
    billed: list[BilledRatio]  # [workload]
    idle_days: float = 0  # from the newest unit to `as_of_ns`

    @property
    def billed_ratio(self) -> Values:
        """By workload, what it is billed now for a dollar at list prices."""
        return np.array([ratio.now for ratio in self.billed], float)


def cost_changes(changes: list[WorkloadChange]) -> list[WorkloadChange]:
    return [change for change in changes if change.cause not in TRAFFIC_CAUSES]


def searched(window: Window) -> Window:
    """The days in which a window's changes were looked for."""
    return window._replace(days=min(max(window.days, MIN_LOOKBACK_DAYS), _MAX_DAYS))


def load_daily(db: Database, window: Window, changes: Changes) -> Daily:
    starts = [
        (name, nanoseconds(change.since), period)
        for name, own in changes.items()
        for period, change in enumerate(cost_changes(own), start=1)
    ]
    periods = pl.DataFrame(starts, {"workload": str, "since_ns": int, "period": int}, orient="row")
    rows = query(db, "spend/list_unit_days", {"periods": periods}, **searched(window).parameters)
    return daily_of(rows, nanoseconds(window.as_of), searched(window).days, 1 + max((s[2] for s in starts), default=0))


def daily_of(rows: pl.DataFrame, as_of_ns: int, searched_days: int, periods: int) -> Daily:
    """`rows` are those of spend/list_unit_days.sql."""
    names, workload = np.unique(rows["workload"].to_numpy(), return_inverse=True)
    day, period = rows["day"].to_numpy(), rows["period"].to_numpy()
    first_ns, last_ns = rows["first_ns"].to_numpy().min(initial=as_of_ns), rows["last_ns"].to_numpy().max(initial=0)
    first_day = -(-max(first_ns - _EDGE_NS, as_of_ns - searched_days * DAY_NS) // DAY_NS)
    days = np.arange(first_day, min(last_ns + _EDGE_NS, as_of_ns) // DAY_NS)
    is_whole = np.isin(day, days)

    def by_day(column: str) -> Values:
        sums = np.zeros((len(names), len(days), periods))
        sums[workload[is_whole], day[is_whole] - first_day, period[is_whole]] = rows[column].to_numpy()[is_whole]
        return sums

    def by_period(column: str) -> Values:
        sums = np.zeros((len(names), periods))
        np.add.at(sums, (workload, period), rows[column].to_numpy())
        return sums

    period_units, ratios = by_day("units"), billed_ratios(rows)
    with np.errstate(divide="ignore", invalid="ignore"):
        return Daily(
            as_of_ns=as_of_ns,
            workloads=names.tolist(),
            days=days,
            units=period_units.sum(axis=2),
            period_units=period_units,
            period_usd=by_day("list_usd"),
            unit_usd=by_period("list_usd") / by_period("units"),
            period_days=by_period("units") / (period_units.sum(axis=(1, 2)) / len(days))[:, None],
            unpriced_share=by_period("unpriced_units") / by_period("real_units"),
            billed=[ratios.get(name, BilledRatio()) for name in names.tolist()],
            idle_days=(as_of_ns - last_ns) / DAY_NS,
        )
