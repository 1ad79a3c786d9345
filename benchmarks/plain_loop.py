"""The baseline: a plain loop that only decodes a file to Arrow. python -m benchmarks.plain_loop FILE"""

import json
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

_KEPT = [
    *("service.name", "deployment.environment.name", "http.route", "error.type"),
    *(f"gen_ai.{key}" for key in ("operation.name", "provider.name", "request.model", "response.model", "response.id")),
    *(f"gen_ai.{key}" for key in ("agent.name", "tool.name", "conversation.id")),
    *(f"gen_ai.usage.{key}_tokens" for key in ("input", "output", "cache_read.input")),
]
_OWN = ["trace", "span", "parent", "name", "kind", "start", "end", "status"]


def _row(own: tuple[Any, ...], attributes: dict[str, Any]) -> dict[str, Any]:
    return dict(zip(_OWN, own, strict=True)) | {key: attributes.get(key) for key in _KEPT}


def _protobuf_rows(file: BinaryIO) -> Iterator[dict[str, Any]]:
    def values(pairs: Any) -> dict[str, Any]:
        return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in pairs}

    while size := int.from_bytes(file.read(4)):
        for resource in ExportTraceServiceRequest.FromString(file.read(size)).resource_spans:
            shared = values(resource.resource.attributes)
            for s in (span for scope in resource.scope_spans for span in scope.spans):
                times = (s.start_time_unix_nano, s.end_time_unix_nano)
                own = (s.trace_id, s.span_id, s.parent_span_id, s.name, s.kind, *times, s.status.code)
                yield _row(own, shared | values(s.attributes))


def _json_rows(file: BinaryIO) -> Iterator[dict[str, Any]]:
    def values(pairs: Any) -> dict[str, Any]:
        return {p["key"]: int(v) if kind == "intValue" else v for p in pairs for kind, v in p["value"].items()}

    for line in file:
        for resource in json.loads(line)["resourceSpans"]:
            shared = values(resource["resource"]["attributes"])
            for s in (span for scope in resource["scopeSpans"] for span in scope["spans"]):
                ids = (bytes.fromhex(s[key]) for key in ("traceId", "spanId", "parentSpanId"))
                times = (int(s["startTimeUnixNano"]), int(s["endTimeUnixNano"]))
                own = (*ids, s["name"], s["kind"], *times, s["status"].get("code", 0))
                yield _row(own, shared | values(s["attributes"]))


if __name__ == "__main__":
    with Path(sys.argv[1]).open("rb") as source:
        rows = _json_rows(source) if source.peek(1).startswith(b"{") else _protobuf_rows(source)
        while some := list(islice(rows, 16_384)):
            pa.Table.from_pylist(some)
