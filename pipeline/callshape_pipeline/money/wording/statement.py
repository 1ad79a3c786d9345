"""How a statement reads."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import groupby
from typing import NamedTuple

from callshape_pipeline.wording.amounts import count, month_in_words
from callshape_schemas.money.statement import UNALLOCATED, Statement, StatementRow, UnbilledDays
from callshape_schemas.thresholds import MAX_UNALLOCATED_SHARE, SETTLING_DAYS

KIND_NAMES = {
    "traced": "traced",
    "untraced": "untraced",
    "overcounted": "over-counted",
    "fee": "fees",
    "credit": "credits",
    "adjustment": "adjustments",
}
_RANGES_SHOWN = 4


class Line(NamedTuple):
    """Rows that share their keys. Amounts are in cents, by kind, and as own, total, previous and unbilled."""

    keys: tuple[str, ...]
    cents: Counter[str]


def to_the_cent(usd: float) -> str:
    return f"{'-' if round(usd, 2) < 0 else ''}${abs(usd):,.2f}"


def first_day(statement: Statement) -> date:
    return date.fromisoformat(f"{statement.month}-01")


def still_unbilled(statement: Statement) -> list[StatementRow]:
    """Without the adjustments by which a late bill takes a closed month's usage out of what is not billed."""
    is_settling = sum(row.usd for row in statement.unbilled_rows if row.kind == "adjustment") < 0
    return [row for row in statement.unbilled_rows if not (is_settling and row.kind == "adjustment")]


def lines(statement: Statement) -> list[Line]:
    """The largest first."""
    sums: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    columns = {"total": statement.rows, "previous": statement.previous_rows, "unbilled": still_unbilled(statement)}
    for column, rows in columns.items():
        for row in rows:
            names = [column, row.kind, *["own"] * (row.kind != "adjustment")] if column == "total" else [column]
            sums[tuple(row.keys.values())].update(dict.fromkeys(names, round(100 * row.usd)))
    found = (Line(keys, cents) for keys, cents in sums.items())
    return sorted(found, key=lambda line: (-line.cents["total"], -line.cents["unbilled"], line.keys))


def headline(statement: Statement) -> str:
    state = f"closed on {statement.closed_at:%Y-%m-%d}" if statement.closed_at else "open"
    billed = f"{to_the_cent(statement.total_usd)} billed" if statement.rows else "no bill yet"
    if adjusted := sum(row.usd for row in statement.rows if row.kind == "adjustment"):
        own = (
            f"{to_the_cent(statement.total_usd - adjusted)} is its own"
            if any(row.kind != "adjustment" for row in statement.rows)
            else "its own bill is to come"
        )
        billed += f" ({to_the_cent(adjusted)} is for closed months, and {own})"
    unbilled = (
        f", and {to_the_cent(usd)} traced but not billed"
        if (usd := sum(row.usd for row in still_unbilled(statement)))
        else ""
    )
    return f"{month_in_words(statement.month)} ({state}): {billed}{unbilled}"


def unbilled_sentence(found: UnbilledDays) -> str:
    runs = [[day for _, day in run] for _, run in groupby(enumerate(found.days), lambda pair: pair[1].day - pair[0])]
    ranges = [f"{run[0].day} to {run[-1].day}" if run[1:] else str(run[0].day) for run in runs]
    days = count(len(found.days), "day") if ranges[_RANGES_SHOWN:] else f"{', '.join(ranges)} {found.days[0]:%B}"
    unpriced = f", with {count(found.unpriced_calls, 'call')} of unknown cost" if found.unpriced_calls else ""
    return f"No whole bill of {found.provider} covers {days}{unpriced}"


def closing_warnings(statement: Statement, today: date) -> Iterator[str]:
    yield from map(unbilled_sentence, statement.unbilled_days)
    if overcounted := -sum(row.usd for row in statement.rows if row.kind == "overcounted"):
        yield f"Its traces show {to_the_cent(overcounted)} more than its bills. `callshape reconcile` says where"
    next_month = (first_day(statement) + timedelta(days=31)).replace(day=1)
    if today < (settled := next_month + timedelta(days=SETTLING_DAYS)):
        yield f"Providers may still correct its bills until about {settled}"


def owners_config(statement: Statement, dimension: str) -> list[str]:
    """The [[owners]] that would allocate what has none, if that is much."""
    unallocated = sum(
        abs(row.usd) for row in statement.rows if row.kind != "traced" and UNALLOCATED in row.keys.values()
    )
    if statement.is_closed or unallocated <= MAX_UNALLOCATED_SHARE * abs(statement.total_usd):
        return []
    return [
        line
        for found in statement.unowned
        if abs(found.usd) > MAX_UNALLOCATED_SHARE * unallocated
        for line in (
            f"[[owners]]  # {to_the_cent(found.usd)}",
            f"where = {{ {found.key} = {json.dumps(found.value)} }}",
            f'set = {{ "{dimension}" = "NAME" }}',
        )
    ]


def adjustment_sentence(closed: date, open_month: date, net_usd: float, moved_usd: float) -> str:
    moves = f", and move {to_the_cent(moved_usd - abs(net_usd))} between its rows" if moved_usd > abs(net_usd) else ""
    return (
        f"{closed:%B %Y} is closed, so what has changed in it is in {open_month:%B}'s statement. "
        f"Those adjustments now come to {to_the_cent(net_usd)}{moves}"
    )
