"""How numbers, days and names read."""

from collections.abc import Mapping
from datetime import date, datetime

UNKNOWN = "unknown"


def number(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 2):g}"


def percent(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:.1%}".replace(".0%", "%")


def dollars(value: float | None) -> str:
    """Three significant digits under a dollar, so that a small cost never reads as free."""
    if value is None:
        return UNKNOWN
    digits = 2 if abs(value) >= 1 or not value else 2 - int(f"{value:.2e}".partition("e")[2])
    return f"{'-' if value < 0 else ''}${abs(value):,.{digits}f}"


def rough_dollars(value: float | None, *, signed: bool = False) -> str:
    """Without cents from $100 up: for totals and forecasts."""
    if value is None:
        return UNKNOWN
    sign = "-" if value < 0 else "+" if signed else ""
    return sign + (
        f"${abs(value):,.0f}"
        if abs(value) >= 99.995
        else f"${abs(value):.2f}"
        if abs(value) >= 0.1
        else dollars(abs(value))
    )


def count(number: int, noun: str) -> str:
    """A number with its noun: "1 trace", "2,000 traces"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def day_in_words(day: date) -> str:
    return f"{day.day} {day:%B}"


def moment_in_words(moment: datetime) -> str:
    return f"{day_in_words(moment)}, {moment:%H:%M} UTC"


def pairs(values: Mapping[str, str]) -> str:
    return ", ".join(f"{key} {value}" for key, value in values.items())


def days_in_words(first: date, last: date) -> str:
    return day_in_words(first) if first == last else f"{day_in_words(first)} to {day_in_words(last)}"


def month_in_words(month: str) -> str:
    """Of YYYY-MM."""
    return f"{date.fromisoformat(f'{month}-01'):%B %Y}"
