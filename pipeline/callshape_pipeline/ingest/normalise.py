"""Maps emitters' attributes to our columns. Only the columns of SPAN_SCHEMA come out, so no payload does.

While it works, the column "@key" holds the attribute `key` as text, and "=field" a field parsed as a number.
"""

import re
from functools import lru_cache

import polars as pl

from callshape_pipeline.ingest.attribute_columns import (
    IS_CALL,
    attribute_places,
    first_of,
    for_distinct,
    present_names,
    value_of,
)
from callshape_pipeline.ingest.charges import charge_columns
from callshape_pipeline.ingest.counts import LIMITS, checked_number, count_columns, unread_counts
from callshape_pipeline.ingest.extraction import HASHED_FIELDS, Extraction, hash_key, parse_name
from callshape_pipeline.ingest.formats.columns import SpanColumns
from callshape_pipeline.ingest.per_distinct import Plan, Steps, plan_for, run_plan
from callshape_schemas.emitters import (
    FINISHES,
    NAMED_ROLES,
    RECORDED_USAGE,
    RESPONSE_USAGE,
    RESPONSE_USAGE_WITH_TOTAL,
    USAGE_DOCUMENTS,
    WORDS,
)
from callshape_schemas.spans import MAX_LINKS, MAX_TEXT

_TEXTS = (
    *("service", "service_version", "environment", "provider", "response_id", "previous_response_id"),
    *("agent", "tool", "route", "pattern", "outcome"),
)
_SPAN_NAMES = {"name", "scope", "scope_version", "trace_state", "kind", "flags", "status", "dropped"}
_VARYING = (*LIMITS, *HASHED_FIELDS, "process", "response_id", "previous_response_id", "links")  # from span to span
_NOT_READ_HERE = ("scope", "scope_version", "role", "free_usage")  # other fields depend on the first three
_HOST = re.compile(
    r"(?:\w+://)?(?:[^/@]*@)?((?:[\w-]+\.)+[a-z][a-z-]+)(?:[:/?#]|$)"
)  # a name; no address, user, port or path
_WINDOW_SUFFIX = r"\[[0-9a-z]+\]$"  # as in claude-opus-5[1m]
_YEAR_2200_NS = 7_258_118_400 * 10**9
_MAX_WEIGHT = 1e9
_REMOTE_PARENT = 0x300
_STATUS_OK, _STATUS_ERROR = 1, 2


def normalise(decoded: SpanColumns, extraction: Extraction) -> pl.DataFrame:
    """The spans in our columns, less those that none of them has. Adds `record`, `bad_ids` and `bad_field`."""
    texts, places = attribute_places(decoded, extraction)
    return run_plan(_plan(extraction, frozenset(places)), pl.DataFrame(decoded.spans), texts, places)


@lru_cache(maxsize=64)
def _plan(extraction: Extraction, present: frozenset[str]) -> Plan:
    """The plan for a batch that has these attributes. Batches repeat, and building expressions is slow."""
    varying = [name for field in _VARYING for name in extraction.fields.get(field, [])]
    varying += [*RECORDED_USAGE, *USAGE_DOCUMENTS, *extraction.matched, *extraction.hashed]
    names = present - {f"@{parse_name(name).attribute}" for name in varying}
    return plan_for(_steps(extraction, present), names | _SPAN_NAMES)


def _steps(extraction: Extraction, present: frozenset[str]) -> Steps:
    recorded = present_names(RECORDED_USAGE, present)
    present |= {f"@{RESPONSE_USAGE}", f"@{RESPONSE_USAGE_WITH_TOTAL}"} if recorded else set()
    names = {field: present_names(names, present) for field, names in extraction.fields.items()}
    found = {field: first_of(own) for field, own in names.items() if own and field not in _NOT_READ_HERE}
    numbers = [field for field in LIMITS if field in found]
    scope = [pl.coalesce(*map(value_of, names[field]), field).alias(field) for field in ("scope", "scope_version")]
    kept = [
        *_span_columns(set(found)),
        *(pl.col(field).str.head(MAX_TEXT) for field in _TEXTS if field in found),
        *(_hashed(pl.col(field)) for field in (*HASHED_FIELDS, "process") if field in found),
        *([_model_name(pl.col("response_model"))] if "response_model" in found else []),
        *(
            [for_distinct(pl.when(pl.col("role").is_null() | IS_CALL).then("host"), _host_name, pl.String)]
            if "host" in found
            else []
        ),
        *count_columns(set(found)),
        *charge_columns(set(found), present, extraction),
        *unread_counts(names, present),
        *_config_attributes(extraction, present),
    ]
    return [
        scope,
        [_role_from_attributes(names["role"], extraction.roles)],
        [_role(found)],
        *(_recorded_usage(recorded) if recorded else []),
        [text.alias(field) for field, text in found.items()],
        [pl.col(field).cast(pl.Float64, strict=False).alias(f"={field}") for field in numbers],
        [checked_number(field).alias(f"={field}") for field in numbers],
        kept,
    ]


def _recorded_usage(names: list[str]) -> list[list[pl.Expr]]:
    """Two steps that take the usage out of a call's recorded response, so that the payload is parsed once."""
    usage = pl.col(f"@{RESPONSE_USAGE}")
    with_total = pl.when(usage.str.contains('"total_token', literal=True)).then(usage)
    return [[first_of(names).alias(f"@{RESPONSE_USAGE}")], [with_total.alias(f"@{RESPONSE_USAGE_WITH_TOTAL}")]]


