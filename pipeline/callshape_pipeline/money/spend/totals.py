"""Sums of the ledger's dollars: over a range of time, by any keys, and under a filter."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

from callshape_pipeline.core.clock import TimeRange
from callshape_pipeline.core.globs import value_regex
from callshape_pipeline.store.database import Database, fetch

Where = Mapping[str, str]  # a glob for each key, all of which must match
KIND, SOURCE = "(kind)", "(source)"  # keys of a line that the forecast splits by, and users do not


class Total(NamedTuple):
    """A row of spend/totals.sql."""

    selection: int
    keys: list[str | None]
    usd: float | None  # None if no call has a price
    confirmed_usd: float
    expected_usd: float
    unpriced_uncached_usd: float
    calls: float
    unpriced_calls: float
    incomplete_calls: float


class Extent(NamedTuple):
    """A row of spend/traced_extent.sql."""

    first_day: int
    end_day: int
    last_ns: int


def totals(
    db: Database,
    org: str,
    period: TimeRange,
    by: Sequence[str] = (),
    selections: Sequence[Where] = ({},),
    *,
    is_whole_bill: bool = False,
) -> list[Total]:
    """The rows of each selection, which is known by its place in `selections`. One pass serves them all.

    Without `is_whole_bill`, only traced dollars count.
    """
    conditions = [
        (number, key, value_regex(key, glob))
        for number, where in enumerate(selections)
        for key, glob in (where or {"workload": "*"}).items()
    ]
    given = {"conditions": pl.DataFrame(conditions, ["selection", "key", "regex"], orient="row")}
    return fetch(
        db, Total, "money/spend/totals", given, org=org, by=list(by), is_whole_bill=is_whole_bill, **period._asdict()
    )


def total_usd(db: Database, org: str, period: TimeRange, *, is_whole_bill: bool = False) -> float | None:
    """None if there are calls, and none has a price."""
    found = totals(db, org, period, is_whole_bill=is_whole_bill)
    return found[0].usd if found else 0


def traced_extent(db: Database, org: str, period: TimeRange) -> Extent | None:
    return next(iter(fetch(db, Extent, "money/spend/traced_extent", org=org, **period._asdict())), None)


def whole_days(extent: Extent | None, period: TimeRange) -> range:
    """The days that both the range and the traces cover from start to end."""
    if not extent:
        return range(0)
    return range(max(extent.first_day, period.whole_days.start), min(extent.end_day, period.whole_days.stop))
