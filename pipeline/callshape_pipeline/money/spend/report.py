"""What `spend` shows: the ledger's traced dollars, beside the stored outlook."""

import re
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from callshape_pipeline.core.clock import DAY_NS, TimeRange, date_of
from callshape_pipeline.money.spend.totals import Total, Where, totals, traced_extent, whole_days
from callshape_pipeline.store.database import Database, value
from callshape_schemas.money.spend import SpendReport, SpendRow, SpendSummary
from callshape_schemas.priors import Basis
from callshape_schemas.thresholds import MIN_BILLED_SHARE, MIN_PRICED_SHARE

_ALL_TIME = TimeRange(1, 2**63 - 1)


class SpendQuestion(NamedTuple):
    org: str
    days: int  # before the outlook's time
    months: tuple[date, date] | None = None  # the first and the last, in place of those days
    by: Sequence[str] = ("workload",)
    where: Where | None = None


def spend_report(db: Database, question: SpendQuestion, summary: SpendSummary) -> SpendReport:
    org, days, months, by, where = question
    period = TimeRange.before(summary.as_of, days)
    if months:
        period = TimeRange(TimeRange.month_of(months[0]).start_ns, TimeRange.month_of(months[1]).end_ns)
    rows = totals(db, org, period, by, [where or {}])
    usd = None if rows and all(row.usd is None for row in rows) else round(sum(row.usd or 0 for row in rows), 12)
    billed_share = sum(row.confirmed_usd for row in rows) / usd if usd else 0
    covered = {date_of(day) for day in whole_days(traced_extent(db, org, _ALL_TIME), period)}
    dates = {"first_day": date_of(period.whole_days.start), "last_day": period.last_date}
    compares_bills = not where and value(db, "money/bills/has_any_bill")
    return SpendReport(
        **dict(summary),
        days=(period.end_ns - period.start_ns) // DAY_NS if months else days,
        month=f"{months[0]:%Y-%m}" if months else None,
        last_month=f"{months[1]:%Y-%m}" if months and months[1] > months[0] else None,
        traced_from=min(covered) if months and covered and min(covered) > months[0] else None,
        by=",".join(by),
        where=dict(where or {}),
        total_usd=usd,
        basis="heuristic" if usd is None else _basis(db, org, period, rows, billed_share),
        billed_share=round(billed_share, 6),
        expected_share=round(sum(row.expected_usd for row in rows) / usd, 6) if usd else 0,
        calls=round(sum(row.calls for row in rows)),
        unpriced_calls=round(sum(row.unpriced_calls for row in rows)),
        incomplete_calls=round(sum(row.incomplete_calls for row in rows)),
        uncached_usd=sum(row.unpriced_uncached_usd for row in rows),
        untraced_usd=value(db, "money/spend/untraced", org=org, **dates) if compares_bills else None,
        unbilled_days=None if where else value(db, "money/bills/unbilled_usage", org=org, **dates),
        rows=[_row(dict(zip(by, row.keys, strict=True)), row, covered) for row in rows],
    )


def _basis(db: Database, org: str, period: TimeRange, rows: list[Total], billed_share: float) -> Basis:
    lacking = sum(row.unpriced_calls + row.incomplete_calls for row in rows)
    if lacking > (1 - MIN_PRICED_SHARE) * sum(row.calls for row in rows) or billed_share < MIN_BILLED_SHARE:
        return "calibrated"
    return "calibrated" if value(db, "money/bills/list_contradictions", org=org, **period._asdict()) else "measured"


def _row(keys: dict[str, str | None], total: Total, covered: set[date]) -> SpendRow:
    days: list[date] = []
    if day := keys.get("day"):
        days = [date.fromisoformat(day)]
    elif re.fullmatch(r"\d{4}-(0[1-9]|1[0-2])", month := keys.get("month") or ""):
        days = [date_of(day) for day in TimeRange.month_of(date.fromisoformat(f"{month}-01")).whole_days]
    return SpendRow(
        key=total.keys[0] if len(keys) == 1 else ", ".join(key or "(none)" for key in total.keys),
        keys=keys,
        usd=total.usd,
        calls=round(total.calls),
        unpriced_calls=round(total.unpriced_calls),
        is_partial=not covered.issuperset(days),
    )
