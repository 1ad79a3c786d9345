"""A month's rise over the month before, in dollars that sum to it."""

from collections import Counter
from datetime import date, timedelta

from callshape_pipeline.core.clock import DAY_NS, MONTH_DAYS, TimeRange, nanoseconds
from callshape_pipeline.core.errors import NoEvidenceError
from callshape_pipeline.money.spend.totals import KIND, SOURCE, totals
from callshape_pipeline.store.database import Database, query, value
from callshape_pipeline.wording.amounts import count
from callshape_schemas.money.outlook import Outlook
from callshape_schemas.money.spend import MonthPart, MonthRise, SpendChange


def month_rise(db: Database, outlook: Outlook, month: date) -> MonthRise:
    now, before = TimeRange.month_of(month), TimeRange.month_of(month - timedelta(days=1))
    if (end_ns := nanoseconds(outlook.summary.as_of)) < now.end_ns:
        now, before = now.until(end_ns), before.until(before.start_ns + end_ns - now.start_ns)
    sums, rises, notes = [], Counter[tuple[str, str]](), []
    for sign, period in ((1, now), (-1, before)):
        rows = totals(db, outlook.org, period, [KIND, SOURCE], is_whole_bill=True)
        if not rows:
            raise NoEvidenceError(f"{period.first_date:%B %Y} has no known spend, so there is no rise to explain")
        sums.append(round(sum(row.usd or 0 for row in rows), 2))
        rises.update({(str(row.keys[0]), str(row.keys[1])): sign * (row.usd or 0) for row in rows})
        days = {"first_day": period.first_date, "last_day": period.last_date}
        unbilled = query(db, "money/bills/unbilled_usage", org=outlook.org, **days)["unbilled_days"][0]
        if unbilled and value(db, "money/bills/has_bills", org=outlook.org):
            notes.append(
                f"No bill covers {count(unbilled, 'day')} of {period.first_date:%B}, so some spend may be missing"
            )
        if unpriced := round(sum(row.unpriced_calls for row in rows)):
            notes.append(f"The cost of {count(unpriced, 'call')} of {period.first_date:%B} is unknown, and is left out")
    parts = [
        MonthPart(kind="change" if own.usd_per_month else "incident", name=own.workload, usd=round(usd, 2), change=own)
        for own in outlook.changes
        if own.ended_at.date() >= before.first_date and own.cause != "growth"
        for usd in [_usd_in(own, now) - _usd_in(own, before)]
    ]
    parts += [
        MonthPart.model_validate({"kind": kind, "name": name, "usd": round(usd, 2)})
        for (kind, name), usd in rises.items()
        if kind != "traced"
    ]
    # `rows` are now the month before's. Without its changes and incidents, they give the pace at which it began.
    own_usd = sum(_usd_in(part.change, before) for part in parts if part.change)
    usual = sum(row.usd or 0 for row in rows if row.keys[0] == "traced") - own_usd
    parts.append(MonthPart(kind="days", name="", usd=round(usual * (now.days / before.days - 1), 2)))
    parts = sorted((part for part in parts if part.usd), key=lambda part: -abs(part.usd))
    rise = round(sums[0] - sums[1], 2)
    parts.append(MonthPart(kind="rest", name="", usd=round(rise - sum(part.usd for part in parts), 2) + 0.0))
    return MonthRise(
        month=f"{month:%Y-%m}", total_usd=sums[0], previous_usd=sums[1], rise_usd=rise, parts=parts, notes=notes
    )


def _usd_in(change: SpendChange, period: TimeRange) -> float:
    """A step adds its dollars for each day after it, and an incident's are spread over its own days."""
    start_ns, last_ns = nanoseconds(change.changed_at), nanoseconds(change.ended_at)
    if change.usd_per_month:  # a rollout counts from its middle
        return change.usd_per_month * _overlap((start_ns + last_ns) // 2, period.end_ns, period) / DAY_NS / MONTH_DAYS
    end_ns = last_ns // DAY_NS * DAY_NS + DAY_NS
    return (change.usd_so_far or 0) * _overlap(start_ns, end_ns, period) / (end_ns - start_ns)


def _overlap(start_ns: int, end_ns: int, period: TimeRange) -> int:
    return max(0, min(end_ns, period.end_ns) - max(start_ns, period.start_ns))
