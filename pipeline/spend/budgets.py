"""Holds a month's spend, and its forecast, against the config's budgets."""

from collections import Counter, defaultdict
from datetime import timedelta

from callshape.pipeline.calibrate.evidence import Changes
from callshape.pipeline.calibrate.window import Window
from callshape.pipeline.core.clock import DAY_NS, TimeRange
from callshape.pipeline.spend.daily import cost_changes
from callshape.pipeline.spend.forecast import ForecastModel
from callshape.pipeline.spend.totals import Total, totals
from callshape.pipeline.stats.arrays import rounded
from callshape.pipeline.store.database import Database
from callshape.schemas.config import Budget
from callshape.schemas.money import BudgetState, BudgetStatus
from callshape.schemas.thresholds import MIN_PRICED_SHARE

_RECENT_DAYS = 14  # that show which part of a workload's coming spend is a budget's


def budget_statuses(
    db: Database, budgets: list[Budget], window: Window, model: ForecastModel | None, changes: Changes
) -> tuple[list[BudgetStatus], list[BudgetStatus]]:
    """Of the window's last month, and of the month before. Without a `model`, nothing is projected."""
    if not budgets:
        return [], []
    month = TimeRange.month_of(window.range.last_date)
    month_before = TimeRange.month_of(month.first_date - timedelta(days=1))
    days_left = (month.end_ns - window.range.end_ns) / DAY_NS
    coming = _coming_usd(db, budgets, window, model, changes, days_left) if model else None
    return (
        _statuses(db, budgets, month.until(window.range.end_ns), coming),
        _statuses(db, budgets, month_before, None),
    )


def _statuses(db: Database, budgets: list[Budget], period: TimeRange, coming: list[float] | None) -> list[BudgetStatus]:
    spent = {row.selection: row for row in totals(db, budgets[0].org, period, [], [b.where for b in budgets])}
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
                spent_usd=usd,
                unpriced_calls=round(own.unpriced_calls) if own else 0,
                projected_usd=projected,
                state=_state(budget, own, usd, projected),
            )
        )
    return statuses


def _coming_usd(
    db: Database, budgets: list[Budget], window: Window, model: ForecastModel, changes: Changes, days: float
) -> list[float]:
    """For each budget, its part of each workload's forecast: the share that it has had since that last changed."""
    selections = [*(budget.where for budget in budgets), {}]
    last_changes = {name: found[-1].since.date() for name, own in changes.items() if (found := cost_changes(own))}
    last_date = window.range.last_date
    # A change's own day is part old and part new, so it counts only where there is no later one.
    first_dates = {name: str(min(day + timedelta(days=1), last_date)) for name, day in last_changes.items()}
    recent_usd: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for row in totals(db, window.org, window._replace(days=_RECENT_DAYS).range, ["workload", "day"], selections):
        workload, day = map(str, row.keys)
        if row.usd and day >= first_dates.get(workload, ""):
            recent_usd[row.selection].update({workload: row.usd})
    of_all, coming = recent_usd[len(budgets)], dict(zip(model.daily.workloads, model.coming_usd(days), strict=True))
    return [
        sum(coming.get(name, 0) * usd / of_all[name] for name, usd in recent_usd[number].items())
        for number in range(len(budgets))
    ]


def _state(budget: Budget, matched: Total | None, spent: float, projected: float | None) -> BudgetState:
    if spent > budget.monthly_usd:
        return "passed"
    if (projected or 0) > budget.monthly_usd:
        return "forecast to pass"
    if not matched:
        return "no matching spend"
    return "unknown" if matched.unpriced_calls > (1 - MIN_PRICED_SHARE) * matched.calls else "within"
