"""Emitters' attributes to our columns. Payloads end here: only SPAN_SCHEMA comes out."""

import re
from functools import lru_cache

import numpy as np
import polars as pl

from callshape.pipeline.ingest.decoded import Decoded
from callshape.pipeline.ingest.reading import HASHED_FIELDS, Reading, hash_key, split_name
from callshape.schemas.emitters import NAMED_ROLES, NOT_CALLS, PAUSES
from callshape.schemas.spans import MAX_TEXT

_TOKENS = ("input", "uncached_input", "cache_read", "cache_write", "output", "reasoning", "total")
# What a number must stay under to be believed.
LIMITS = {f"{kind}_tokens": 1e8 for kind in _TOKENS} | {"retries": 1e6, "billed_usd": 1e6, "emitter_usd": 1e6}
_TEXTS = (
    *("service", "environment", "provider", "request_model", "response_model", "response_id"),
    *("agent", "tool", "route", "pattern", "outcome"),
)
# A model or a count on a resource would turn each of its spans into a call.
_RESOURCE_FIELDS = ("service", "environment", "agent", "pattern", *HASHED_FIELDS)
_NOTHING = ["", "null", "None", "undefined"]
_YEAR_2200_NS = 7_258_118_400 * 10**9
_REMOTE_PARENT = 0x300
_STATUS_OK, _STATUS_ERROR = 1, 2


def normalise(decoded: Decoded, reading: Reading) -> pl.DataFrame:
    """Columns that no span of the batch has are left out. Adds `record`, `bad_ids` and `bad_field`."""
    frame = _with_attribute_columns(decoded, reading)
    present = frozenset(name for name in frame.columns if name.startswith("@"))
    lazy = frame.lazy()
    *steps, last = _steps(reading, present)
    for step in steps:
        lazy = lazy.with_columns(step)
    return lazy.select(last).collect(engine="in-memory", optimizations=pl.QueryOptFlags.none())


def _with_attribute_columns(decoded: Decoded, reading: Reading) -> pl.DataFrame:
    spans = decoded.spans
    columns = _pivot(decoded.attributes, spans.height, reading.keys)
    inherited = {name for field in _RESOURCE_FIELDS for name in reading.fields[field]}
    resources = decoded.resource_attributes
    count = (
        int(max(spans["resource"].to_numpy().max(initial=0), resources["owner"].to_numpy().max(initial=0)))
        + 1
    )
    for key, by_resource in _pivot(resources, count, reading.keys).items():
        if key in inherited or key in reading.matched or key in reading.hashed:
            column = by_resource.gather(spans["resource"])
            columns[key] = columns[key].fill_null(column) if key in columns else column
    return spans.hstack([column.alias(f"@{key}") for key, column in columns.items()])


def _pivot(attributes: pl.DataFrame, owners: int, keys: list[str]) -> dict[str, pl.Series]:
    key = attributes["key"].to_numpy()
    is_present = np.bincount(key, minlength=len(keys)) > 0
    texts = pl.concat([attributes["text"], pl.Series([None], dtype=pl.String)], rechunk=True)
    slots = np.full((is_present.sum(), owners), attributes.height, np.uint32)
    slots[(is_present.cumsum() - 1)[key], attributes["owner"].to_numpy()] = np.arange(attributes.height)
    return {keys[k]: texts.gather(slot) for k, slot in zip(np.flatnonzero(is_present), slots, strict=True)}


@lru_cache(maxsize=64)
def _steps(reading: Reading, present: frozenset[str]) -> list[list[pl.Expr]]:
    """The expressions for a batch that has these attributes. Batches repeat, and building them is slow."""
    names = {
        field: [name for name in names if f"@{split_name(name)[0]}" in present]
        for field, names in reading.fields.items()
    }
    found = {field: pl.coalesce(map(_value, names)) for field, names in names.items() if names}
    numbers = [field for field in LIMITS if field in found]
    texts = [found[field].alias(field) for field in found if field != "role"]
    parsed = [_number(field).alias(f"={field}") for field in numbers]
    kept = [
        *_span_columns(set(found)),
        *(
            pl.col(field).str.head(MAX_TEXT)
            for field in _TEXTS
            if field in found and field != "request_model"
        ),
        *(_hashed(pl.col(field)) for field in HASHED_FIELDS if field in found),
        *_numbers(numbers),
        *_config_attributes(reading, present),
    ]
    return [[_role(names["role"], reading.roles)], texts, parsed, kept]


def _value(name: str) -> pl.Expr:
    attribute, inside = split_name(name)
    text = pl.col(f"@{attribute}")
    if inside.startswith("#"):
        key = re.escape(inside[1:])
        text = text.str.extract(rf"""["']{key}\\?["']\s*:\s*(?:\\?["'])?([^\s,{{}}\[\]"'\\]{{1,32}})""")
    elif inside:
        text = pl.when(pl.col("role").is_in(["chat", "embedding"])).then(text).str.json_path_match(inside)
    text = text.str.strip_chars('" ')  # MLflow writes every value as JSON
    return pl.when(~text.is_in(_NOTHING)).then(text)


