"""Lays out the chart of daily spend. It is drawn in HTML, so that it fits any width and its names stay text."""

from collections import Counter, defaultdict
from datetime import date, timedelta
from typing import NamedTuple

from callshape.schemas.money import SpendChange, SpendRow

_WORKLOADS_DRAWN = 6  # as many as the style sheet has colours; the rest share a grey


class _DaySpend(NamedTuple):
    day: date
    workload: str
    usd: float


class Bar(NamedTuple):
    day: date
    usd: float
    parts: list[tuple[int, float]]  # a series, and its dollars
    changes: list[int]  # their numbers in the list of changes
    is_partial: bool


class DailyChart(NamedTuple):
    series: list[tuple[str, float]]  # each one's name and dollars
    bars: list[Bar]
    most_usd: float


def daily_chart(rows: list[SpendRow], changes: list[SpendChange]) -> DailyChart | None:
    """`rows` are by day and workload. None where there would be only one bar."""
    spend = [_DaySpend(date.fromisoformat(str(r.keys["day"])), str(r.keys["workload"]), r.usd or 0) for r in rows]
    if len(days := {row.day for row in spend if row.usd}) < 2:
        return None
    totals: dict[str, float] = defaultdict(float)
    for row in spend:
        totals[row.workload] += row.usd
    largest = sorted(totals, key=lambda name: -totals[name])
    series = [(name, totals[name]) for name in largest[:_WORKLOADS_DRAWN]]
    place = {name: min(number, _WORKLOADS_DRAWN) for number, name in enumerate(largest)}
    if rest := largest[_WORKLOADS_DRAWN:]:
        series.append((f"{len(rest):,} more", sum(totals[name] for name in rest)))
    parts: dict[date, Counter[int]] = defaultdict(Counter)
    for row in spend:
        parts[row.day].update({place[row.workload]: row.usd})
    partial_days = {row.keys["day"] for row in rows if row.is_partial}
    bars = [
        Bar(
            day=day,
            usd=parts[day].total(),
            parts=sorted(parts[day].items()),
            changes=[number for number, change in enumerate(changes, start=1) if change.since == day],
            is_partial=str(day) in partial_days,
        )
        for day in (min(days) + timedelta(days=number) for number in range((max(days) - min(days)).days + 1))
    ]
    return DailyChart(series, bars, max(bar.usd for bar in bars))
