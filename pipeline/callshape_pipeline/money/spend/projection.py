"""The whole bill of the next 30 days, and of each month for a year: traced, untraced, fees and plans."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.clock import DAY_NS, MONTH_DAYS, TimeRange
from callshape_pipeline.money.spend.forecast import ForecastModel
from callshape_pipeline.money.spend.plans import plan_notes, planned_amounts, planned_growth
from callshape_pipeline.money.spend.totals import KIND, totals
from callshape_pipeline.money.spend.untraced import BillOutlook, bill_outlook
from callshape_pipeline.stats.arrays import rounded
from callshape_pipeline.store.database import Database, query
from callshape_pipeline.wording.amounts import rough_dollars
from callshape_schemas.config import Plan
from callshape_schemas.money.outlook import Coming, Projected, Projection
from callshape_schemas.money.spend import BillPart, BillPeriod, Forecast
from callshape_schemas.thresholds import MAX_GUESSED_SHARE, MIN_FORECAST_DAYS

_NO_BILL = "No bill is imported, so fees and untraced usage are unknown, and are not in it."
MAX_MONTHS = 13  # the current one, and a year
BILL_PARTS: dict[str, BillPart] = {
    "traced": "traced",
    "untraced": "untraced",
    "overcounted": "overcounted",
    "fee": "fees",
    "credit": "credits",
    "plan": "plans",
}


class _Inputs(NamedTuple):
    as_of_ns: int
    model: ForecastModel | None
    traced: Forecast
    bills: BillOutlook
    plans: list[Plan]


def project(
    db: Database, window: Window, model: ForecastModel | None, traced: Forecast, plans: list[Plan]
) -> Projection:
    """`traced` is the forecast of `model`, whose basis the whole bill shares."""
    as_of_ns = window.range.end_ns
    inputs = _Inputs(as_of_ns, model, traced, bill_outlook(db, window.org, as_of_ns), plans)
    months = [TimeRange.month_of(window.as_of.date())]
    while len(months) < MAX_MONTHS:
        months.append(TimeRange.month_of(months[-1].last_date + timedelta(days=1)))
    so_far = totals(db, window.org, months[0].until(as_of_ns), [KIND], is_whole_bill=True)
    spent = {str(row.keys[0]): row.usd or 0 for row in so_far}
    return Projection(
        next_30_days=_projected(inputs, TimeRange(as_of_ns, as_of_ns + MONTH_DAYS * DAY_NS), {}, None),
        months=[_projected(inputs, m, spent if m is months[0] else {}, f"{m.first_date:%Y-%m}") for m in months],
        notes=[*_notes(inputs), *([] if query(db, "money/bills/has_bills", org=window.org).item() else [_NO_BILL])],
    )


def _projected(inputs: _Inputs, period: TimeRange, spent: dict[str, float], month: str | None) -> Projected:
    ahead = period.since(inputs.as_of_ns)
    coming, below, above = _traced(inputs, ahead)
    coming += [Coming("plan", *planned) for planned in planned_amounts(inputs.plans, ahead).items()]
    coming += [Coming("fee", fee.source, fee.coming_usd(period) if month else fee.usd) for fee in inputs.bills.monthly]
    guessed = 0.0
    for charge in inputs.bills.daily:
        usd, low, high = charge.coming(period)
        coming.append(Coming(charge.kind, charge.source, usd))
        if usd > 0:  # what is overcounted moves with what is traced, and so widens nothing
            below, above = below + usd - low, above + high - usd  # added, since the parts may well move together
        guessed += abs(usd) * (len(charge.model.daily.days) < MIN_FORECAST_DAYS)
    parts: dict[BillPart, float] = defaultdict(float)
    parts["traced"] = 0
    for kind, usd in [*spent.items(), *((own.kind, own.usd) for own in coming if own.usd)]:
        parts[BILL_PARTS[kind]] += usd
    value, basis, reason = rounded(sum(parts.values())), inputs.traced.basis, inputs.traced.reason
    if basis != "heuristic" and guessed > MAX_GUESSED_SHARE * abs(value):
        basis, reason = "heuristic", f"its untraced part rests on under {MIN_FORECAST_DAYS} days of bills"
    is_known = inputs.traced.value is not None or bool(inputs.bills.daily or inputs.bills.monthly)
    total = BillPeriod(
        days=round(period.days),
        month=month,
        value=value if is_known else None,
        low=None if basis == "heuristic" else rounded(max(value - below, min(value, 0))),
        high=None if basis == "heuristic" else rounded(value + above),
        basis=basis,
        reason=reason,
        spent_usd=rounded(sum(spent.values())),
        parts={part: rounded(usd) for part, usd in parts.items() if _is_worth_naming(part, usd, inputs.traced)},
    )
    return Projected(total=total, coming=[own for own in coming if own.usd])


def _is_worth_naming(part: BillPart, usd: float, traced: Forecast) -> bool:
    """A bill's rounding leaves gaps of far under a cent."""
    return bool(round(usd, 2)) or (part == "traced" and traced.value is not None)


def _traced(inputs: _Inputs, ahead: TimeRange) -> tuple[list[Coming], float, float]:
    """The workloads' dollars, with what factors add to them; and how far their range reaches below and above."""
    if not (model := inputs.model) or inputs.traced.value is None:
        return [], 0, 0
    first, end = ((time - inputs.as_of_ns) / DAY_NS for time in ahead)
    by_workload = zip(model.daily.workloads, model.coming_usd(first, end).tolist(), strict=True)
    coming = [Coming("traced", name, usd) for name, usd in by_workload]
    coming += [Coming("plan", *planned) for planned in planned_growth(inputs.plans, model, ahead).items()]
    usd, (low, high) = sum(own.usd for own in coming), model.ends(first, end)
    return coming, usd * (1 - low), usd * (high - 1)


def _notes(inputs: _Inputs) -> Iterator[str]:
    for fee in inputs.bills.monthly:
        if fee.is_seen_once:
            yield f"The fee {fee.source} ({rough_dollars(fee.usd)}) was seen once, and is taken to come each month."
    yield from plan_notes(inputs.plans, inputs.model.daily.workloads if inputs.model else [], inputs.as_of_ns)
