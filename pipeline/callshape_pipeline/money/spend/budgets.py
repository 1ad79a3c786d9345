"""Holds a month's spend, and its forecast, against the config's budgets."""

from datetime import timedelta

from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.clock import TimeRange
from callshape_pipeline.money.spend.shares import Place, recent_shares
from callshape_pipeline.money.spend.totals import Total, totals
from callshape_pipeline.money.spend.untraced import BillOutlook, bill_outlook
from callshape_pipeline.stats.arrays import rounded
from callshape_pipeline.store.database import Database
from callshape_schemas.config import Budget
from callshape_schemas.money.outlook import Coming, Projection
from callshape_schemas.money.spend import BudgetState, BudgetStatus, SpendChange
from callshape_schemas.thresholds import MIN_PRICED_SHARE

Amounts = dict[Place, float]


def budget_statuses(
    db: Database, budgets: list[Budget], window: Window, projection: Projection | None, changes: list[SpendChange]
) -> tuple[list[BudgetStatus], list[BudgetStatus]]:
    """Of the window's last month, and of the month before. Without a `projection`, nothing is projected."""
    month = TimeRange.month_of(window.range.last_date)
    month_before = TimeRange.month_of(month.first_date - timedelta(days=1))
    coming: list[Coming] | None = None
    if projection:
        coming = projection.months[0].coming if month.end_ns > window.range.end_ns else []
    so_far, now, before = month.until(window.range.end_ns), list[BudgetStatus](), list[BudgetStatus]()
    bills = bill_outlook(db, window.org, window.range.end_ns) if budgets else BillOutlook([], [])
    for covers, each in {(budget.covers, budget.each) for budget in budgets}:
        alike = [budget for budget in budgets if (budget.covers, budget.each) == (covers, each)]
        shares = recent_shares(db, window, changes, [each] if each else [], [budget.where for budget in alike])
        due, due_before = (shares.split(bills.due(own) if covers == "bill" else []) for own in (so_far, month_before))
        added = (
            None
            if coming is None
            else shares.split(own for own in coming if covers == "bill" or own.kind in ("traced", "plan"))
        )
        known = {selection for own in shares.of_sources.values() for selection, _ in own}
        now += _statuses(db, alike, so_far, due, due if coming == [] else added, known)
        before += _statuses(db, alike, month_before, due_before, None, known)
    places = {budget.name: place for place, budget in enumerate(budgets)}
    return sorted(now, key=lambda own: places[own.name]), sorted(before, key=lambda own: places[own.name])


def _statuses(
    db: Database, budgets: list[Budget], period: TimeRange, due: Amounts, coming: Amounts | None, known: set[int]
) -> list[BudgetStatus]:
    """The budgets are alike in `covers` and `each`. Dollars that have no value of `each` are held against no limit.

    `due` is the part of `coming` that counts as spent. `known` are the places of the budgets that match recent spend.
    """
    org, by = budgets[0].org, [budgets[0].each] if budgets[0].each else []
    rows = totals(db, org, period, by, [b.where for b in budgets], is_whole_bill=budgets[0].covers == "bill")
    spent = {place: Total(place[0], list(place[1]), 0, 0, 0, 0, 0, 0, 0) for place, usd in due.items() if usd}
    spent |= {(row.selection, tuple(row.keys)): row for row in rows}
    statuses = []
    for number, budget in enumerate(budgets):
        places = [place for place in spent if place[0] == number and not {None, "(expired)"} & {*place[1]}]
        places.sort(key=lambda place: -(spent[place].usd or 0) - due.get(place, 0))
        found = [
            _status(
                budget,
                period,
                spent.get(place),
                due.get(place, 0),
                None if coming is None else coming.get(place, 0),
                number in known,
            )
            for place in places or [(number, ())]
        ]
        statuses += [s for s in found if s.is_warning or s.state in ("passed", "forecast to pass")] or found[:1]
    return statuses


def _status(
    budget: Budget, period: TimeRange, spent: Total | None, due: float, added: float | None, is_known: bool
) -> BudgetStatus:
    in_ledger = spent.usd or 0 if spent else 0
    usd, projected = rounded(in_ledger + due), None if added is None else rounded(in_ledger + added)
    return BudgetStatus(
        **budget.model_dump(include={"name", "monthly_usd", "where", "covers", "each"}),
        key=spent.keys[0] if spent and spent.keys else None,
        month=period.first_date,
        spent_usd=usd,
        expected_usd=rounded(due),
        unpriced_calls=round(spent.unpriced_calls) if spent else 0,
        projected_usd=projected,
        state=_state(budget, spent, usd, projected, is_known),
        is_warning=bool(budget.warn_at and rounded(budget.warn_at * budget.monthly_usd) <= usd <= budget.monthly_usd),
    )


def _state(budget: Budget, matched: Total | None, spent: float, projected: float | None, is_known: bool) -> BudgetState:
    if spent > budget.monthly_usd:
        return "passed"
    if (projected or 0) > budget.monthly_usd:
        return "forecast to pass"
    if not matched:
        return "within" if is_known else "no matching spend"
    return "unknown" if matched.unpriced_calls > (1 - MIN_PRICED_SHARE) * matched.calls else "within"