def _role(names: list[str], roles: dict[str, str]) -> pl.Expr:
    name = pl.col("name")
    said = [
        _value(n).str.to_lowercase().replace_strict(roles, default=None, return_dtype=pl.String)
        for n in names
    ]
    named = [pl.when(name.str.contains(regex)).then(pl.lit(role)) for role, regex in NAMED_ROLES.items()]
    return pl.coalesce(pl.when(name.str.contains(NOT_CALLS)).then(pl.lit("other")), *said, *named).alias(
        "role"
    )


def _span_columns(found: set[str]) -> list[pl.Expr]:
    def field(name: str) -> pl.Expr:
        return pl.col(name) if name in found else pl.lit(None, pl.String)

    def id_number(name: str) -> pl.Expr:
        return pl.col(name).str.to_integer(base=16, dtype=pl.UInt64, strict=False)

    start, end, status = pl.col("start_ns").clip(0, _YEAR_2200_NS), pl.col("end_ns"), pl.col("status")
    has_sound_ids = pl.concat_str("trace_id", "span_id", "parent_id", separator="/").str.contains(
        r"^[0-9a-f]{32}/[0-9a-f]{16}/(?:[0-9a-f]{16})?$"
    )
    named_model = [pl.col("name").str.extract(NAMED_ROLES[role]) for role in ("chat", "embedding")]
    pauses = [field(name).str.contains(PAUSES) for name in ("error_type", "exception")]
    threshold = pl.col("trace_state").str.extract(r"(?:^|,)\s*ot=(?:[^,]*;)?th:([0-9a-f]{1,14})(?:[;,\s]|$)")
    rejected = threshold.str.pad_end(14, "0").str.to_integer(base=16)
    return [
        pl.col("record", "trace_id", "role"),
        (~has_sound_ids | (pl.col("trace_id") == "0" * 32) | (pl.col("span_id") == "0" * 16)).alias(
            "bad_ids"
        ),
        id_number("span_id"),
        pl.when(pl.col("parent_id") != "0" * 16).then(id_number("parent_id")).alias("parent_id"),
        pl.col("name", "scope", "scope_version").str.head(MAX_TEXT),
        pl.col("kind").cast(pl.UInt8, strict=False).alias("span_kind"),
        start.cast(pl.Int64),
        pl.when(end.is_between(start, _YEAR_2200_NS)).then(end).otherwise(start).cast(pl.Int64),
        (pl.col("flags") & _REMOTE_PARENT == _REMOTE_PARENT).alias("has_remote_parent"),
        ((status == _STATUS_ERROR) | (field("error_type").is_not_null() & (status != _STATUS_OK))).alias(
            "errored"
        ),
        pl.any_horizontal(pauses).fill_null(False).alias("paused"),
        (pl.col("dropped") > 0).alias("dropped_attributes"),
        (2.0**56 / (2**56 - rejected)).alias("weight"),
        pl.coalesce(field("request_model"), *named_model).str.head(MAX_TEXT).alias("request_model"),
    ]


def _number(field: str) -> pl.Expr:
    number = pl.col(field).cast(pl.Float64, strict=False)
    is_possible = number.is_between(0, LIMITS[field], closed="left")
    if field.endswith("_usd"):
        return pl.when(is_possible).then(number)
    return pl.when(is_possible & (number == number.floor())).then(number).cast(pl.Int32)


def _numbers(fields: list[str]) -> list[pl.Expr]:
    number = {field: pl.col(f"={field}") for field in fields}
    impossible = [pl.when(pl.col(f).is_not_null() & number[f].is_null()).then(pl.lit(f)) for f in fields]
    bad_field = pl.coalesce(*impossible, pl.lit(None, pl.String))
    if (uncached := number.pop("uncached_input_tokens", None)) is not None:
        cached = [number[f].fill_null(0) for f in ("cache_read_tokens", "cache_write_tokens") if f in number]
        number["input_tokens"] = pl.coalesce(number.get("input_tokens"), sum(cached, uncached))
    return [
        *(value.alias(field) for field, value in number.items()),
        bad_field.alias("bad_field"),
        bad_field.is_not_null().alias("has_bad_count"),
    ]


def _config_attributes(reading: Reading, present: frozenset[str]) -> list[pl.Expr]:
    pairs = [
        *(f"{key}=" + _value(key).str.head(MAX_TEXT) for key in reading.matched if f"@{key}" in present),
        *(f"{key}#" + _hashed(_value(key)).cast(pl.String) for key in reading.hashed if f"@{key}" in present),
    ]
    return [pl.concat_list(pairs).list.drop_nulls().alias("attributes")] if pairs else []


def _hashed(text: pl.Expr) -> pl.Expr:
    def hash_distinct(column: pl.Series) -> pl.Series:
        distinct = column.drop_nulls().unique()
        hashes = pl.Series([hash_key(value) for value in distinct.to_list()], dtype=pl.UInt64)
        return column.replace_strict(distinct, hashes, default=None, return_dtype=pl.UInt64)

    return text.map_batches(hash_distinct, return_dtype=pl.UInt64)
