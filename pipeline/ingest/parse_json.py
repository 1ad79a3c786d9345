"""JSON documents to OTLP messages: fast where they are plain, and leniently where they are not."""

import json
import re
from typing import Any

import msgspec

from callshape.pipeline.ingest.cursor import Cursor
from callshape.pipeline.ingest.dialects import as_otlp
from callshape.pipeline.ingest.records import Damage, UnreadableError
from callshape.pipeline.ingest.split_json import TOO_DEEP, json_records

Scalar = str | bool | int | float | None  # exporters mix these up, and one odd value must not cost a request

_LONE_SURROGATE = re.compile(r"[\ud800-\udfff]")


class Message(msgspec.Struct, rename="camel", gc=False):
    pass


class Named(Message):
    """A resource, a scope or an event."""

    name: str | None = None
    version: str | None = None
    attributes: list[msgspec.Raw] | None = None


class Status(Message):
    code: Scalar = None
    message: str | None = None


class Span(Message):
    trace_id: Scalar = None
    span_id: Scalar = None
    parent_span_id: Scalar = None
    trace_state: str | None = None
    name: str | None = None
    kind: Scalar = None
    flags: Scalar = None
    start_time_unix_nano: Scalar = None
    end_time_unix_nano: Scalar = None
    dropped_attributes_count: Scalar = None
    attributes: list[msgspec.Raw] | None = None
    events: list[Named] | None = None
    status: Status | None = None


class ScopeSpans(Message):
    scope: Named | None = None
    instrumentation_library: Named | None = None  # the name before OTLP 0.15, which Tempo still writes
    spans: list[Span] | None = None


class ResourceSpans(Message):
    resource: Named | None = None
    scope_spans: list[ScopeSpans] | None = None
    instrumentation_library_spans: list[ScopeSpans] | None = None


class Request(Message):
    resource_spans: list[ResourceSpans]


class _Value(Message):
    string_value: Scalar = None
    int_value: Scalar = None
    double_value: Scalar = None
    bool_value: Scalar = None


class _Pair(Message):
    key: str = ""
    value: _Value | None = None


_REQUEST = msgspec.json.Decoder(Request)
_PAIRS = msgspec.json.Decoder(list[_Pair])


def resource_spans(data: bytes) -> tuple[list[ResourceSpans], str | None]:
    """What can be read of a record, and why the rest cannot. Attributes stay raw, for `keys_and_texts`."""
    try:
        return _REQUEST.decode(data).resource_spans, None
    except (msgspec.MsgspecError, ValueError, RecursionError):
        pass
    groups, cause = [], None
    # A line may hold several documents, or a whole one after one that was cut.
    for item in json_records(Cursor(iter([data.strip()]))):
        try:
            if isinstance(item, Damage):
                raise UnreadableError(item.cause)
            groups += _lenient_request(item.data).resource_spans
        except UnreadableError as error:
            cause = cause or str(error)
    return groups, cause


def keys_and_texts(raw_pairs: list[bytes]) -> tuple[list[str], list[str | None]]:
    try:
        pairs = _PAIRS.decode(b"[%s]" % b",".join(raw_pairs))
    except (msgspec.MsgspecError, ValueError, RecursionError):
        pairs = list(map(_lenient_pair, raw_pairs))
    return [pair.key for pair in pairs], [_text(pair.value) if pair.value else None for pair in pairs]


def _text(value: _Value) -> str | None:
    for scalar in (value.string_value, value.int_value, value.double_value, value.bool_value):
        if scalar is not None:
            return str(scalar).lower() if type(scalar) is bool else str(scalar)
    return None


def _lenient_request(document: bytes) -> Request:
    try:
        return _REQUEST.decode(msgspec.json.encode({"resourceSpans": as_otlp(_loaded(document))}))
    except RecursionError:
        raise UnreadableError(TOO_DEEP) from None
    except (msgspec.MsgspecError, ValueError, TypeError, KeyError, AttributeError, OverflowError):
        raise UnreadableError("a field is missing or has the wrong type; export this record again") from None


def _lenient_pair(raw: bytes) -> _Pair:
    try:
        pair = _loaded(raw)
        value = pair["value"] if isinstance(pair["value"], dict) else {"stringValue": pair["value"]}
        return msgspec.convert(pair | {"value": value}, _Pair)
    except (msgspec.MsgspecError, ValueError, TypeError, KeyError, RecursionError):
        return _Pair()


def _loaded(data: bytes) -> Any:
    """Takes what only the standard parser does: NaN, lone surrogates, and bytes that are not UTF-8."""
    return json.loads(data.decode(errors="replace"), object_hook=_without_surrogates, parse_constant=str)


def _without_surrogates(values: dict[str, Any]) -> dict[str, Any]:
    for key, value in values.items():
        if type(value) is str and not value.isascii():
            values[key] = _LONE_SURROGATE.sub("\ufffd", value)
    return values
