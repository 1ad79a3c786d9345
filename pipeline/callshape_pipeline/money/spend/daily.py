"""Each workload's days from the ledger, as matrices of [workload, day], cut at its changes."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from callshape_pipeline.calibrate.evidence import Changes
from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.clock import DAY_NS, nanoseconds
from callshape_pipeline.money.incidents.find import Incidents
from callshape_pipeline.money.spend.billed_ratios import BilledRatio, billed_ratios
from callshape_pipeline.money.spend.totals import traced_extent, whole_days
from callshape_pipeline.stats.arrays import Integers, Values
from callshape_pipeline.store.database import Database, query
from callshape_schemas.causes import TRAFFIC_CAUSES
from callshape_schemas.table import WorkloadChange
from callshape_schemas.thresholds import HISTORY_DAYS, MAX_BILL_AGE_DAYS


@dataclass(frozen=True)
class Daily:
    """Dollars are the ledger's `list_usd`, so that the end of the imported bills is no step."""

    as_of_ns: int
    workloads: list[str]
    days: Integers  # the whole days of traffic, counted from 1970
    units: Values  # [workload, day]: its calls, divided by its usual calls to a unit
    period_usd: Values  # [workload, day, period]. A period ends at any change in what a unit costs
    unit_usd: Values  # [workload, period]; NaN where it has no units among the recent days
    unpriced_share: Values  # [workload, period]: of its calls
    billed: list[BilledRatio]  # [workload]
    last_period: Integers  # [workload]
    incident_usd: Values  # [workload, day]. The other matrices are without it
    today_usd: Values  # [workload]: since the last whole day
    recent_unpriced_share: float  # of the last week's calls, whose cost is unknown
    idle_days: float = 0  # from the newest call to `as_of_ns`

    @property
    def billed_ratio(self) -> Values:
        """By workload, what it is billed now for a dollar at list prices."""
        return np.array([ratio.now for ratio in self.billed], float)

    @property
    def at_todays_costs(self) -> Values:
        """As [workload, day], what each day would cost with today's cost of a unit, at today's billed rates."""
        now = self.unit_usd[np.arange(len(self.workloads)), self.last_period][:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            factors = np.nan_to_num(now / self.unit_usd, nan=1, posinf=1)
        scaled: Values = (self.period_usd * factors[:, None, :]).sum(axis=2) * self.billed_ratio[:, None]
        return scaled

    def during(self, days: range) -> "Daily":
        chosen = (self.days >= days.start) & (self.days < days.stop)
        return replace(
            self,
            days=self.days[chosen],
            units=self.units[:, chosen],
            period_usd=self.period_usd[:, chosen],
            incident_usd=self.incident_usd[:, chosen],
        )


def cost_changes(changes: list[WorkloadChange]) -> list[WorkloadChange]:
    return [change for change in changes if change.cause not in TRAFFIC_CAUSES]


def load_daily(db: Database, window: Window, changes: Changes, incidents: Incidents) -> Daily:
    starts = [
        (name, nanoseconds(change.since), period)
        for name, own in changes.items()
        for period, change in enumerate(cost_changes(own), start=1)
    ]
    periods = pl.DataFrame(starts, {"workload": str, "since_ns": int, "period": int}, orient="row")
    history, recent = window._replace(days=HISTORY_DAYS).range, window.change_lookback.range
    runaways = [(unit.workload, nanoseconds(unit.started_at), unit.calls, unit.weight) for unit in incidents.one_offs]
    columns = {"workload": str, "start_ns": int, "calls": int, "weight": float}
    given = {"periods": periods, "runaways": pl.DataFrame(runaways, columns, orient="row")}
    rows = query(
        db, "money/spend/list_workload_days", given, org=window.org, **history._asdict(), recent_ns=recent.start_ns
    )
    rows = _without_incidents(rows, incidents)
    extent = traced_extent(db, window.org, history)
    daily = daily_of(rows, history.end_ns, whole_days(extent, history), recent.start_ns // DAY_NS, changes)
    return replace(daily, idle_days=(history.end_ns - (extent.last_ns if extent else 0)) / DAY_NS)


def _without_incidents(rows: pl.DataFrame, incidents: Incidents) -> pl.DataFrame:
    """Takes their shares out of each day's dollars and calls, and adds `incident_usd`."""
    rows = rows.join(incidents.passing, ["workload", "day"], "left", maintain_order="left")

    def share(part: str, whole: str) -> pl.Expr:
        return (pl.col(part) / pl.sum(whole).over("workload", "day")).fill_nan(0).fill_null(0).clip(0, 1)

    of_spikes, of_runaways = share("spike_usd", "effective_usd"), share("runaway_usd", "effective_usd")
    kept_usd = (1 - of_runaways - of_spikes).clip(0, 1)
    kept_calls = (1 - share("runaway_calls", "calls")) * (kept_usd / (1 - of_runaways)).fill_nan(1)
    usual = (pl.col("list_usd", "effective_usd", "confirmed_usd") * kept_usd, pl.col("units", "calls") * kept_calls)
    return rows.with_columns(*usual, incident_usd=pl.col("list_usd") * (1 - kept_usd))


def daily_of(rows: pl.DataFrame, as_of_ns: int, whole: range, first_recent_day: int, changes: Changes) -> Daily:
    """`rows` are those of spend/list_workload_days.sql, and `whole` the days that they cover from start to end."""
    names, workload = np.unique(rows["workload"].to_numpy(), return_inverse=True)
    day, period = rows["day"].to_numpy(), rows["period"].to_numpy()
    days = np.arange(whole.start, whole.stop)
    last_period = np.array([len(cost_changes(changes.get(name, []))) for name in names.tolist()], int)
    periods, is_whole = 1 + last_period.max(initial=0), np.isin(day, days)

    def by_day(column: str) -> Values:
        sums = np.zeros((len(names), len(days), periods))
        sums[workload[is_whole], day[is_whole] - whole.start, period[is_whole]] = rows[column].to_numpy()[is_whole]
        return sums

    def by_period(column: str) -> Values:
        sums = np.zeros((len(names), periods))
        np.add.at(sums, (workload, period), rows[column].to_numpy() * (day >= first_recent_day))
        return sums

    last_week = rows.filter(pl.col("day") > day.max(initial=0) - 7, period == last_period[workload])
    ratios = billed_ratios(rows.filter(pl.col("day") >= first_recent_day - MAX_BILL_AGE_DAYS))
    with np.errstate(divide="ignore", invalid="ignore"):
        return Daily(
            as_of_ns=as_of_ns,
            workloads=names.tolist(),
            days=days,
            units=by_day("units").sum(axis=2),
            period_usd=by_day("list_usd"),
            unit_usd=by_period("list_usd") / by_period("units"),
            unpriced_share=by_period("unpriced_calls") / by_period("calls"),
            billed=[ratios.get(name, BilledRatio()) for name in names.tolist()],
            last_period=last_period,
            incident_usd=by_day("incident_usd").sum(axis=2)
            if "incident_usd" in rows
            else np.zeros((len(names), len(days))),
            today_usd=np.bincount(workload, rows["list_usd"].to_numpy() * (day >= whole.stop)).astype(np.float64),
            recent_unpriced_share=float(last_week["unpriced_calls"].sum()) / (float(last_week["calls"].sum()) or 1),
        )
