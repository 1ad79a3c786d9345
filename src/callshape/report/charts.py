"""Lays out the report's charts. All are bars, drawn in HTML by one macro, so they fit any width and their text stays
text.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from itertools import dropwhile
from typing import NamedTuple

from callshape_pipeline.core.clock import TimeRange, date_of
from callshape_pipeline.review.explain import Turn
from callshape_pipeline.review.history import PastFigure
from callshape_pipeline.wording import calibration
from callshape_pipeline.wording.amounts import count, day_in_words, number, rough_dollars
from callshape_schemas.money.spend import SpendChange, SpendRow
from callshape_schemas.priors import COST_FIGURE, PRIORS
from callshape_schemas.table import Row

_SERIES = 6  # as many as the style sheet has colours; the rest share a grey
_MAX_BARS = 40  # of turns


class Bar(NamedTuple):
    label: str
    amount: str
    parts: Sequence[tuple[int, float]]  # each a series and its height. None at all is unknown
    is_pale: bool = False  # it is a guess, or only part of a day
    marks: str = ""
    is_listed: bool = True  # among the amounts under the chart


class Chart(NamedTuple):
    title: str
    bars: list[Bar]
    top: str  # the amount of the highest bar
    note: str = ""
    legend: Sequence[tuple[str, str]] = ()

    @property
    def height(self) -> float:
        return max(sum(height for _, height in bar.parts) for bar in self.bars) or 1


def daily_spend(rows: list[SpendRow], period: TimeRange, changes: dict[int, SpendChange]) -> Chart | None:
    """`rows` are by day and workload, and `changes` by their numbers on the page. Every day of the period has a bar."""
    totals: Counter[str] = Counter()
    for row in rows:
        totals.update({str(row.keys["workload"]): row.usd or 0})
    if not totals.total():
        return None
    places = {name: min(place, _SERIES) for place, (name, _) in enumerate(totals.most_common())}
    parts: dict[date, Counter[int]] = defaultdict(Counter)
    for row in (row for row in rows if row.usd is not None):
        parts[date.fromisoformat(str(row.keys["day"]))].update({places[str(row.keys["workload"])]: row.usd})
    traced, partial = {row.keys["day"] for row in rows}, {row.keys["day"] for row in rows if row.is_partial}
    bars = []
    for day in map(date_of, period.touched_days):
        amount = rough_dollars(parts[day].total()) if parts[day] else "unpriced" if str(day) in traced else "no traces"
        marks = ",".join(str(place) for place, change in changes.items() if change.since == day)
        is_partial = str(day) in partial and bool(parts[day])
        bars.append(
            Bar(
                day_in_words(day),
                amount + ", part of the day" * is_partial,
                sorted(parts[day].items()),
                is_partial,
                marks,
            )
        )
    priced = {row.keys["workload"] for row in rows if row.usd is not None}
    legend = [(name, rough_dollars(usd if name in priced else None)) for name, usd in totals.most_common(_SERIES)]
    if rest := totals.most_common()[_SERIES:]:
        legend.append((f"{len(rest):,} more", rough_dollars(sum(usd for _, usd in rest))))
    notes = {
        "A number marks a change.": any(bar.marks for bar in bars),
        "A pale bar is part of a day.": any(bar.is_pale for bar in bars),
        "A hatched day is unknown.": not all(bar.parts for bar in bars),
    }
    top = f"{rough_dollars(max(own.total() for own in parts.values()))} a day"
    return Chart(
        "Traced spend by day",
        bars,
        top,
        " ".join(note for note, applies in notes.items() if applies),
        legend if len(totals) > 1 else (),
    )


def of_pattern(row: Row, past: list[PastFigure], turns: list[Turn]) -> list[Chart]:
    """Those with more than one bar."""
    charts = (_spread_of_turns(row, turns), _context_by_turn(row, turns), _history(row, past))
    return [chart for chart in charts if chart and sum(bool(bar.parts and bar.parts[0][1]) for bar in chart.bars) > 1]


def _spread_of_turns(row: Row, turns: list[Turn]) -> Chart | None:
    if not (most := max((turn.turn for turn in turns if turn.units), default=0)):
        return None
    step, bars = -(-most // _MAX_BARS), []
    for first in range(1, most + 1, step):
        units = sum(turn.units for turn in turns if first <= turn.turn < first + step)
        label = count(first, "turn") if step == 1 else f"{first} to {first + step - 1} turns"
        bars.append(Bar(label, count(units, "unit"), [(0, units)], is_listed=units > 0))
    bars = list(dropwhile(lambda bar: not bar.is_listed, bars))
    return _chart("Spread of turns", bars, f"The prior guesses {number(PRIORS[row.pattern].turns_per_outcome)}.")


def _context_by_turn(row: Row, turns: list[Turn]) -> Chart | None:
    known = [turn for turn in turns if turn.mean_input is not None]
    shown = known[:: -(-len(known) // _MAX_BARS) or 1]
    bars = [
        Bar(f"turn {turn.turn}", f"{number(turn.mean_input)} tokens", [(0, turn.mean_input or 0)]) for turn in shown
    ]
    return _chart(
        "Mean input by turn",
        bars,
        f"The prior guesses {number(PRIORS[row.pattern].context_growth_per_turn)} more a turn.",
    )


def _history(row: Row, past: list[PastFigure]) -> Chart | None:
    name, bars = COST_FIGURE if row.figures[COST_FIGURE].observed is not None else "turns_per_outcome", []
    for figure in (own for own in past if (own.pattern, own.figure) == (row.pattern, name)):
        amount = calibration.amount(name, figure.observed) + f" ({calibration.BASIS_NAMES[figure.basis]})" * (
            figure.observed is not None
        )
        parts = [] if figure.observed is None else [(0, figure.observed)]
        bars.append(Bar(f"version {figure.version}", amount, parts, figure.basis == "heuristic"))
    note = "A pale bar rests on too few units." * any(bar.is_pale and bar.parts for bar in bars)
    return _chart(f"{calibration.FIGURE_NAMES[name].capitalize()} by version", bars, note)


def _chart(title: str, bars: list[Bar], note: str) -> Chart | None:
    return (
        Chart(title, bars, max(bars, key=lambda bar: bar.parts[0][1] if bar.parts else 0).amount, note)
        if bars
        else None
    )
