"""Turns a batch's attributes into columns named "@key", and reads the names of emitters.toml from those."""

import re
from collections.abc import Callable

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from callshape_pipeline.ingest.extraction import HASHED_FIELDS, Extraction, parse_name
from callshape_pipeline.ingest.formats.columns import Attributes, Indices, SpanColumns

# What a span may take from its resource. A model or a count there would turn each of its spans into a call.
_RESOURCE_FIELDS = (
    *("service", "service_version", "process", "environment", "agent", "pattern", *HASHED_FIELDS),
    *("sample_rate", "sample_probability", "experiment"),
)
_NOTHING = pa.array(["", "null", "None", "undefined"])
_ALWAYS = pl.lit(True)
IS_CALL = pl.col("role").is_in(["chat", "embedding"])


def attribute_places(decoded: SpanColumns, extraction: Extraction) -> tuple[pl.Series, dict[str, Indices]]:
    """The batch's texts; and under "@key", for each attribute that the batch has, each span's place among them."""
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
    return pl.Series(texts), {f"@{extraction.keys[key]}": column for key, column in columns.items()}


def _pivot(parts: list[Attributes], owners: int) -> dict[int, Indices]:
    """By key, where each owner's text is; 0 is none. Of a key that is repeated, the last value stands."""
    owner, key, value = (np.concatenate([part[field] for part in parts]) for field in range(3))
    is_present = np.bincount(key) > 0
    slots = np.zeros((is_present.sum(), owners), np.uint32)
    slots[(is_present.cumsum() - 1)[key], owner] = value
    return dict(zip(np.flatnonzero(is_present).tolist(), slots, strict=True))


def value_of(name: str, is_wanted: pl.Expr = _ALWAYS) -> pl.Expr:
    """The text that one of the names in emitters.toml stands for: an attribute, or a value inside one."""
    scope, attribute, inside = parse_name(name)
    text = pl.col(f"@{attribute}")
    if scope:
        text = pl.when(pl.col("scope").str.starts_with(scope)).then(text)
    if inside.startswith("#*"):
        number = pl.when(IS_CALL).then(text).str.count_matches(inside[2:], literal=True)
        return pl.when(number > 0).then(number).cast(pl.String)
    if inside.startswith("#^"):
        return pl.when(text.str.starts_with(inside[2:])).then(text.str.strip_prefix(inside[2:]))
    if inside.startswith("#"):
        *holder, key = map(re.escape, inside[1:].split("."))
        within = "".join(rf"""["']{name}\\?["']\s*:\s*\{{[^{{}}]*?""" for name in holder)
        text = text.str.extract(rf"""{within}["']{key}\\?["']\s*:\s*(?:\\?["'])?([^\s,{{}}\[\]"'\\]{{1,32}})""")
    elif inside:
        text = pl.when(IS_CALL & is_wanted).then(text)
        for key in re.findall(r"[A-Za-z_]\w*", inside):  # parsing is much slower than looking for the keys
            text = pl.when(text.str.contains(f'"{key}"', literal=True)).then(pl.col(f"@{attribute}"))
        text = text.str.json_path_match(inside)
    return pl.when(~text.is_in(_NOTHING.to_pylist())).then(text) if inside else text


def first_of(names: list[str]) -> pl.Expr:
    """The first of these names' values. A payload is parsed only where the plain attributes before it give nothing."""
    plain: list[pl.Expr] = []
    found = []
    for name in names:
        found.append(value_of(name, pl.coalesce(plain).is_null() if plain else _ALWAYS))
        plain += [] if parse_name(name).inside else found[-1:]
    return pl.coalesce(found)


def present_names(names: list[str], columns: frozenset[str]) -> list[str]:
    return [name for name in names if f"@{parse_name(name).attribute}" in columns]


def for_distinct(text: pl.Expr, convert: Callable[[str], object], kind: type[pl.DataType]) -> pl.Expr:
    """Applies a Python function once to each distinct text of a batch."""

    def converted(column: pl.Series) -> pl.Series:
        encoded = column.to_arrow().dictionary_encode()
        results = pl.Series(list(map(convert, pl.Series(encoded.dictionary).to_list())), dtype=kind)
        return results.gather(pl.Series(encoded.indices))

    return text.map_batches(converted, return_dtype=kind)
