"""Forecasts what only the bills know: usage that is in no trace, and the fees that recur."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from callshape_pipeline.core.clock import DAY_NS, TimeRange, date_of
from callshape_pipeline.money.spend.daily import daily_of
from callshape_pipeline.money.spend.forecast import ForecastModel, fit_model
from callshape_pipeline.store.database import Database, query
from callshape_schemas.money.outlook import Coming
from callshape_schemas.thresholds import HISTORY_DAYS, MAX_BILL_AGE_DAYS

_MIN_DAILY_SHARE = 0.5  # of the billed days that have a fee, for it to be a daily one
_MIN_DAILY_DAYS = 3
_MONTHLY_GAPS = range(25, 37)  # days between two charges of a monthly fee


class DailyCharge(NamedTuple):
    """Forecast as a workload is, but from the end of its provider's bills."""

    kind: str
    source: str
    model: ForecastModel
    sign: int

    def coming(self, period: TimeRange) -> tuple[float, float, float]:
        """The dollars of the days that are not billed yet, and the ends of their range."""
        first, end = ((time - self.model.daily.as_of_ns) / DAY_NS for time in period.since(self.model.daily.as_of_ns))
        if end <= first:
            return 0, 0, 0
        usd = self.sign * float(self.model.coming_usd(first, end).sum())
        low, high = self.model.ends(first, end)
        return usd, usd * low, usd * high


class MonthlyFee(NamedTuple):
    source: str
    usd: float
    last_day: int
    is_seen_once: bool  # the bills do not reach back to the month before

    def coming_usd(self, period: TimeRange) -> float:
        """A month has it once, unless it is on that month's bill already."""
        return 0 if self.last_day >= period.whole_days.start else self.usd


class BillOutlook(NamedTuple):
    daily: list[DailyCharge]
    monthly: list[MonthlyFee]

    def due(self, month: TimeRange) -> list[Coming]:
        """What a month, or its first part, is sure to be billed for and is not yet: fees, and untraced usage."""
        fees = [Coming("fee", fee.source, fee.coming_usd(month)) for fee in self.monthly]
        return fees + [Coming(own.kind, own.source, own.coming(month)[0]) for own in self.daily]


def bill_outlook(db: Database, org: str, as_of_ns: int) -> BillOutlook:
    today, found = as_of_ns // DAY_NS, BillOutlook([], [])
    rows = query(
        db, "money/spend/list_billed_days", org=org, first_day=today - HISTORY_DAYS, end_day=-(-as_of_ns // DAY_NS)
    )
    for (kind, source), own in rows.filter(pl.col("end_day") > today - MAX_BILL_AGE_DAYS).group_by(
        "kind", "source", maintain_order=True
    ):
        days = range(own["first_day"][0], own["end_day"][0])
        if kind == "fee" and len(own) < max(_MIN_DAILY_DAYS, _MIN_DAILY_SHARE * (own["day"][-1] - own["day"][0] + 1)):
            found.monthly.extend(_monthly_fee(str(source), own, days))
            continue
        series = own.with_columns(workload=pl.lit(source), period=0, list_usd=pl.col("usd").abs(), unpriced_calls=0)
        series = series.with_columns(units="list_usd", calls="list_usd", effective_usd="list_usd", confirmed_usd=0.0)
        if model := fit_model(daily_of(series, days.stop * DAY_NS, days, days.start, {})):
            found.daily.append(
                DailyCharge(str(kind), str(source), model, -1 if kind in ("overcounted", "credit") else 1)
            )
    return found


def _monthly_fee(source: str, charges: pl.DataFrame, billed: range) -> Iterator[MonthlyFee]:
    """The last month's charges recur if the month before had one too, or has no bill that could show it."""
    last_day = charges["day"][-1]
    in_month = charges.filter(pl.col("day") >= TimeRange.month_of(date_of(last_day)).whole_days.start)
    is_seen_once = last_day - _MONTHLY_GAPS.stop < billed.start
    is_repeated = any(last_day - day in _MONTHLY_GAPS for day in charges["day"])
    if (is_repeated or is_seen_once) and billed.stop - last_day <= _MONTHLY_GAPS.stop:
        yield MonthlyFee(source, float(in_month["usd"].sum()), last_day, not is_repeated)