def _role_from_attributes(names: list[str], roles: dict[str, str]) -> pl.Expr:
    words = (value_of(name).str.to_lowercase() for name in names)
    said = (word.replace_strict(roles, default=None, return_dtype=pl.String) for word in words)
    return pl.coalesce(*said, pl.lit(None, pl.String)).alias("role")


def _role(found: dict[str, pl.Expr]) -> pl.Expr:
    """The role that the attributes give; else the one that the span's name shows. Some that say "chat" are no call."""
    role, nothing = pl.col("role"), pl.lit(None, pl.String)
    unsaid, call = (pl.when(where).then("name") for where in (role.is_null(), role == "chat"))
    is_cached = found.get("answered_from_cache", nothing).str.contains(r"(?i)^(true|[1-9]\d*)$")
    return pl.coalesce(
        pl.when(is_cached).then(pl.lit("cached")),
        pl.when(call.str.contains(WORDS["not_calls"])).then(pl.lit("other")),
        role,
        pl.when(found.get("database", nothing).is_not_null()).then(pl.lit("other")),
        *(pl.when(unsaid.str.contains(regex)).then(pl.lit(its)) for its, regex in NAMED_ROLES.items()),
    ).alias("role")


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
    unnamed_call = pl.when(field("request_model").is_null() & IS_CALL).then("name")
    named_model = [unnamed_call.str.extract(NAMED_ROLES[role]) for role in ("chat", "embedding")]
    errors = [field("error_type"), field("exception")]
    raised = {kind: [error.str.contains(WORDS[kind]) for error in errors] for kind in ("pauses", "cancellations")}
    finish = (
        field("finish")
        .str.to_lowercase()
        .str.extract(r"([a-z_-]+)")
        .replace_strict(FINISHES, default=None, return_dtype=pl.String)
    )
    is_error = (status == _STATUS_ERROR) | (field("error_type").is_not_null() & (status != _STATUS_OK))
    return [
        *map(pl.col, ("record", "role")),
        pl.col("trace_id").bin.encode("hex"),
        (~has_sound_ids).fill_null(True).alias("bad_ids"),
        id_number("span_id"),
        pl.when(parent > 0).then(parent),
        pl.col("name").fill_null("").str.replace(r"\?[^\s=]*=.*", "").str.head(MAX_TEXT),  # a query string is payload
        *(pl.col(name).fill_null("").str.head(MAX_TEXT) for name in ("scope", "scope_version")),
        pl.col("kind").fill_null(0).cast(pl.UInt8, strict=False).alias("span_kind"),
        start.cast(pl.Int64),
        pl.when(end.is_between(start, _YEAR_2200_NS)).then(end).otherwise(start).cast(pl.Int64),
        (pl.col("flags") & _REMOTE_PARENT == _REMOTE_PARENT).fill_null(False).alias("has_remote_parent"),
        (is_error | finish.eq_missing("error")).alias("errored"),
        pl.any_horizontal(raised["pauses"]).fill_null(False).alias("paused"),
        pl.any_horizontal(raised["cancellations"]).fill_null(False).alias("cancelled"),
        (pl.col("dropped").fill_null(0) > 0).alias("dropped_attributes"),
        _weight(field("sample_rate"), field("sample_probability")),
        *([finish.alias("finish")] if "finish" in found else []),
        *([(pl.col("compacted").str.to_lowercase() == "true").alias("compacted")] if "compacted" in found else []),
        *([pl.col("experiment").is_not_null().alias("is_test")] if "experiment" in found else []),
        *([pl.col("links").str.extract(f"^((?:[0-9a-f]{{48}}){{1,{MAX_LINKS}}})$")] if "links" in found else []),
        _model_name(pl.coalesce(field("request_model"), *named_model)).alias("request_model"),
    ]


def _weight(rate: pl.Expr, probability: pl.Expr) -> pl.Expr:
    """How many traces a span's stands for. Of several samplers' rates, the greatest covers the others."""
    state = pl.col("trace_state").str.extract(r"(?:^|,)\s*ot=([^,\s]*)")
    rejected = state.str.extract(r"(?:^|;)th:([0-9a-f]{1,14})(?:;|$)").str.pad_end(14, "0").str.to_integer(base=16)
    halvings = state.str.extract(r"(?:^|;)p:([1-5]?\d)(?:;|$)").cast(pl.Float64)  # the older form
    one_in, chance = (text.cast(pl.Float64, strict=False) for text in (rate, probability))
    return pl.max_horizontal(
        pl.coalesce(2.0**56 / (2**56 - rejected), 2**halvings),
        pl.when(one_in.is_between(1, _MAX_WEIGHT)).then(one_in),
        *(pl.when(own.is_between(1 / _MAX_WEIGHT, 1, "left")).then(1 / own) for own in (one_in, chance)),
    ).alias("weight")


def _model_name(text: pl.Expr) -> pl.Expr:
    return text.str.replace(_WINDOW_SUFFIX, "").str.head(MAX_TEXT)


def _config_attributes(extraction: Extraction, present: frozenset[str]) -> list[pl.Expr]:
    pairs = [
        *(f"{key}=" + pl.col(f"@{key}").str.head(MAX_TEXT) for key in extraction.matched if f"@{key}" in present),
        *(f"{key}#" + _hashed(pl.col(f"@{key}")).cast(pl.String) for key in extraction.hashed if f"@{key}" in present),
    ]
    return [pl.concat_list(pairs).list.drop_nulls().alias("attributes")] if pairs else []


def _hashed(text: pl.Expr) -> pl.Expr:
    return for_distinct(text, hash_key, pl.UInt64)


def _host_name(address: str) -> str | None:
    return match[1][:MAX_TEXT] if (match := _HOST.match(address[: 2 * MAX_TEXT].lower())) else None
