"""The prices of every model seen, as a table for callshape_sql/pricing to join."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date, datetime
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from callshape_pipeline.core.clock import nanoseconds
from callshape_pipeline.store.database import Database, query
from callshape_schemas.config import Price
from callshape_schemas.table import Rates

LOOKUP_VERSION = 5  # raise it when lookup.py, sellers.py or sellers.toml give other prices, to renew stored ones
# The package has no field for its age, but the comments on its prices say when they were checked.
_CHECKED_ON = re.compile(r"(?:verified|checked)(?: on)? (?:[-\d]{10} and )?(20\d\d-[01]\d-[0-3]\d)")

_BOUNDS = ("from_ns", "to_ns", "from_time_ns", "to_time_ns", "above_tokens", "up_to_tokens")
_COLUMNS = pl.Schema(
    [
        *((name, pl.String) for name in ("endpoint", "model", "tier", "price_group")),
        *((name, pl.String) for name in ("entry", "base_entry", "unseen_charge")),
        *((name, pl.Int64) for name in (*_BOUNDS, "context_window")),
        *((name, pl.Float64) for name in ("input", "cache_read", "cache_write", "output", "per_call")),
        *((name, pl.Float64) for name in ("cache_write_1h", "audio_input", "audio_output", "web_search")),
        *((name, pl.Float64) for name in ("audio_cache_read", "image_input", "image_output", "reasoning")),
        *((name, pl.Boolean) for name in ("lacks_tier", "is_listed", "is_router")),
    ]
)


class PriceData(NamedTuple):
    version: str
    checked_on: date | None


@cache
def price_data() -> PriceData:
    """Of the installed genai-prices. Its data is read as text, since importing it takes a second."""
    package = distribution("genai-prices")
    source = Path(str(package.locate_file("genai_prices/data.py")))
    dates = _CHECKED_ON.findall(source.read_text(encoding="utf-8")) if source.exists() else []
    return PriceData(f"genai-prices {package.version}", date.fromisoformat(max(dates)) if dates else None)


def price_table_hash(models: pl.DataFrame, own: Sequence[Price]) -> str:
    """Changes whenever `price_table` would, and is much quicker."""
    return hashlib.sha256(repr((LOOKUP_VERSION, price_data(), own, models.rows())).encode()).hexdigest()


def price_table(models: pl.DataFrame, own: Sequence[Price]) -> pl.DataFrame:
    """`models` are rows of pricing/models_seen.sql, and `own` are the config's prices."""
    from callshape_pipeline.pricing.lookup import price_rows  # imported late: its data takes a second to load

    found, unpriced = list[dict[str, Any]](), set[tuple[str, str, str]]()
    has_tier_prices = any(price.tier for price in own)
    for seen in models.iter_rows(named=True):  # a model's standard tier comes first. Without it, it has no other
        if has_tier_prices or (model := (seen["endpoint"], seen["model"], seen["price_group"])) not in unpriced:
            rows = price_rows(seen["endpoint"], seen["model"], own, seen["tier"], seen["price_group"])
            found += [seen | row._asdict() | row.rates.model_dump() | row.extras._asdict() for row in rows]
            if not rows and not has_tier_prices:
                unpriced.add(model)
    return pl.DataFrame(found, _COLUMNS)


def seller_table(models: pl.DataFrame) -> pl.DataFrame:
    from callshape_pipeline.pricing.sellers import find_listing

    found = [(*pair, find_listing(*pair).seller) for pair in models["endpoint", "model"].unique().iter_rows()]
    return pl.DataFrame(found, {"endpoint": str, "model": str, "seller": str}, orient="row")


# Gives the rates of an endpoint and a model, for calls with more input than a size. None for an unpriced model.
RateCard = Callable[[str, str, int], Rates | None]


def rate_card(db: Database, as_of: datetime) -> RateCard:
    """The stored rates of every model, on one date."""
    tiers: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    for tier in query(db, "pricing/list_rates", as_of_ns=nanoseconds(as_of)).iter_rows(named=True):
        tiers[tier["endpoint"], tier["model"]].append(tier)

    def rates(endpoint: str, model: str, above_tokens: int) -> Rates | None:
        reached = [tier for tier in tiers.get((endpoint, model), []) if tier["above_tokens"] <= above_tokens]
        return Rates.model_validate(reached[-1]) if reached else None

    return rates
