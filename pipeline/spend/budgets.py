"""Holds the month's spend, and its forecast, against the config's budgets."""

from datetime import datetime, timedelta

import polars as pl

from callshape.pipeline.calibrate.evidence import Changes
from callshape.pipeline.core.clock import DAY_NS, nanoseconds
from callshape.pipeline.core.globs import glob_regex
from callshape.pipeline.spend.daily import cost_changes
from callshape.pipeline.spend.forecast import Pace
from callshape.pipeline.stats.arrays import rounded
from callshape.pipeline.store.database import Database, query
from callshape.schemas.config import Budget
from callshape.schemas.money import BudgetState, BudgetStatus
from callshape.schemas.thresholds import MIN_PRICED_SHARE

_RECENT_DAYS = 14  # that show which part of a workload's coming spend is a budget's


def month_of(as_of: datetime) -> tuple[datetime, datetime]:
    """The start and the end of the month. A window that ends at midnight on the 1st is of the month before."""
    start = (as_of - timedelta(microseconds=1)).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    return start, (start + timedelta(days=32)).replace(day=1)


def budget_statuses(
    db: Database, budgets: list[Budget], as_of: datetime, pace: Pace, changes: Changes, *, can_project: bool
) -> list[BudgetStatus]:
    """`budgets` are those of one org."""
    if not budgets:
        return []
    (start, end), as_of_ns = month_of(as_of), nanoseconds(as_of)
    conditions = [
        (number, key, "(?i)" + glob_regex(glob), len(budget.where) or 1)
        for number, budget in enumerate(budgets)
        for key, glob in (budget.where or {"workload": "*"}).items()
    ]
    recent = [
        (
            name,
            max(
                [as_of_ns - _RECENT_DAYS * DAY_NS, *(nanoseconds(c.since) for c in cost_changes(changes.get(name, [])))]
            ),
        )
        for name in pace.daily.workloads
    ]
    given = {
        "conditions": pl.DataFrame(conditions, ["budget", "key", "regex", "condition_count"], orient="row"),
        "recent": pl.DataFrame(recent, {"workload": str, "since_ns": int}, orient="row"),
    }
    matched = query(
        db, "spend/list_budget_spend", given, org=budgets[0].org, month_ns=nanoseconds(start), as_of_ns=as_of_ns
    )
    rest_of_month = dict(zip(pace.daily.workloads, pace.coming_usd((end - as_of) / timedelta(days=1)), strict=True))
    by_budget, statuses = matched.partition_by("budget", as_dict=True), []
    for number, budget in enumerate(budgets):
        own = by_budget.get((number,), matched.clear())
        spent = rounded(float(own["month_usd"].sum()))
        coming = sum(rest_of_month.get(name, 0) * share for name, share in own["workload", "recent_share"].iter_rows())
        projected = rounded(spent + coming) if can_project else None
        statuses.append(
            BudgetStatus(
                name=budget.name,
                month=start.date(),
                monthly_usd=budget.monthly_usd,
                spent_usd=spent,
                unpriced_calls=round(own["unpriced_calls"].sum()),
                projected_usd=projected,
                state=_state(budget, own, spent, projected),
            )
        )
    return statuses


def _state(budget: Budget, matched: pl.DataFrame, spent: float, projected: float | None) -> BudgetState:
    if spent > budget.monthly_usd:
        return "passed"
    if (projected or 0) > budget.monthly_usd:
        return "forecast to pass"
    if matched["unpriced_calls"].sum() > (1 - MIN_PRICED_SHARE) * float(matched["calls"].sum()):
        return "unknown"
    return "within" if matched.height else "no matching spend"
