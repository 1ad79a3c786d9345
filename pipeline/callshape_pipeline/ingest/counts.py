"""The columns that say what a call used. See normalise.py for "@key" and "=field"."""

import polars as pl

from callshape_pipeline.ingest.extraction import EVENT, UNREAD, parse_name
from callshape_schemas.emitters import COUNT_FIELDS

_TOKENS = ("input", "uncached_input", "cache_read", "cache_write", "output", "reasoning", "total")
_SPECIAL_TOKENS = (
    "cache_write_5m",
    "cache_write_1h",
    "audio_input",
    "audio_output",
    "image_output",
    "image_input",
    "audio_cached",
)
# A number at or over its limit is taken for a fault, and kept as unknown.
LIMITS = {f"{kind}_tokens": 1e8 for kind in (*_TOKENS, *_SPECIAL_TOKENS)}
LIMITS |= dict.fromkeys(["retries", "web_searches", "billed_usd", "emitter_usd"], 1e6)
LIMITS["cost_ticks"] = 1e16
_TICKS_A_DOLLAR = 1e10
_NO_TEXT = pl.lit(None, pl.String)


def checked_number(field: str) -> pl.Expr:
    """The field's number, or null if it is impossible."""
    number = pl.col(f"={field}")
    is_possible = number.is_between(0, LIMITS[field], closed="left")
    if field.endswith(("_usd", "_ticks")):
        return pl.when(is_possible).then(number)
    return pl.when(is_possible & (number == number.floor())).then(number).cast(pl.Int32)


def count_columns(found: set[str]) -> list[pl.Expr]:
    """`found` are the fields that the batch has."""
    number = {field: pl.col(f"={field}") for field in LIMITS if field in found}
    impossible = [pl.when(pl.col(f).is_not_null() & number[f].is_null()).then(pl.lit(f)) for f in number]
    bad_field = pl.coalesce(*impossible, _NO_TEXT)
    if by_lifetime := [number[f] for f in ("cache_write_5m_tokens", "cache_write_1h_tokens") if f in number]:
        written = pl.when(pl.any_horizontal(part > 0 for part in by_lifetime)).then(pl.sum_horizontal(by_lifetime))
        number["cache_write_tokens"] = pl.coalesce(number.get("cache_write_tokens"), written)
        number.pop("cache_write_5m_tokens", None)
    if (ticks := number.pop("cost_ticks", None)) is not None:
        number["emitter_usd"] = pl.coalesce(ticks / _TICKS_A_DOLLAR, number.get("emitter_usd"))
    if (uncached := number.pop("uncached_input_tokens", None)) is not None:
        cached = [number[f].fill_null(0) for f in ("cache_read_tokens", "cache_write_tokens") if f in number]
        number["input_tokens"] = pl.coalesce(number.get("input_tokens"), sum(cached, uncached))
    if "cache_ttl" in found and "cache_write_tokens" in number:
        for_an_hour = pl.when(pl.col("cache_ttl") == "1h").then(number["cache_write_tokens"])
        number["cache_write_1h_tokens"] = pl.coalesce(number.get("cache_write_1h_tokens"), for_an_hour)
    return [
        *(value.alias(field) for field, value in number.items()),
        bad_field.alias("bad_field"),
        bad_field.is_not_null().alias("has_bad_count"),
    ]


def unread_counts(names: dict[str, list[str]], present: frozenset[str]) -> list[pl.Expr]:
    """The attributes that look like a count which the span lacks. `names` are each field's in the batch."""

    def lacks(field: str) -> pl.Expr:
        stand_ins = ["input_tokens", "uncached_input_tokens"] if field in ("input_tokens", "total_tokens") else [field]
        return pl.all_horizontal(True, *(pl.col(own).is_null() for own in stand_ins if names[own]))

    candidates = []
    for field in COUNT_FIELDS:
        keys = {prefix: f"@{prefix}{UNREAD}{field}" for prefix in ("", EVENT)}
        found = [prefix + pl.col(key) for prefix, key in keys.items() if key in present]
        # A name that is read from one emitter only is unread from the others.
        own = [*names[field], *(names["uncached_input_tokens"] if field == "input_tokens" else [])]
        scoped = [name.attribute for name in map(parse_name, own) if name.scope and not name.inside]
        found += [pl.when(is_positive(pl.col(f"@{attribute}"))).then(pl.lit(attribute)) for attribute in scoped]
        candidates += [pl.when(lacks(field)).then(pl.coalesce(found))] if found else []
    if not candidates:
        return []
    listed = pl.concat_str(candidates, separator=" ", ignore_nulls=True)
    return [pl.when(listed != "").then(listed).alias("unread_counts")]


def is_positive(text: pl.Expr) -> pl.Expr:
    return text.cast(pl.Float64, strict=False) > 0
