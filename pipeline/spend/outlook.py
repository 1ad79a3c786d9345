"""An org's spend as of a time: the total and its split, the month so far, the forecast, the changes and the budgets."""

from collections import defaultdict
from datetime import date, datetime
from typing import Any, NamedTuple

from callshape.pipeline.calibrate.evidence import Changes
from callshape.pipeline.calibrate.window import Window
from callshape.pipeline.core.clock import DAY_NS, nanoseconds
from callshape.pipeline.spend.budgets import budget_statuses, month_of
from callshape.pipeline.spend.changes import priced_changes, run_rate, with_new_workloads
from callshape.pipeline.spend.daily import load_daily
from callshape.pipeline.spend.forecast import MAX_IDLE_DAYS, Pace, fit_pace, forecast
from callshape.pipeline.spend.reconcile import reconcile_window
from callshape.pipeline.store.database import Database, execute, fetch, value
from callshape.schemas.config import Config
from callshape.schemas.money import SpendChange, SpendReport, SpendRow, SpendSummary
from callshape.schemas.priors import Basis
from callshape.schemas.table import WorkloadChange
from callshape.schemas.thresholds import MIN_BILLED_SHARE, MIN_PRICED_SHARE


class Outlook(NamedTuple):
    summary: SpendSummary
    changes: list[SpendChange]  # of all the days that were searched


class DaySpend(NamedTuple):
    day: date
    workload: str
    usd: float


class _Total(NamedTuple):
    """A row of spend/totals.sql."""

    key: str | None
    usd: float | None
    billed_usd: float
    uncached_usd: float
    calls: int
    unpriced_calls: int
    incomplete_calls: int


def present_pace(db: Database, window: Window, changes: Changes) -> tuple[Pace, Changes]:
    """The pace, and the changes with those that only daily totals show."""
    daily = load_daily(db, window, changes)
    changes = with_new_workloads(db, window.org, daily, {name: _without_starts(own) for name, own in changes.items()})
    if daily.idle_days > MAX_IDLE_DAYS:  # all is silent, so the traces more likely stopped than the spend
        return fit_pace(
            daily, {name: [c for c in own if c.cause != "silent"] for name, own in changes.items()}
        ), changes
    return fit_pace(daily, changes), changes


def outlook(db: Database, window: Window, found: Changes, config: Config) -> Outlook:
    pace, changes = present_pace(db, window, found)
    priced, coming = priced_changes(db, window.org, pace, changes), forecast(pace)
    budgets = [budget for budget in config.budgets if budget.org == window.org]
    can_project = coming.basis != "heuristic"
    summary = SpendSummary(
        as_of=window.as_of,
        month_to_date_usd=spent_between(db, window.org, nanoseconds(month_of(window.as_of)[0]) - 1, window.as_of),
        forecast=coming,
        run_rate=run_rate(pace, window, priced) if can_project else None,
        budgets=budget_statuses(db, budgets, window.as_of, pace, changes, can_project=can_project),
    )
    return Outlook(summary, priced)


def stored_changes(db: Database, org: str, version: int) -> list[SpendChange]:
    rows = execute(db, "spend/list_changes", org=org, version=version).to_pylist()
    levels = ({key: float(row[key]) for key in ("before", "after") if row["cause"] != "model"} for row in rows)
    return [SpendChange(**row | own) for row, own in zip(rows, levels, strict=True)]


def stored_outlook(db: Database, window: Window, version: int, config: Config) -> Outlook:
    """The outlook on the changes that were found with a version, which spares looking for them again."""
    changes = defaultdict(list)
    for c in stored_changes(db, window.org, version):
        if not c.is_billed_rate:  # those are found anew, from the bills as they are now
            change = WorkloadChange(since=c.changed_at, cause=c.cause, before=c.before, after=c.after)
            changes[c.workload].append(change)
    return outlook(db, window, changes, config)


def spent_between(db: Database, org: str, from_ns: int, until: datetime) -> float | None:
    totals = fetch(db, _Total, "spend/totals", org=org, by="nothing", from_ns=from_ns, to_ns=nanoseconds(until))
    return totals[0].usd if totals else 0


def spend_report(db: Database, window: Window, by: str, summary: SpendSummary) -> SpendReport:
    to_ns = nanoseconds(window.as_of)
    rows = fetch(
        db, _Total, "spend/totals", org=window.org, by=by, from_ns=max(0, to_ns - window.days * DAY_NS), to_ns=to_ns
    )
    sums: dict[str, Any] = {name: sum(getattr(row, name) or 0 for row in rows) for name in _Total._fields[1:]}
    is_unknown = bool(rows) and all(row.usd is None for row in rows)
    billed_share = sums["billed_usd"] / sums["usd"] if sums["usd"] else 0
    is_whole = sums["unpriced_calls"] + sums["incomplete_calls"] <= (1 - MIN_PRICED_SHARE) * sums["calls"]
    basis: Basis = "heuristic" if is_unknown else "calibrated"
    if (
        is_whole
        and billed_share >= MIN_BILLED_SHARE
        and not value(db, "calibration/list_contradictions", **window.parameters)
    ):
        basis = "measured"
    return SpendReport(
        **dict(summary),
        **{name: sums[name] for name in ("calls", "unpriced_calls", "uncached_usd", "incomplete_calls")},
        days=window.days,
        by=by,
        total_usd=None if is_unknown else round(sums["usd"], 12),
        basis=basis,
        billed_share=round(billed_share, 6),
        untraced_usd=reconcile_window(db, window).untraced_usd,
        rows=[SpendRow(key=r.key, usd=r.usd, calls=r.calls, unpriced_calls=r.unpriced_calls) for r in rows],
    )


def spend_by_day(db: Database, window: Window) -> list[DaySpend]:
    return fetch(db, DaySpend, "spend/list_daily", **window.parameters)


def _without_starts(changes: list[WorkloadChange]) -> list[WorkloadChange]:
    """Stored changes include the starts of new workloads, which are found anew."""
    return [change for change in changes if (change.cause, change.before) != ("volume", 0)]
