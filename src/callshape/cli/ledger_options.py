"""The options with which commands slice the ledger: --month, --by and --where."""

import re
from collections.abc import Callable
from datetime import date
from typing import Any

import click

from callshape_pipeline.core.keys import parse_where

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_YEARS = range(1971, 2262)  # those that nanoseconds since 1970 can hold


def _month(text: str) -> date:
    """Its first day."""
    if not (match := re.fullmatch(r"(\d{4})-(0?[1-9]|1[0-2])", text.strip())) or int(match[1]) not in _YEARS:
        raise click.BadParameter(f"give a month as YYYY-MM, with a year from {_YEARS[0]} to {_YEARS[-1]}")
    return date(int(match[1]), int(match[2]), 1)


def _months(text: str) -> tuple[date, date]:
    if quarter := re.fullmatch(r"(\d{4})-?[Qq]([1-4])", text.strip()):
        text = f"{quarter[1]}-{3 * int(quarter[2]) - 2}..{quarter[1]}-{3 * int(quarter[2])}"
    first, _, last = text.partition("..")
    if (months := (_month(first), _month(last or first)))[0] > months[1]:
        raise click.BadParameter("give the earlier month first")
    return months


def month_option(help_text: str) -> Decorator:
    return click.option("--month", metavar="YYYY-MM", type=_month, help=help_text)


months_option: Decorator = click.option(
    "--month", "months", metavar="YYYY-MM", type=_months, help="A month, a range such as 2026-04..2026-06, or 2026-Q2."
)


def by_option(help_text: str) -> Decorator:
    def keys(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> list[str]:
        return list(dict.fromkeys(key.strip() for text in given for key in text.split(",")))

    return click.option("--by", multiple=True, metavar="KEY,KEY", callback=keys, help=help_text)


def _conditions(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    return parse_where(given)


where_option: Decorator = click.option(
    "--where",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_conditions,
    help="Only the spend with this value. * and ? are wildcards. It can be repeated for other keys.",
)
