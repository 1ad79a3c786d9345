"""OTLP as protobuf. The library ptars decodes it to Arrow, without a Python object for each span."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
import ptars
import pyarrow as pa
import pyarrow.compute as pc
from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue
from opentelemetry.proto.resource.v1.resource_pb2 import Resource

from callshape_pipeline.ingest.formats.columns import (
    LIST_KEY,
    SPAN_COLUMNS,
    Attributes,
    Indices,
    SpanColumns,
    as_attribute,
    attributes_of,
    choose_attributes,
    key_indices,
    link_attribute,
    of_events,
)
from callshape_pipeline.ingest.formats.document import Document, Format
from callshape_pipeline.ingest.framing.binary import first_span_has_ids
from callshape_pipeline.ingest.framing.lenient_protobuf import parse_leniently, with_bytes_for

# OTLP's messages, with only the fields that we read. Attributes stay bytes, to decode each distinct one once.
_MESSAGES = {
    "Request": {"resources": (1, "*ResourceSpans")},
    "ResourceSpans": {"resource": (1, "Resource"), "scopes": (2, "*ScopeSpans")},
    "Resource": {"attributes": (1, "*bytes")},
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
        "attributes": (9, "*bytes"),
        "dropped": (10, "uint32"),
        "events": (11, "*Event"),
        "links": (13, "*Link"),
        "status": (15, "Status"),
        "flags": (16, "fixed32"),
    },
    "Event": {"name": (2, "string"), "attributes": (3, "*bytes")},
    "Link": {"trace_id": (1, "bytes"), "span_id": (2, "bytes")},
    "Status": {"message": (2, "string"), "code": (3, "int32")},
    "KeyValue": {"key": (1, "string"), "value": (2, "*bytes")},
    "Value": {"string": (1, "string"), "bool": (2, "bool"), "int": (3, "int64"), "double": (4, "double")},
}
_PAYLOAD_BYTES = 256  # an attribute of more is no count
_KEY_TAG, _ONE_BYTE_LENGTHS = 0x0A, 128
_NOT_PROTOBUF = "the protobuf message is damaged or nested too deeply; export it again"


def decode_protobuf(documents: Sequence[Document], keys: list[str]) -> SpanColumns:
    messages = [document.data for document in documents]
    # ptars may panic on, or misread, bytes that the stock parser refuses, so it never sees them.
    with suppress(DecodeError):  # nearly always all is sound, and each distinct attribute is then checked only once
        outline = with_bytes_for(ExportTraceServiceRequest.DESCRIPTOR.full_name, "Span.attributes")
        if all(first_span_has_ids(outline.FromString(message)) for message in messages):
            return _columns(messages, keys, {})
    requests = [_validated(message) for message in messages]
    refused = {
        index: _NOT_PROTOBUF
        for index, (message, request) in enumerate(zip(messages, requests, strict=True))
        if request is None and not _is_other_signal(message)
    }
    return _columns([request or b"" for request in requests], keys, refused)


def _validated(message: bytes) -> bytes | None:
    """The message, with any bad UTF-8 replaced, if the stock parser accepts it as traces."""
    try:
        request, repaired = parse_leniently(ExportTraceServiceRequest, message)
    except DecodeError:
        return None
    if first_span_has_ids(request) is False and _is_other_signal(message):
        return None
    return repaired


def _is_other_signal(message: bytes) -> bool:
    """Whether this is metrics or logs. Their outer layers equal those of traces, so all its fields must be known."""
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


def _columns(requests: list[bytes], keys: list[str], refused: dict[int, str]) -> SpanColumns:
    resources, record_of = _members(
        _handler("Request").array_to_record_batch(pa.array(requests, pa.binary()))["resources"]
    )
    scopes, resource_of = _members(resources.field("scopes"))
    spans, scope_of = _members(scopes.field("spans"))
    events, span_of = _members(spans.field("events"))
    scope, resource = scopes.field("scope").take(scope_of), resource_of[scope_of]
    inherited = {
        "record": record_of[resource],
        "resource": resource,
        "scope": scope.field("name"),
        "scope_version": scope.field("version"),
        "status": spans.field("status").field("code"),
    }
    columns = [inherited[name] if name in inherited else spans.field(name) for name in SPAN_COLUMNS.names]
    table, wanted = pa.table(columns, SPAN_COLUMNS.names).cast(SPAN_COLUMNS), pa.array(keys)
    from_events, evaluations = of_events(partial(_attributes, events), events.field("name"), span_of, keys, table)
    links, linking = _members(spans.field("links"))
    linked = ([(own or b"").hex() for own in links.field(name).to_pylist()] for name in ("trace_id", "span_id"))
    attributes = [
        _attributes(spans, wanted),
        *from_events,
        as_attribute("status.message", spans.field("status").field("message"), keys),
        link_attribute(zip(linking.tolist(), *linked, strict=True), keys),
    ]
    return SpanColumns(table, attributes, _attributes(resources.field("resource"), wanted), refused, evaluations)


def _members(lists: pa.Array) -> tuple[pa.Array, Indices]:
    return lists.flatten(), lists.value_parent_indices().to_numpy()


def _attributes(holders: pa.Array, wanted: pa.Array) -> Attributes:
    raws, owner = _without_payloads(*_members(holders.field("attributes")), wanted)
    encoded = raws.dictionary_encode()
    as_resource = pa.record_batch(
        {"attributes": pa.ListArray.from_arrays([0, len(encoded.dictionary)], encoded.dictionary)}
    )
    Resource.FromString(_handler("Resource").record_batch_to_array(as_resource)[0].as_py())  # raises DecodeError
    pairs = _handler("KeyValue").array_to_record_batch(encoded.dictionary)

    def read_texts(mask: NDArray[np.bool_]) -> pa.Array:
        parts = pairs["value"].filter(mask).view(pa.list_(pa.binary()))
        values = pc.binary_join(parts, b"")  # protobuf merges a message that is given twice
        if (is_list := pc.equal(pairs["key"].filter(mask), LIST_KEY).fill_null(False)).true_count:
            firsts = map(_first_member, values.filter(is_list).to_pylist())
            values = pc.replace_with_mask(values, is_list, pa.array(firsts, pa.binary()))
        return _texts(values)

    return attributes_of(owner, encoded.indices.to_numpy(), *choose_attributes(pairs["key"], wanted, read_texts))


def _without_payloads(raws: pa.Array, owner: Indices, wanted: pa.Array) -> tuple[pa.Array, Indices]:
    """Drops long attributes whose key is not wanted. Prompts are most of a file's bytes, and each step copies them."""
    if not (is_payload := pc.binary_length(raws).to_numpy() > _PAYLOAD_BYTES).any():
        return raws, owner
    _, offsets, data = raws.buffers()
    starts = np.frombuffer(offsets, np.int32, len(raws), 4 * raws.offset)[is_payload]
    # A pair begins with its key's tag, the key's length in one byte, and the key. Any other is left to the decoder.
    tag, length = np.frombuffer(data, np.uint8)[[starts, starts + 1]]
    # Cut at both ends of each key, the same bytes are an array in which every second value is a key.
    cuts = np.column_stack([starts + 2, starts + 2 + length]).ravel()
    pieces = pa.Array.from_buffers(pa.binary(), len(cuts) - 1, [None, pa.py_buffer(cuts), data])
    is_unwanted = key_indices(pieces[::2], wanted.cast(pa.binary())) < 0
    is_payload[is_payload] = is_unwanted & (tag == _KEY_TAG) & (length < _ONE_BYTE_LENGTHS)
    return raws.filter(~is_payload), owner[~is_payload]


