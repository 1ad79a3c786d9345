"""Maps emitters' attributes to our columns. Only the columns of SPAN_SCHEMA come out, so no payload does.

While it works, the column "@key" holds the attribute `key` as text, and "=field" a field parsed as a number.
"""

import re
from functools import lru_cache

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from callshape.pipeline.ingest.extraction import HASHED_FIELDS, Extraction, hash_key, split_name
from callshape.pipeline.ingest.formats.columns import Attributes, Indices, SpanColumns
from callshape.schemas.emitters import NAMED_ROLES, NOT_CALLS, PAUSES
from callshape.schemas.spans import MAX_TEXT

_TOKENS = ("input", "uncached_input", "cache_read", "cache_write", "output", "reasoning", "total")
# A number at or over its limit is taken for a fault, and kept as unknown.
LIMITS = {f"{kind}_tokens": 1e8 for kind in _TOKENS} | {"retries": 1e6, "billed_usd": 1e6, "emitter_usd": 1e6}
_TEXTS = (
    *("service", "environment", "provider", "request_model", "response_model", "response_id"),
    *("agent", "tool", "route", "pattern", "outcome"),
)
# What a span may take from its resource. A model or a count there would turn each of its spans into a call.
_RESOURCE_FIELDS = ("service", "environment", "agent", "pattern", *HASHED_FIELDS)
_NOTHING = pa.array(["", "null", "None", "undefined"])
_IS_CALL = pl.col("role").is_in(["chat", "embedding"])
_YEAR_2200_NS = 7_258_118_400 * 10**9
_REMOTE_PARENT = 0x300
_STATUS_OK, _STATUS_ERROR = 1, 2


def normalise(decoded: SpanColumns, extraction: Extraction) -> pl.DataFrame:
    """The spans in our columns, less those that none of them has. Adds `record`, `bad_ids` and `bad_field`."""
    frame = _with_attribute_columns(decoded, extraction)
    present = frozenset(name for name in frame.columns if name.startswith("@"))
    lazy = frame.lazy()
    *steps, last = _steps(extraction, present)
    for step in steps:
        lazy = lazy.with_columns(step)
    return lazy.select(last).collect(engine="in-memory", optimizations=pl.QueryOptFlags.none())


def _with_attribute_columns(decoded: SpanColumns, extraction: Extraction) -> pl.DataFrame:
    """A column "@key" for each attribute that the batch has."""
    resource = decoded.spans["resource"].to_numpy()
    shared = decoded.resource_attributes
    parts = [shared, *decoded.attributes]
    texts = pa.concat_arrays([pa.nulls(1, pa.string()), *(part.texts for part in parts)])
    # MLflow writes every value as JSON, quotes and all.
    texts = pc.if_else(pc.and_(pc.starts_with(texts, '"'), pc.ends_with(texts, '"')), pc.utf8_trim(texts, '"'), texts)
    is_something = np.asarray(pc.and_(texts.is_valid(), pc.invert(pc.is_in(texts, _NOTHING))))
    starts = np.cumsum([1, *(len(part.texts) for part in parts)])
    places = [
        part._replace(value=(part.value + start) * is_something[part.value + start])
        for part, start in zip(parts, starts, strict=False)
    ]

    columns = _pivot(places[1:], len(resource))
    inherited = {name for field in _RESOURCE_FIELDS for name in extraction.fields[field]}
    inherited |= {*extraction.matched, *extraction.hashed}
    for key, by_resource in _pivot(places[:1], 1 + max(resource.max(initial=0), shared.owner.max(initial=0))).items():
        if extraction.keys[key] in inherited:
            own = columns.get(key, 0)
            columns[key] = np.where(own, own, by_resource[resource])
    all_texts = pl.Series(texts)
    named = [all_texts.gather(column).alias(f"@{extraction.keys[key]}") for key, column in columns.items()]
    return pl.DataFrame(decoded.spans).hstack(named)


def _pivot(parts: list[Attributes], owners: int) -> dict[int, Indices]:
    """By key, where each owner's text is; 0 is none. Of a key that is repeated, the last value stands."""
    owner, key, value = (np.concatenate([part[field] for part in parts]) for field in range(3))
    is_present = np.bincount(key) > 0
    slots = np.zeros((is_present.sum(), owners), np.uint32)
    slots[(is_present.cumsum() - 1)[key], owner] = value
    return dict(zip(np.flatnonzero(is_present).tolist(), slots, strict=True))


@lru_cache(maxsize=64)
def _steps(extraction: Extraction, present: frozenset[str]) -> list[list[pl.Expr]]:
    """The expressions for a batch that has these attributes. Batches repeat, and building them is slow."""
    names = {
        field: [name for name in names if f"@{split_name(name)[0]}" in present]
        for field, names in extraction.fields.items()
    }
    found = {field: pl.coalesce(map(_value, names)) for field, names in names.items() if names}
    numbers = [field for field in LIMITS if field in found]
    texts = [found[field].alias(field) for field in found if field != "role"]
    parsed = [_number(field).alias(f"={field}") for field in numbers]
    kept = [
        *_span_columns(set(found)),
        *(pl.col(field).str.head(MAX_TEXT) for field in _TEXTS if field in found and field != "request_model"),
        *(_hashed(pl.col(field)) for field in HASHED_FIELDS if field in found),
        *_numbers(numbers),
        *_config_attributes(extraction, present),
    ]
    return [[_role_from_attributes(names["role"], extraction.roles)], [_role()], texts, parsed, kept]


