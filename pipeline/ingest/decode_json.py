"""OTLP/JSON to columns. It works a column at a time, so that the loops stay in C."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from callshape.pipeline.ingest.decoded import (
    SPAN_COLUMNS,
    Attributes,
    Decoded,
    Indices,
    key_indices,
    of_events,
    status_messages,
)
from callshape.pipeline.ingest.ids import hex_id
from callshape.pipeline.ingest.parse_json import Message, Named, Scalar, Status, keys_and_texts, resource_spans

_ENUMS = {"INTERNAL": 1, "SERVER": 2, "CLIENT": 3, "PRODUCER": 4, "CONSUMER": 5, "OK": 1, "ERROR": 2}
_NO_STATUS = Status()


def decode_json(documents: Sequence[bytes], keys: list[str]) -> Decoded:
    refused: dict[int, str] = {}
    resources, record_of, scope_lists = [], [], []
    for record, document in enumerate(documents):
        groups, cause = resource_spans(document)
        refused |= {record: cause} if cause else {}
        resources += [group.resource or Named() for group in groups]
        scope_lists += [group.scope_spans or group.instrumentation_library_spans for group in groups]
        record_of += [record] * len(groups)
    scoped, resource_of = _members(scope_lists)
    scopes = [each.scope or each.instrumentation_library or Named() for each in scoped]
    spans, scope_of = _members(_column(scoped, "spans"))
    events, span_of = _members(_column(spans, "events"))
    statuses = [status or _NO_STATUS for status in _column(spans, "status")]
    columns = {
        "record": np.array(record_of, np.int64)[resource_of[scope_of]],
        "resource": resource_of[scope_of],
        "scope": _texts(scopes, "name").take(scope_of),
        "scope_version": _texts(scopes, "version").take(scope_of),
        "trace_id": _ids(_column(spans, "trace_id"), 32),
        "span_id": _ids(_column(spans, "span_id"), 16),
        "parent_id": _ids(_column(spans, "parent_span_id"), 16),
        "trace_state": _texts(spans, "trace_state"),
        "name": _texts(spans, "name"),
        "kind": _by_value(_column(spans, "kind"), _enum),
        "flags": _by_value(_column(spans, "flags"), _unsigned),
        "start_ns": _times(_column(spans, "start_time_unix_nano")),
        "end_ns": _times(_column(spans, "end_time_unix_nano")),
        "status": _by_value(_column(statuses, "code"), _enum),
        "dropped": _by_value(_column(spans, "dropped_attributes_count"), _unsigned),
    }
    wanted = pa.array(keys)
    attributes = [
        _attributes(spans, wanted),
        *of_events(partial(_attributes, events), _texts(events, "name"), span_of, keys),
        status_messages(_texts(statuses, "message"), keys),
    ]
    return Decoded(pa.table(columns).cast(SPAN_COLUMNS), attributes, _attributes(resources, wanted), refused)


def _column(messages: Iterable[Message], field: str) -> list[Any]:
    return list(map(attrgetter(field), messages))


def _texts(messages: Iterable[Message], field: str) -> pa.Array:
    return pa.array(_column(messages, field), pa.string())


def _members(lists: list[Any]) -> tuple[list[Any], Indices]:
    lists = [members or () for members in lists]
    sizes = np.fromiter(map(len, lists), np.int64, len(lists))
    return list(chain.from_iterable(lists)), np.arange(len(lists)).repeat(sizes)


def _attributes(holders: Sequence[Message], wanted: pa.Array) -> Attributes:
    raws, owner = _members(_column(holders, "attributes"))
    offsets = np.fromiter(chain([0], map(len, raws)), np.int64, len(raws) + 1).cumsum()
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(raws))]
    pairs = pa.Array.from_buffers(pa.large_binary(), len(raws), buffers).dictionary_encode()
    keys, texts = keys_and_texts(pairs.dictionary.to_pylist())
    value = pairs.indices.to_numpy()
    key = key_indices(pa.array(keys, pa.string()), wanted)
    wanted_texts = [text if is_wanted else None for text, is_wanted in zip(texts, (key >= 0).tolist(), strict=True)]
    kept = np.flatnonzero(key[value] >= 0)
    return Attributes(owner[kept], key[value[kept]], value[kept], pa.array(wanted_texts, pa.string()))


def _ids(given: list[Scalar], digits: int) -> pa.Array:
    texts = [text if type(text) is str and len(text) == digits else hex_id(text, digits) for text in given]
    decoded = pl.Series(texts, dtype=pl.String).str.decode("hex", strict=False)
    return decoded.to_arrow().fill_null(b"?")


def _times(given: list[Any]) -> Indices:
    try:
        return np.fromiter(map(int, given), np.uint64, len(given))
    except (TypeError, ValueError, OverflowError):
        return np.array([_unsigned(time, 2**64 - 1) for time in given], np.uint64)


def _by_value(given: list[Scalar], convert: Callable[[Scalar], int]) -> Indices:
    converted = {value: convert(value) for value in set(given)}
    return np.fromiter(map(converted.get, given), np.int64, len(given))


def _enum(given: Scalar) -> int:
    if isinstance(given, str) and not given.isdecimal():
        return _ENUMS.get(re.split(r"[_.]", given)[-1].upper(), 0)
    return _unsigned(given)


def _unsigned(given: Scalar, most: int = 2**31 - 1) -> int:
    try:
        return min(max(0, int(given if str(given).isdecimal() and given else float(given or 0))), most)
    except (ValueError, OverflowError):
        return 0
