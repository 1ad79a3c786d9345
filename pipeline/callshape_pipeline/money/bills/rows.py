"""Turns a table's rows into a bill's lines, by the layout that its headings show."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise

from callshape_pipeline.core.clock import DAY_NS, TimeRange, date_of
from callshape_pipeline.core.errors import UsageError
from callshape_pipeline.money.bills.cells import BadCellError, Row, Spelling
from callshape_pipeline.money.bills.layouts.layout import Layout
from callshape_pipeline.money.bills.lines import Bill, BillLine, Charge, added_up
from callshape_pipeline.money.bills.tables import BillTable, is_idle, layout_of, unknown_layout
from callshape_schemas.spans import MAX_TEXT

_TOTAL = re.compile(r"\b(grand |sub-?)?(total|sum)s?\b:?", re.IGNORECASE)
_ONLY_TOTAL = re.compile(rf"{_TOTAL.pattern}( (for|of) .*| \(.*\))?", re.IGNORECASE)
_PROJECTS = ("projectid", "workspaceid", "project", "workspace")
_MAX_PERIOD_DAYS = 366


def bill_of(table: BillTable, name: str, account: str) -> Bill:
    """Raises UsageError, naming the file, the place and the remedy."""
    if is_idle(table.headings):
        return Bill(name, "", [])
    if not (layout := layout_of(table.headings)):
        raise unknown_layout(name, table.headings)
    spelling = Spelling((cell for _, row in table.rows() for cell in row.values()), writes_points=table.writes_points)
    reach: dict[int, TimeRange] = {}

    def each_line() -> Iterator[BillLine]:
        for place, cells in table.rows():
            try:
                yield from _lines(layout, Row(cells, spelling), account, reach)
            except BadCellError as error:
                raise UsageError(f"{name}, {place}: {error}") from None

    lines = added_up(each_line(), name)
    for (_, end_ns), (start_ns, _) in pairwise(sorted({(line.start_ns, line.end_ns) for line in lines})):
        if start_ns < end_ns:
            raise UsageError(f"{name} has {date_of(start_ns // DAY_NS)} twice, in buckets of two sizes. Keep one")
    # The rows of its first and last day may be of only a part of them. The days between are whole, if idle at times.
    first_ns, last_ns = (reach[min(reach)].start_ns, reach[max(reach)].end_ns) if reach else (0, 2**63)
    lines = [
        line._replace(
            start_ns=max(line.start_ns, first_ns),
            end_ns=min(line.end_ns, last_ns),
            is_partial=line.end_ns > (table.whole_until_ns or 2**63),
        )
        for line in lines
    ]
    return Bill(name, layout.name, lines, table.notes, origin=f"{name} {account}".strip())


def _lines(layout: Layout, row: Row, account: str, reach: dict[int, TimeRange]) -> Iterator[BillLine]:
    """Adds up by day the rows of calls or of any periods, and notes in `reach` what part of each day they are of."""
    if _is_total(layout, row):
        return
    period = _period(layout, row)
    shared = (
        (account or row.text("account") or "")[:MAX_TEXT],
        (row.text(*_PROJECTS) or "")[:MAX_TEXT] or None,
        row.time_ns("billingperiodstart"),
        (row.text("chargeclass") or "").lower() == "correction",
        layout.is_plain,
        layout.is_rounded,
    )
    provider = layout.provider or (row.text("provider", "vendor") or "other").lower()[:MAX_TEXT]
    for charge in map(_kept, list(layout.charges(row)) or [Charge()]):
        if not (layout.has_any_periods or layout.is_per_call):
            yield BillLine(provider, layout.export, period.start_ns, period.end_ns, charge, *shared)
            continue
        for day, part in _by_day(charge, period):
            whole = TimeRange(day * DAY_NS, (day + 1) * DAY_NS)
            own = period.since(whole.start_ns).until(whole.end_ns)
            known = reach.get(day, own)
            reach[day] = TimeRange(min(own.start_ns, known.start_ns), max(own.end_ns, known.end_ns))
            yield BillLine(provider, layout.export, whole.start_ns, whole.end_ns, part, *shared)


def _is_total(layout: Layout, row: Row) -> bool:
    """Whether a row adds up others. One that has a date and a model does not, whatever its project is called."""
    if not (start := row.text(*layout.start)):
        return any(map(_TOTAL.search, row.cells.values()))
    model = row.text("model", "modelname", "lineitem", "modelpermaslug", "slug")
    return bool(_TOTAL.search(start)) or any(map(_ONLY_TOTAL.fullmatch, [model] if model else row.cells.values()))


def _period(layout: Layout, row: Row) -> TimeRange:
    if (start_ns := row.time_ns(*layout.start)) is None:
        raise BadCellError("it has no date. Give one, or remove this row")
    if layout.is_per_call:
        return TimeRange(start_ns, start_ns + 1)
    midnight = start_ns // DAY_NS * DAY_NS
    if (end_ns := row.time_ns(*layout.end)) is None or (layout.has_any_periods and end_ns == start_ns):
        return TimeRange(midnight, midnight + DAY_NS)
    if layout.has_any_periods and not start_ns < end_ns <= midnight + _MAX_PERIOD_DAYS * DAY_NS:
        end_ns = start_ns + 1 if end_ns > start_ns else end_ns  # a purchase for several years is paid at its start
    if not start_ns < end_ns or (end_ns > midnight + DAY_NS and not layout.has_any_periods):
        raise BadCellError("its time does not lie within one day in UTC. Export the bill by day")
    return TimeRange(start_ns, end_ns)


def _kept(charge: Charge) -> Charge:
    """A negative amount is a credit, whatever it is for."""
    if charge.usd and charge.usd < 0:
        charge = Charge(charge.model, "credit", usd=charge.usd)
    if len(charge.model or "") > MAX_TEXT or charge.descriptions:
        descriptions = charge.descriptions and tuple(text[:MAX_TEXT] for text in charge.descriptions)
        charge = charge._replace(model=charge.model and charge.model[:MAX_TEXT], descriptions=descriptions)
    return charge


def _by_day(charge: Charge, period: TimeRange) -> Iterator[tuple[int, Charge]]:
    """Usage is spread evenly over the days of its period. A fee or a credit is on the first."""
    days = period.touched_days
    if len(days) == 1 or charge.item in ("fee", "credit"):
        yield days[0], charge
        return
    usd, tokens = charge.usd or Decimal(), charge.tokens
    for number, day in enumerate(days):
        own_usd = round(usd * (number + 1) / len(days), 12) - round(usd * number / len(days), 12)
        own_tokens = tokens and tokens * (number + 1) // len(days) - tokens * number // len(days)
        yield day, charge._replace(usd=own_usd, tokens=own_tokens)