def _value(name: str) -> pl.Expr:
    """The text that one of the names in emitters.toml stands for: an attribute, or a value inside one."""
    attribute, inside = split_name(name)
    text = pl.col(f"@{attribute}")
    if inside.startswith("#"):
        key = re.escape(inside[1:])
        text = text.str.extract(rf"""["']{key}\\?["']\s*:\s*(?:\\?["'])?([^\s,{{}}\[\]"'\\]{{1,32}})""")
    elif inside:
        text = pl.when(_IS_CALL).then(text).str.json_path_match(inside)
    return pl.when(~text.is_in(_NOTHING.to_pylist())).then(text) if inside else text


def _role_from_attributes(names: list[str], roles: dict[str, str]) -> pl.Expr:
    words = (_value(name).str.to_lowercase() for name in names)
    said = (word.replace_strict(roles, default=None, return_dtype=pl.String) for word in words)
    return pl.coalesce(*said, pl.lit(None, pl.String)).alias("role")


def _role() -> pl.Expr:
    """The role that the attributes give; else the one that the span's name shows."""
    role = pl.col("role")
    unsaid, call = (pl.when(where).then("name") for where in (role.is_null(), role == "chat"))
    named = [pl.when(unsaid.str.contains(regex)).then(pl.lit(its)) for its, regex in NAMED_ROLES.items()]
    return pl.coalesce(pl.when(call.str.contains(NOT_CALLS)).then(pl.lit("other")), role, *named).alias("role")


def _span_columns(found: set[str]) -> list[pl.Expr]:
    """The columns that come from the span's own fields: ids, names, times, status and sampling weight."""

    def field(name: str) -> pl.Expr:
        return pl.col(name) if name in found else pl.lit(None, pl.String)

    def id_number(name: str) -> pl.Expr:
        return pl.col(name).bin.reinterpret(dtype=pl.UInt64, endianness="big")  # null unless 8 bytes

    start, end = pl.col("start_ns").fill_null(0).clip(0, _YEAR_2200_NS), pl.col("end_ns")
    status, parent = pl.col("status").fill_null(0), id_number("parent_id")
    has_sound_ids = (
        (pl.col("trace_id").bin.size() == 16)
        & (pl.col("trace_id") != bytes(16))
        & (id_number("span_id") > 0)
        & pl.col("parent_id").bin.size().fill_null(0).is_in([0, 8])
    )
    unnamed_call = pl.when(field("request_model").is_null() & _IS_CALL).then("name")
    named_model = [unnamed_call.str.extract(NAMED_ROLES[role]) for role in ("chat", "embedding")]
    pauses = [field(name).str.contains(PAUSES) for name in ("error_type", "exception")]
    threshold = pl.col("trace_state").str.extract(r"(?:^|,)\s*ot=(?:[^,]*;)?th:([0-9a-f]{1,14})(?:[;,\s]|$)")
    rejected = threshold.str.pad_end(14, "0").str.to_integer(base=16)
    return [
        pl.col("record", "role"),
        pl.col("trace_id").bin.encode("hex"),
        (~has_sound_ids).fill_null(True).alias("bad_ids"),
        id_number("span_id"),
        pl.when(parent > 0).then(parent),
        pl.col("name").fill_null("").str.replace(r"\?[^\s=]*=.*", "").str.head(MAX_TEXT),  # a query string is payload
        pl.col("scope", "scope_version").fill_null("").str.head(MAX_TEXT),
        pl.col("kind").fill_null(0).cast(pl.UInt8, strict=False).alias("span_kind"),
        start.cast(pl.Int64),
        pl.when(end.is_between(start, _YEAR_2200_NS)).then(end).otherwise(start).cast(pl.Int64),
        (pl.col("flags") & _REMOTE_PARENT == _REMOTE_PARENT).fill_null(False).alias("has_remote_parent"),
        ((status == _STATUS_ERROR) | (field("error_type").is_not_null() & (status != _STATUS_OK))).alias("errored"),
        pl.any_horizontal(pauses).fill_null(False).alias("paused"),
        (pl.col("dropped").fill_null(0) > 0).alias("dropped_attributes"),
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


def _config_attributes(extraction: Extraction, present: frozenset[str]) -> list[pl.Expr]:
    pairs = [
        *(f"{key}=" + pl.col(f"@{key}").str.head(MAX_TEXT) for key in extraction.matched if f"@{key}" in present),
        *(f"{key}#" + _hashed(pl.col(f"@{key}")).cast(pl.String) for key in extraction.hashed if f"@{key}" in present),
    ]
    return [pl.concat_list(pairs).list.drop_nulls().alias("attributes")] if pairs else []


def _hashed(text: pl.Expr) -> pl.Expr:
    def hash_distinct(column: pl.Series) -> pl.Series:
        distinct = column.drop_nulls().unique()
        hashes = pl.Series([hash_key(value) for value in distinct.to_list()], dtype=pl.UInt64)
        return column.replace_strict(distinct, hashes, default=None, return_dtype=pl.UInt64)

    return text.map_batches(hash_distinct, return_dtype=pl.UInt64)
