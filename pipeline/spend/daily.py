"""Each workload's recent days from the ledger, as matrices of [workload, day], cut at its changes."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from callshape.pipeline.calibrate.evidence import Changes
from callshape.pipeline.calibrate.window import Window
from callshape.pipeline.core.clock import DAY_NS, nanoseconds
from callshape.pipeline.spend.billed_ratios import BilledRatio, billed_ratios
from callshape.pipeline.spend.totals import traced_extent, whole_days
from callshape.pipeline.stats.arrays import Integers, Values
from callshape.pipeline.store.database import Database, query
from callshape.schemas.causes import TRAFFIC_CAUSES
from callshape.schemas.table import WorkloadChange


@dataclass(frozen=True)
class Daily:
    """Dollars are the ledger's `list_usd`, so that the end of the imported bills is no step."""

    as_of_ns: int
    workloads: list[str]
    days: Integers  # the whole days of traffic, counted from 1970
    units: Values  # [workload, day]: its calls, divided by its usual calls to a unit
    period_units: Values  # [workload, day, period]. A period ends at any change in what a unit costs
    period_usd: Values  # likewise
    unit_usd: Values  # [workload, period]; NaN where it has no units
    period_days: Values  # [workload, period]: its units, in days' worth
    unpriced_share: Values  # [workload, period]: of its calls
    billed: list[BilledRatio]  # [workload]
    idle_days: float = 0  # from the newest call to `as_of_ns`

    @property
    def billed_ratio(self) -> Values:
        """By workload, what it is billed now for a dollar at list prices."""
        return np.array([ratio.now for ratio in self.billed], float)


def cost_changes(changes: list[WorkloadChange]) -> list[WorkloadChange]:
    return [change for change in changes if change.cause not in TRAFFIC_CAUSES]


def load_daily(db: Database, window: Window, changes: Changes) -> Daily:
    starts = [
        (name, nanoseconds(change.since), period)
        for name, own in changes.items()
        for period, change in enumerate(cost_changes(own), start=1)
    ]
    periods = pl.DataFrame(starts, {"workload": str, "since_ns": int, "period": int}, orient="row")
    lookback = window.change_lookback
    rows = query(db, "spend/list_workload_days", {"periods": periods}, **lookback.parameters)
    extent, as_of_ns = traced_extent(db, window.org, lookback.range), lookback.range.end_ns
    daily = daily_of(rows, as_of_ns, whole_days(extent, lookback.range), 1 + max((s[2] for s in starts), default=0))
    return replace(daily, idle_days=(as_of_ns - (extent.last_ns if extent else 0)) / DAY_NS)


def daily_of(rows: pl.DataFrame, as_of_ns: int, whole: range, periods: int) -> Daily:
    """`rows` are those of spend/list_workload_days.sql, and `whole` the days that they cover from start to end."""
    names, workload = np.unique(rows["workload"].to_numpy(), return_inverse=True)
    day, period = rows["day"].to_numpy(), rows["period"].to_numpy()
    days = np.arange(whole.start, whole.stop)
    is_whole = np.isin(day, days)

    def by_day(column: str) -> Values:
        sums = np.zeros((len(names), len(days), periods))
        sums[workload[is_whole], day[is_whole] - whole.start, period[is_whole]] = rows[column].to_numpy()[is_whole]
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
            unpriced_share=by_period("unpriced_calls") / by_period("calls"),
            billed=[ratios.get(name, BilledRatio()) for name in names.tolist()],
        )
