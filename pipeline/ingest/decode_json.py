"""OTLP/JSON to columns. Other JSON dialects are rewritten as OTLP first."""

import json
import re
from collections.abc import Sequence
from typing import Any

import msgspec
import polars as pl

from callshape.pipeline.ingest.cursor import Cursor
from callshape.pipeline.ingest.decoded import ATTRIBUTE_COLUMNS, EVENT, SPAN_COLUMNS, STATUS_MESSAGE, Decoded
from callshape.pipeline.ingest.dialects import as_otlp
from callshape.pipeline.ingest.ids import hex_id
from callshape.pipeline.ingest.records import Damage, UnreadableError
from callshape.pipeline.ingest.split_json import TOO_DEEP, json_records

_Scalar = str | bool | int | float | None  # exporters mix these up, and one odd value must not cost a request

_ENUMS = {
    "INTERNAL": 1,
    "SERVER": 2,
    "CLIENT": 3,
    "PRODUCER": 4,
    "CONSUMER": 5,
    "OK": 1,
    "ERROR": 2,
}
_LONE_SURROGATE = re.compile(r"[\ud800-\udfff]")


class _Message(msgspec.Struct, rename="camel", gc=False):
    pass


class _Value(_Message):
    string_value: _Scalar = None
    int_value: _Scalar = None
    double_value: _Scalar = None
    bool_value: _Scalar = None


class _KeyValue(_Message):
    key: str = ""
    value: _Value | None = None


class _Named(_Message):
    """A resource, a scope or an event."""

    name: str | None = None
    version: str | None = None
    attributes: list[_KeyValue] | None = None


class _Status(_Message):
    code: _Scalar = None
    message: str | None = None


class _Span(_Message):
    trace_id: _Scalar = None
    span_id: _Scalar = None
    parent_span_id: _Scalar = None
    trace_state: str | None = None
    name: str | None = None
    kind: _Scalar = None
    flags: _Scalar = None
    start_time_unix_nano: _Scalar = None
    end_time_unix_nano: _Scalar = None
    dropped_attributes_count: _Scalar = None
    attributes: list[_KeyValue] | None = None
    events: list[_Named] | None = None
    status: _Status | None = None


class _ScopeSpans(_Message):
    scope: _Named | None = None
    instrumentation_library: _Named | None = None  # the name before OTLP 0.15, which Tempo still writes
    spans: list[_Span] | None = None


class _ResourceSpans(_Message):
    resource: _Named | None = None
    scope_spans: list[_ScopeSpans] | None = None
    instrumentation_library_spans: list[_ScopeSpans] | None = None


class _Request(_Message):
    resource_spans: list[_ResourceSpans]


_DECODER = msgspec.json.Decoder(_Request)


class _Attributes:
    """Collects the rows of ATTRIBUTE_COLUMNS."""

    def __init__(self) -> None:
        self.owners: list[int] = []
        self.keys: list[int] = []
        self.texts: list[str] = []

    def add(self, owner: int, key: int, text: str) -> None:
        self.owners.append(owner)
        self.keys.append(key)
        self.texts.append(text)

    def add_wanted(self, owner: int, pairs: list[_KeyValue] | None, wanted: dict[str, int]) -> None:
        for pair in pairs or ():
            if pair.key in wanted and (value := pair.value) is not None:
                text = value.string_value
                if type(text) is str or (text := _text(value)) is not None:
                    self.owners.append(owner)
                    self.keys.append(wanted[pair.key])
                    self.texts.append(text)

    def frame(self) -> pl.DataFrame:
        return pl.DataFrame({"owner": self.owners, "key": self.keys, "text": self.texts}, ATTRIBUTE_COLUMNS)


