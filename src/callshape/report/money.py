"""Gathers the report's dollars: what was paid, what will be, what went wrong and what can be saved, for one scope."""

from collections import Counter
from datetime import date, timedelta
from typing import NamedTuple

from callshape.report import charts
from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.keys import TIME_KEYS
from callshape_pipeline.money.bills.reconcile import reconcile_window
from callshape_pipeline.money.spend.bill_forecast import split_periods
from callshape_pipeline.money.spend.budgets import budget_statuses
from callshape_pipeline.money.spend.changes import in_window
from callshape_pipeline.money.spend.projection import BILL_PARTS
from callshape_pipeline.money.spend.report import SpendQuestion, spend_report
from callshape_pipeline.money.spend.scope import Scope, scope_of
from callshape_pipeline.money.spend.statement import statement
from callshape_pipeline.money.spend.stored import outlook_window
from callshape_pipeline.money.spend.totals import KIND, Where, totals, traced_extent, whole_days
from callshape_pipeline.money.wording.statement import still_unbilled
from callshape_pipeline.snapshot import Snapshot
from callshape_schemas.config import Config
from callshape_schemas.money.outlook import Outlook, Projection
from callshape_schemas.money.savings import IN_TOTAL, Savings
from callshape_schemas.money.spend import BillPeriod, BudgetStatus, Reconciliation, SpendChange, SpendReport, SpendRow
from callshape_schemas.money.statement import Statement
from callshape_schemas.thresholds import MIN_PRICED_SHARE

WORKLOADS_SHOWN, _MONTHS_SHOWN = 12, 3


class Team(NamedTuple):
    name: str | None
    usd: float | None
    previous_usd: float | None  # None unless the traces cover all of those days


class WorkloadSpend(NamedTuple):
    name: str
    spend: SpendRow
    trend: charts.Chart | None


class Money(NamedTuple):
    window: Window
    scope: Scope
    spend: SpendReport
    parts: dict[str, float]  # of the window's whole ledger
    bill: Reconciliation | None
    last_month: Statement | None
    daily: charts.Chart | None
    coming: list[BillPeriod]  # the next 30 days, and then months
    notes: list[str]
    budgets: list[BudgetStatus]
    changes: dict[int, SpendChange]  # by their numbers on the page
    savings: Savings | None
    teams: list[Team]
    workloads: list[WorkloadSpend]


def gather_money(db: Snapshot, outlook: Outlook, where: Where, config: Config) -> Money:
    window, summary, projection, savings = outlook_window(outlook), outlook.summary, outlook.projection, outlook.savings
    scope, question = scope_of(db, window, where), SpendQuestion(window.org, window.days, where=where)
    spend, days = (spend_report(db, question._replace(by=by), summary) for by in (["workload"], ["day", "workload"]))
    changes = dict(enumerate(filter(scope.has_change, in_window(outlook.changes, window, with_standing=True)), start=1))
    parts: Counter[str] = Counter()
    for row in totals(db, window.org, window.range, [KIND], [where], is_whole_bill=True):
        parts.update({BILL_PARTS[str(row.keys[0])]: row.usd or 0})
    bill = None if where else reconcile_window(db, window)
    month_before = (window.as_of.date().replace(day=1) - timedelta(days=1)).replace(day=1)
    last_month = _statement(db, window.org, month_before, scope)

    def of_workload(row: SpendRow) -> WorkloadSpend:
        own = [day for day in days.rows if day.keys["workload"] == row.key]
        marks = {number: change for number, change in changes.items() if change.workload == row.key}
        return WorkloadSpend(str(row.key), row, charts.daily_spend(own, window.range, marks))

    return Money(
        window=window,
        scope=scope,
        spend=spend,
        parts={part: usd for part, usd in parts.items() if round(usd, 2) or part == "traced"},
        bill=bill if bill and bill.rows else None,
        last_month=last_month if last_month and (last_month.rows or last_month.is_closed) else None,
        daily=charts.daily_spend(days.rows, window.range, changes),
        coming=_coming(db, outlook, projection, spend) if projection else [],
        notes=projection.notes if projection and not where else [],
        budgets=_budgets(db, outlook, scope, config),
        changes=changes,
        savings=_in_scope(savings, scope) if savings else None,
        teams=_teams(db, window, where) if "team" in config.dimensions and "team" not in where else [],
        workloads=list(map(of_workload, spend.rows[:WORKLOADS_SHOWN])),
    )