def _first_member(value: bytes | None) -> bytes | None:
    members = AnyValue.FromString(value or b"").array_value.values
    return members[0].SerializeToString() if members else value


def _texts(values: pa.Array) -> pa.Array:
    kinds = _handler("Value").array_to_record_batch(values).columns
    texts = pc.coalesce(*(kind.cast(pa.string()) for kind in kinds))
    if sum(len(kind) - kind.null_count for kind in kinds) == len(texts) - texts.null_count:
        return texts
    # Some value has several kinds at once, and only the stock parser knows that the last one stands.
    return _texts(pa.array([AnyValue.FromString(value).SerializeToString() for value in values.to_pylist()]))


@cache
def _handler(message: str) -> Any:
    """A ptars decoder for one of _MESSAGES."""
    file = descriptor_pb2.FileDescriptorProto(name="trimmed.proto", package="trimmed", syntax="proto2")
    for name, fields in _MESSAGES.items():
        described = file.message_type.add(name=name)
        for field_name, (number, kind) in fields.items():
            field = described.field.add(name=field_name, number=number)
            field.label = field.LABEL_REPEATED if kind.startswith("*") else field.LABEL_OPTIONAL
            if kind.islower():
                field.type = getattr(field, f"TYPE_{kind.lstrip('*').upper()}")
            else:
                field.type, field.type_name = field.TYPE_MESSAGE, f".trimmed.{kind.lstrip('*')}"
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    descriptor = pool.FindMessageTypeByName(f"trimmed.{message}")
    return ptars.HandlerPool([descriptor.file]).get_for_message(descriptor)


FORMAT = Format(name="OTLP", encoding="protobuf", detect=lambda _: True, decode=decode_protobuf)