def decode_json(documents: Sequence[bytes], keys: list[str]) -> Decoded:
    wanted = {key: index for index, key in enumerate(keys)}
    in_events = {key.removeprefix(EVENT): index for key, index in wanted.items() if key.startswith(EVENT)}
    rows: list[tuple[object, ...]] = []
    attributes, resource_attributes = _Attributes(), _Attributes()
    refused, resource = {}, 0
    for record, document in enumerate(documents):
        groups, cause = _resource_spans(document)
        if cause:
            refused[record] = cause
        for group in groups:
            resource_attributes.add_wanted(resource, (group.resource or _Named()).attributes, wanted)
            for scoped in group.scope_spans or group.instrumentation_library_spans or ():
                scope = scoped.scope or scoped.instrumentation_library or _Named()
                origin = (record, resource, scope.name or "", scope.version or "")
                for span in scoped.spans or ():
                    owner = len(rows)
                    rows.append(origin + _own_columns(span))
                    attributes.add_wanted(owner, span.attributes, wanted)
                    for event in span.events or ():
                        attributes.add_wanted(owner, event.attributes, in_events)
                        if event.name in in_events:
                            attributes.add(owner, in_events[event.name], event.name)
                    if span.status and span.status.message:
                        attributes.add(owner, wanted[STATUS_MESSAGE], span.status.message)
            resource += 1
    spans = pl.DataFrame(dict(zip(SPAN_COLUMNS, zip(*rows, strict=True), strict=False)), SPAN_COLUMNS)
    return Decoded(spans, attributes.frame(), resource_attributes.frame(), refused)


def _resource_spans(data: bytes) -> tuple[list[_ResourceSpans], str | None]:
    """What can be read of a record, and why the rest cannot."""
    try:
        return _DECODER.decode(data).resource_spans, None
    except (ValueError, RecursionError):
        pass
    groups, cause = [], None
    # A line may hold several documents, or a whole one after one that was cut.
    for item in json_records(Cursor(iter([data.strip()]))):
        try:
            if isinstance(item, Damage):
                raise UnreadableError(item.cause)
            groups += _leniently(item.data).resource_spans
        except UnreadableError as error:
            cause = cause or str(error)
    return groups, cause


def _leniently(document: bytes) -> _Request:
    """Reads other dialects, and JSON that only the standard parser takes: NaN, lone surrogates."""
    try:
        parsed = json.loads(document.decode(errors="replace"), object_hook=_without_surrogates)
        return msgspec.convert({"resourceSpans": as_otlp(parsed)}, _Request)
    except RecursionError:
        raise UnreadableError(TOO_DEEP) from None
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
        raise UnreadableError("a field is missing or has the wrong type; export this record again") from None


def _without_surrogates(values: dict[str, Any]) -> dict[str, Any]:
    for key, value in values.items():
        if type(value) is str and not value.isascii():
            values[key] = _LONE_SURROGATE.sub("\ufffd", value)
    return values


def _own_columns(span: _Span) -> tuple[object, ...]:
    return (
        hex_id(span.trace_id, 32),
        hex_id(span.span_id, 16),
        hex_id(span.parent_span_id, 16),
        span.trace_state or "",
        span.name or "",
        _enum(span.kind),
        _unsigned(span.flags, 0xFFFF_FFFF),
        _unsigned(span.start_time_unix_nano, 0xFFFF_FFFF_FFFF_FFFF),
        _unsigned(span.end_time_unix_nano, 0xFFFF_FFFF_FFFF_FFFF),
        _enum(span.status.code) if span.status else 0,
        _unsigned(span.dropped_attributes_count, 0xFFFF_FFFF),
    )


def _text(value: _Value) -> str | None:
    for scalar in (value.int_value, value.double_value, value.bool_value, value.string_value):
        if scalar is not None:
            return str(scalar).lower() if isinstance(scalar, bool) else str(scalar)
    return None


def _enum(given: _Scalar) -> int:
    if isinstance(given, str) and not given.isdecimal():
        return _ENUMS.get(re.split(r"[_.]", given)[-1].upper(), 0)
    return _unsigned(given, 0x7FFF_FFFF)


def _unsigned(given: _Scalar, most: int) -> int:
    if not given:
        return 0
    try:
        number = int(given)
    except (ValueError, OverflowError):
        try:
            number = int(float(given))
        except (ValueError, OverflowError):
            return 0
    return number if 0 <= number <= most else 0 if number < 0 else most
