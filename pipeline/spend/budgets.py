"""Holds a month's spend, and its forecast, against the config's budgets."""

from datetime import timedelta

from callshape.pipeline.calibrate.window import Window
from callshape.pipeline.core.clock import TimeRange
from callshape.pipeline.spend.projection import Coming, Projection
from callshape.pipeline.spend.shares import recent_shares
from callshape.pipeline.spend.totals import Total, totals
from callshape.pipeline.stats.arrays import rounded
from callshape.pipeline.store.database import Database
from callshape.schemas.config import Budget
from callshape.schemas.money import BudgetState, BudgetStatus, SpendChange
from callshape.schemas.thresholds import MIN_PRICED_SHARE


def budget_statuses(
    db: Database, budgets: list[Budget], window: Window, projection: Projection | None, changes: list[SpendChange]
) -> tuple[list[BudgetStatus], list[BudgetStatus]]:
    """Of the window's last month, and of the month before. Without a `projection`, nothing is projected."""
    month = TimeRange.month_of(window.range.last_date)
    month_before = TimeRange.month_of(month.first_date - timedelta(days=1))
    coming: list[Coming] | None = None
    if projection:
        coming = projection.months[0].coming if month.end_ns > window.range.end_ns else []
    now, before = list[BudgetStatus](), list[BudgetStatus]()
    for covers in {budget.covers for budget in budgets}:
        alike, added = [budget for budget in budgets if budget.covers == covers], None
        if coming is not None:
            shares = recent_shares(db, window, changes, [], [budget.where for budget in alike])
            split = shares.split(own for own in coming if covers == "bill" or own.kind in ("traced", "plan"))
            added = [split.get((number, ()), 0) for number in range(len(alike))]
        now += _statuses(db, alike, month.until(window.range.end_ns), added)
        before += _statuses(db, alike, month_before, None)
    places = {budget.name: place for place, budget in enumerate(budgets)}
    return sorted(now, key=lambda own: places[own.name]), sorted(before, key=lambda own: places[own.name])


def _statuses(db: Database, budgets: list[Budget], period: TimeRange, coming: list[float] | None) -> list[BudgetStatus]:
    rows = totals(db, budgets[0].org, period, [], [b.where for b in budgets], is_whole_bill=budgets[0].covers == "bill")
    spent = {row.selection: row for row in rows}
    statuses = []
    for number, budget in enumerate(budgets):
        own = spent.get(number)
        usd = rounded(own.usd or 0) if own else 0
        projected = rounded(usd + coming[number]) if coming else None
        statuses.append(
            BudgetStatus(
                name=budget.name,
                month=period.first_date,
                monthly_usd=budget.monthly_usd,
                where=budget.where,
                covers=budget.covers,
                spent_usd=usd,
                unpriced_calls=round(own.unpriced_calls) if own else 0,
                projected_usd=projected,
                state=_state(budget, own, usd, projected),
            )
        )
    return statuses


def _state(budget: Budget, matched: Total | None, spent: float, projected: float | None) -> BudgetState:
    if spent > budget.monthly_usd:
        return "passed"
    if (projected or 0) > budget.monthly_usd:
        return "forecast to pass"
    if not matched:
        return "no matching spend"
    return "unknown" if matched.unpriced_calls > (1 - MIN_PRICED_SHARE) * matched.calls else "within"