def _statement(db: Snapshot, org: str, month: date, scope: Scope) -> Statement | None:
    """With the scope's rows alone. None for a filter on what statements are not split by."""
    if {*TIME_KEYS, "service.version"} & scope.where.keys():
        return None
    found = statement(db, org, month, list(scope.where))
    rows, unbilled = ([row for row in own if scope.selects(row.keys)] for own in (found.rows, still_unbilled(found)))
    totals = {"total_usd": sum(row.usd for row in rows), "unbilled_usd": sum(row.usd for row in unbilled)}
    return found.model_copy(update={"rows": rows, **totals})


def _budgets(db: Snapshot, outlook: Outlook, scope: Scope, config: Config) -> list[BudgetStatus]:
    """Of a budget for each value, the outlook has only those in danger, so the scope's own is worked out here."""
    narrowed = [
        own.model_copy(update={"where": own.where | {own.each: scope.where[own.each]}})
        for own in config.budgets
        if own.org == outlook.org and own.each and own.each in scope.where and own.each not in own.where
    ]
    projection = outlook.projection if outlook.summary.forecast.basis != "heuristic" else None
    found, _ = budget_statuses(db, narrowed, outlook_window(outlook), projection, outlook.changes)
    stored = [own for own in outlook.summary.budgets if own.name not in {budget.name for budget in narrowed}]
    return list(filter(scope.has_budget, [*stored, *(own for own in found if own.key)]))


def _coming(db: Snapshot, outlook: Outlook, projection: Projection, spend: SpendReport) -> list[BillPeriod]:
    """A part of the bill varies more than the whole, so it gets no range."""
    periods = [projection.next_30_days, *projection.months[:_MONTHS_SHOWN]]
    if not (where := spend.where):
        return [period.total for period in periods]
    of_all: dict[str, object] = {"low": None, "high": None, "parts": {}}
    if spend.unpriced_calls > (1 - MIN_PRICED_SHARE) * spend.calls:
        of_all |= {
            "basis": "heuristic",
            "reason": f"{spend.unpriced_calls / spend.calls:.0%} of its calls have no price",
        }
    is_unknown = spend.total_usd is None
    return [
        own.model_copy(
            update=of_all
            | {"value": None if own.value is None or is_unknown else sum(row.value or 0 for row in own.rows)}
        )
        for own in split_periods(db, outlook, periods, [], where)
    ]


def _in_scope(found: Savings, scope: Scope) -> Savings:
    """A shared workload's savings may be all another team's, so they are left out."""
    if not scope.where:
        return found
    rows = [row for row in found.rows if scope.owns(row.workload)]
    return found.model_copy(
        update={
            "rows": rows,
            "total_usd_per_month": sum(row.usd_per_month for row in rows if row.certainty in IN_TOTAL),
            "proofs": [proof for proof in found.proofs if scope.has_change(proof.change)],
            "fixed": list(filter(scope.has_change, found.fixed)),
        }
    )


def _teams(db: Snapshot, window: Window, where: Where) -> list[Team]:
    before = window._replace(as_of=window.as_of - timedelta(days=window.days))
    now, previous = (totals(db, window.org, own.range, ["team"], [where]) for own in (window, before))
    is_whole = whole_days(traced_extent(db, window.org, before.range), before.range) == before.range.whole_days
    earlier = {row.keys[0]: row.usd for row in previous if is_whole}
    return [Team(row.keys[0], row.usd, earlier.get(row.keys[0])) for row in now]
