"""OTLP protobuf to columns, without a Python object per span. The only module that knows ptars."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import polars as pl
import ptars
import pyarrow as pa
import pyarrow.compute as pc
from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from callshape.pipeline.ingest.decoded import ATTRIBUTE_COLUMNS, EVENT, SPAN_COLUMNS, STATUS_MESSAGE, Decoded

# OTLP's messages on the wire, less all that we never read. Values stay bytes until their key is wanted.
_MESSAGES = {
    "Request": {"resources": (1, "*ResourceSpans")},
    "ResourceSpans": {"resource": (1, "Resource"), "scopes": (2, "*ScopeSpans")},
    "Resource": {"attributes": (1, "*KeyValue")},
    "ScopeSpans": {"scope": (1, "Scope"), "spans": (2, "*Span")},
    "Scope": {"name": (1, "string"), "version": (2, "string")},
    "Span": {
        "trace_id": (1, "bytes"),
        "span_id": (2, "bytes"),
        "trace_state": (3, "string"),
        "parent_id": (4, "bytes"),
        "name": (5, "string"),
        "kind": (6, "int32"),
        "start_ns": (7, "fixed64"),
        "end_ns": (8, "fixed64"),
        "attributes": (9, "*KeyValue"),
        "dropped": (10, "uint32"),
        "events": (11, "*Event"),
        "status": (15, "Status"),
        "flags": (16, "fixed32"),
    },
    "Event": {"name": (2, "string"), "attributes": (3, "*KeyValue")},
    "Status": {"message": (2, "string"), "code": (3, "int32")},
    "KeyValue": {"key": (1, "string"), "value": (2, "bytes")},
    "Value": {"string": (1, "string"), "bool": (2, "bool"), "int": (3, "int64"), "double": (4, "double")},
}
_NOT_PROTOBUF = "the protobuf message is damaged or nested too deeply; export it again"


def decode_protobuf(messages: Sequence[bytes], keys: list[str]) -> Decoded:
    # ptars may panic on, or misread, bytes that the stock parser refuses or passes over.
    requests = [_parsed(message) for message in messages]
    refused = {
        index: _NOT_PROTOBUF
        for index, (message, request) in enumerate(zip(messages, requests, strict=True))
        if request is None and not _is_other_signal(message)
    }
    return _columns([request or b"" for request in requests], keys, refused)


def holds_spans(message: bytes) -> bool:
    try:
        return _first_id_is_sound(ExportTraceServiceRequest.FromString(message)) is True
    except DecodeError:
        return False


def _parsed(message: bytes) -> bytes | None:
    try:
        request = ExportTraceServiceRequest.FromString(message)
    except DecodeError:
        return None
    if _first_id_is_sound(request) is False and _is_other_signal(message):
        return None
    request.DiscardUnknownFields()
    return request.SerializeToString()


def _first_id_is_sound(request: ExportTraceServiceRequest) -> bool | None:
    spans = (
        span for resource in request.resource_spans for scope in resource.scope_spans for span in scope.spans
    )
    return next((len(span.trace_id) == 16 and len(span.span_id) == 8 for span in spans), None)


def _is_other_signal(message: bytes) -> bool:
    """Metrics and logs share their outer layers with traces, so only a parse with nothing left over tells."""
    for kind in (ExportMetricsServiceRequest, ExportLogsServiceRequest):
        try:
            request = kind.FromString(message)
        except DecodeError:
            continue
        size = request.ByteSize()
        request.DiscardUnknownFields()
        if request.ByteSize() == size:
            return True
    return False


def _columns(requests: list[bytes], keys: list[str], refused: dict[int, str]) -> Decoded:
    resources, record_of = _members(_handler("Request").list_to_record_batch(requests)["resources"])
    scopes, resource_of = _members(resources.field("scopes"))
    spans, scope_of = _members(scopes.field("spans"))
    events, span_of = _members(spans.field("events"))
    scope, resource = scopes.field("scope").take(scope_of), resource_of.take(scope_of)
    columns = {
        "record": record_of.take(resource),
        "resource": resource,
        "scope": scope.field("name"),
        "scope_version": scope.field("version"),
        "status": spans.field("status").field("code"),
    }
    frame = pl.DataFrame(
        {name: columns[name] if name in columns else spans.field(name) for name in SPAN_COLUMNS}
    )
    frame = frame.with_columns(pl.col(pl.Binary).bin.encode("hex")).cast(SPAN_COLUMNS)

    wanted = pa.array(keys)
    event_keys = pa.array(
        [key.removeprefix(EVENT) if key.startswith(EVENT) else None for key in keys], pa.string()
    )
    messages = pl.DataFrame({"text": spans.field("status").field("message")}).with_row_index("owner")
    attributes = [
        _attributes(spans.field("attributes"), wanted),
        _attributes(events.field("attributes"), event_keys, span_of),
        _rows(span_of, pc.index_in(events.field("name"), event_keys, skip_nulls=True), events.field("name")),
        messages.filter(pl.col("text") != "").select(
            "owner", pl.lit(keys.index(STATUS_MESSAGE), pl.Int32).alias("key"), "text"
        ),
    ]
    return Decoded(
        frame.with_columns(pl.col(pl.String).fill_null("")).fill_null(0),
        pl.concat(attributes),
        _attributes(resources.field("resource").field("attributes"), wanted),
        refused,
    )


def _members(lists: pa.Array) -> tuple[pa.Array, pa.Array]:
    return lists.flatten(), pc.list_parent_indices(lists)


def _attributes(lists: pa.Array, wanted: pa.Array, owners: pa.Array | None = None) -> pl.DataFrame:
    pairs, owner = _members(lists)
    key = pc.index_in(pairs.field("key"), wanted, skip_nulls=True)
    kept = pc.indices_nonzero(key.is_valid())
    values = pairs.field("value").take(kept).fill_null(b"").dictionary_encode()
    typed = pl.DataFrame(_handler("Value").array_to_record_batch(values.dictionary))
    text = typed.select(pl.coalesce(pl.all().cast(pl.String))).to_series().gather(pl.Series(values.indices))
    owner = owner.take(kept)
    return _rows(owner if owners is None else owners.take(owner), key.take(kept), text)


def _rows(owner: pa.Array, key: pa.Array, text: pa.Array | pl.Series) -> pl.DataFrame:
    return pl.DataFrame({"owner": owner, "key": key, "text": text}).cast(ATTRIBUTE_COLUMNS).drop_nulls()


@cache
def _handler(message: str) -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="trimmed.proto", package="trimmed", syntax="proto2")
    for name, fields in _MESSAGES.items():
        described = file.message_type.add(name=name)
        for field_name, (number, kind) in fields.items():
            field = described.field.add(name=field_name, number=number)
            field.label = field.LABEL_REPEATED if kind.startswith("*") else field.LABEL_OPTIONAL
            if kind.islower():
                field.type = getattr(field, f"TYPE_{kind.upper()}")
            else:
                field.type, field.type_name = field.TYPE_MESSAGE, f".trimmed.{kind.lstrip('*')}"
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    descriptor = pool.FindMessageTypeByName(f"trimmed.{message}")
    return ptars.HandlerPool([descriptor.file]).get_for_message(descriptor)
