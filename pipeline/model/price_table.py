"""Keeps a table of the prices of every model seen, for calls to join."""

import hashlib
from importlib.metadata import version
from pathlib import Path

import polars as pl

from callshape.pipeline.store.database import Database, execute, query, remember, remembered, transaction
from callshape.schemas.config import Config

_BOUNDS = ("from_ns", "to_ns", "from_time_ns", "to_time_ns", "above_tokens", "up_to_tokens")
_COLUMNS = pl.Schema(
    [
        *((name, pl.String) for name in ("provider", "model", "entry")),
        *((name, pl.Int64) for name in _BOUNDS),
        *((name, pl.Float64) for name in ("input", "cache_read", "cache_write", "output", "per_call")),
    ]
)


def refresh_prices(db: Database, config: Config) -> None:
    seen = query(db, "model/models_seen")
    package = f"genai-prices {version('genai-prices')}"
    matching = Path(__file__).with_name("prices.py").read_text(encoding="utf-8")
    recipe = hashlib.sha256(repr((package, matching, config.prices, seen.rows())).encode()).hexdigest()
    if remembered(db, "prices") == recipe:
        return
    # Imported late: the price data takes a second to load.
    from callshape.pipeline.model.prices import checked_on, price_rows

    prices = [
        {"provider": provider, "model": model, **dict(zip(_BOUNDS, row, strict=False)), **row.rates.model_dump()}
        for provider, model in seen.iter_rows()
        for row in price_rows(provider, model, config.prices)
    ]
    with transaction(db):
        given = pl.DataFrame(prices, _COLUMNS)
        execute(db, "model/prices", given_prices=given, seen=seen, version=package, checked_on=checked_on())
        remember(db, "prices", recipe)
