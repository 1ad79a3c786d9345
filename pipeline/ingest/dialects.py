"""Rewrites other JSON exports as OTLP's resourceSpans: Tempo, Jaeger, snake case and Python's console."""

import re
from datetime import datetime
from typing import Any

from callshape.pipeline.clock import nanoseconds
from callshape.pipeline.ingest.records import UnreadableError

Json = dict[str, Any]

NOT_TRACES = "this JSON is not OTLP, Tempo, Jaeger or console exporter output; remove it"

_OTHER_SIGNALS = re.compile(r"resource_?(metrics|logs|profiles)|severity_?(number|text)", re.IGNORECASE)


def as_otlp(document: Json) -> list[Json]:
    for key in ("resourceSpans", "batches"):
        if key in document:
            return list(document[key] or [])
    if "resource_spans" in document:
        return list(_camel_case(document["resource_spans"]))
    for wrapper in ("trace", "result"):  # Tempo's API v2 and Jaeger's v3
        if isinstance(document.get(wrapper), dict):
            return as_otlp(document[wrapper])
    if isinstance(document.get("data"), list):
        return [_jaeger_span(span, trace) for trace in document["data"] for span in trace["spans"]]
    if "spans" in document and "processes" in document:
        return as_otlp({"data": [document]})
    if "context" in document and "start_time" in document:
        return [_console_span(document)]
    if not document or any(_OTHER_SIGNALS.fullmatch(key) for key in document):
        return []
    raise UnreadableError(NOT_TRACES)


def _camel_case(value: Any) -> Any:
    if isinstance(value, dict):
        return {re.sub(r"_(\w)", lambda m: m[1].upper(), k): _camel_case(v) for k, v in value.items()}
    return [_camel_case(member) for member in value] if isinstance(value, list) else value


def _jaeger_span(span: Json, trace: Json) -> Json:
    process = span.get("process") or trace["processes"][span["processID"]]
    tags = _tags(span.get("tags"))
    references = [r for r in span.get("references") or [] if r.get("traceID", span["traceID"]) == span["traceID"]]
    parent = min(references, key=lambda r: r.get("refType") != "CHILD_OF")["spanID"] if references else ""
    failed = str(tags.get("error")).lower() == "true"
    start = int(span["startTime"])
    return _alone(
        resource=_tags(process.get("tags")) | {"service.name": process.get("serviceName")},
        scope={
            "name": tags.get("otel.scope.name", tags.get("otel.library.name")),
            "version": tags.get("otel.scope.version", tags.get("otel.library.version")),
        },
        span={
            "traceId": span["traceID"].zfill(32),  # Jaeger drops leading zeros
            "spanId": span["spanID"].zfill(16),
            "parentSpanId": parent.zfill(16),
            "traceState": tags.get("w3c.tracestate"),
            "name": span.get("operationName"),
            "kind": tags.get("span.kind"),
            "startTimeUnixNano": start * 1000,
            "endTimeUnixNano": (start + int(span.get("duration", 0))) * 1000,
            "attributes": _attributes(tags),
            "droppedAttributesCount": tags.get("otel.dropped_attributes_count"),
            "events": [{"attributes": _attributes(_tags(log.get("fields")))} for log in span.get("logs") or []],
            "status": {
                "code": "ERROR" if failed else tags.get("otel.status_code"),
                "message": tags.get("otel.status_description"),
            },
        },
    )


def _console_span(span: Json) -> Json:
    resource, status = span.get("resource") or {}, span.get("status") or {}
    attributes = span.get("attributes") or {}
    state = re.search(r"key=ot, value=([^}]*)", str(span["context"].get("trace_state")))
    return _alone(
        resource=resource.get("attributes") or resource,
        scope=span.get("instrumentation_scope") or {"name": _guessed_scope(attributes)},
        span={
            "traceId": span["context"]["trace_id"],
            "spanId": span["context"]["span_id"],
            "parentSpanId": span.get("parent_id"),
            "traceState": state and f"ot={state[1]}",
            "name": span.get("name"),
            "kind": span.get("kind"),
            "startTimeUnixNano": _nanoseconds(span["start_time"]),
            "endTimeUnixNano": _nanoseconds(span.get("end_time") or span["start_time"]),
            "attributes": _attributes(attributes),
            "droppedAttributesCount": int(len(attributes) == 128),  # not printed; 128 is the SDK's limit
            "events": [
                {"name": event.get("name"), "attributes": _attributes(event.get("attributes") or {})}
                for event in span.get("events") or []
            ],
            "status": {"code": status.get("status_code"), "message": status.get("description")},
        },
    )


def _guessed_scope(attributes: Json) -> str:
    """The console prints no scope. The convention at least keeps unlike emitters apart."""
    return "console.openinference" if "openinference.span.kind" in attributes else "console"


def _alone(resource: Json, scope: Json, span: Json) -> Json:
    return {"resource": {"attributes": _attributes(resource)}, "scopeSpans": [{"scope": scope, "spans": [span]}]}


def _tags(tags: list[Json] | None) -> Json:
    return {tag["key"]: tag.get("value") for tag in tags or []}


def _attributes(values: Json) -> list[Json]:
    scalars = {key: value for key, value in values.items() if not isinstance(value, list | dict)}
    return [{"key": key, "value": {"stringValue": value}} for key, value in scalars.items()]


def _nanoseconds(time: str) -> int:
    return nanoseconds(datetime.fromisoformat(time))
