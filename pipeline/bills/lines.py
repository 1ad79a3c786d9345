"""All that is kept of a bill. Names of people, keys and projects are not among it."""

from decimal import Decimal
from typing import Literal, NamedTuple

# `input` is what was neither read from the cache nor written to it. `all` is one sum for all kinds of token.
Item = Literal["input", "cache_read", "cache_write", "output", "all", "fee"]
Export = Literal["cost", "usage", "embedding usage"]


class Charge(NamedTuple):
    """Without an item, it only says that the bill covers its time."""

    model: str | None = None  # or the name of a fee
    item: Item | None = None
    tokens: int | None = None
    usd: Decimal | None = None
    calls: int | None = None
    tier: str | None = None  # "" is the standard one, and None is unsaid


class BillLine(NamedTuple):
    provider: str
    export: Export  # a line replaces earlier ones of its provider, export and time
    start_ns: int
    end_ns: int
    charge: Charge
    is_rounded: bool = False  # to whole cents
    is_partial: bool = False  # the export may have only some of this time


class Bill(NamedTuple):
    layout: str  # in words; empty for an export without any usage
    lines: list[BillLine]
    has_more_pages: bool = False
