"""All that is kept of a bill. Projects' and workspaces' ids are among it; names of people and keys are not."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Literal, NamedTuple, TypeVar

from callshape_pipeline.core.errors import UsageError

# `input` is what was neither read from the cache nor written to it. `all` is one sum for all kinds of token,
# and `other` is usage that gives no rate, such as images.
Item = Literal[
    "input", "cache_read", "cache_write", "cache_write_1h", "output", "audio_input", "audio_output",
    "all", "other", "fee", "credit",
]  # fmt: skip
Export = Literal["cost", "usage", "embedding usage"]
Number = TypeVar("Number", int, Decimal)

MAX_LINES = 500_000  # of one import, once like rows are added up


class Charge(NamedTuple):
    """Without an item, it only says that the bill covers its time."""

    model: str | None = None  # or the name of a fee
    item: Item | None = None
    tokens: int | None = None
    usd: Decimal | None = None
    calls: int | None = None
    tier: str | None = None  # "" is the standard one, and None is unsaid
    is_long: bool = False  # at the rates for long prompts
    descriptions: tuple[str, ...] | None = None  # by which [models] can name a model that the bill does not


class BillLine(NamedTuple):
    provider: str
    export: Export  # money/bills/imported_lines.sql says which lines replace which
    start_ns: int
    end_ns: int
    charge: Charge
    account: str = ""
    project: str | None = None
    period_ns: int | None = None  # the start of the billing period that it came in
    is_correction: bool = False  # it adds to a charge of an earlier period
    is_plain: bool = False  # from a CSV that someone put together, and that may have only some of a day's charges
    is_rounded: bool = False  # to whole cents
    is_partial: bool = False  # the export may have only some of this time


class Bill(NamedTuple):
    file: str  # or where it was fetched from
    layout: str  # in words; empty for an export without any usage
    lines: list[BillLine]
    notes: tuple[str, ...] = ()  # what the user should know of it
    origin: str = ""  # the same for each later edition of its file


def added_up(lines: Iterable[BillLine], file: str) -> list[BillLine]:
    """One line for all that differ only in their amounts, so that memory does not grow with a file's rows."""
    sums: dict[tuple[object, ...], tuple[BillLine, int | None, Decimal | None, int | None]] = {}
    for line in lines:
        model, item, tokens, usd, calls, *rest = line.charge
        key = (*line[:4], *line[5:], model, item, tokens is None, *rest)
        if earlier := sums.get(key):
            tokens, usd, calls = _plus(earlier[1], tokens), _plus(earlier[2], usd), _plus(earlier[3], calls)
        elif len(sums) == MAX_LINES:
            raise UsageError(f"{file} has over {MAX_LINES:,} different charges. Export fewer days at a time")
        sums[key] = line, tokens, usd, calls
    return [
        line._replace(charge=line.charge._replace(tokens=tokens, usd=usd, calls=calls))
        for line, tokens, usd, calls in sums.values()
    ]


def _plus(one: Number | None, other: Number | None) -> Number | None:
    return other if one is None else one if other is None else one + other
