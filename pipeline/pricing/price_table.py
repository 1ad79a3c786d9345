"""The prices of every model seen, as a table for sql/pricing to join."""

import hashlib
from collections.abc import Sequence
from datetime import date
from importlib.metadata import version
from typing import NamedTuple

import polars as pl

from callshape.schemas.config import Price

LOOKUP_VERSION = 1  # raise it when lookup.py gives other prices than before, so that stored ones are renewed
# The newest date on which a release of genai-prices says that it checked a price. The package has no such field.
_CHECKED_ON = {"0.4.0": date(2026, 12, 2)}

_BOUNDS = ("from_ns", "to_ns", "from_time_ns", "to_time_ns", "above_tokens", "up_to_tokens")
_COLUMNS = pl.Schema(
    [
        *((name, pl.String) for name in ("provider", "model", "entry")),
        *((name, pl.Int64) for name in _BOUNDS),
        *((name, pl.Float64) for name in ("input", "cache_read", "cache_write", "output", "per_call")),
    ]
)


class PriceData(NamedTuple):
    version: str
    checked_on: date | None


def price_data() -> PriceData:
    installed = version("genai-prices")
    return PriceData(f"genai-prices {installed}", _CHECKED_ON.get(installed))


def price_table_hash(models: pl.DataFrame, own: Sequence[Price]) -> str:
    """Changes whenever `price_table` would, and is much quicker."""
    return hashlib.sha256(repr((LOOKUP_VERSION, price_data(), own, models.rows())).encode()).hexdigest()


def price_table(models: pl.DataFrame, own: Sequence[Price]) -> pl.DataFrame:
    """`models` has the columns provider and model, and `own` are the config's prices."""
    from callshape.pipeline.pricing.lookup import price_rows  # imported late: its data takes a second to load

    found = [
        {"provider": provider, "model": model, **row._asdict(), **row.rates.model_dump()}
        for provider, model in models.iter_rows()
        for row in price_rows(provider, model, own)
    ]
    return pl.DataFrame(found, _COLUMNS)
