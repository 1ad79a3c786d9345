"""Seeded agent traffic: about 15 attributes a span, 7 spans a trace and 512 spans a request."""

import json
import random
import struct
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, Span

BATCH = 512
MILLION = 2000 * BATCH
INPUTS = (("protobuf", False, False), ("fat protobuf", False, True), ("JSON", True, False))  # name, as_json, fat
START_NS = 1_770_000_000 * 10**9
_STEP_NS = 17 * 10**9  # between traces, so that a million spans take a month
_UNIQUE = b"@" * 16  # stands for the trace's own id, inside attribute values
_MODELS = [
    ("openai", "gpt-4.1"),
    ("openai", "gpt-5-mini"),
    ("anthropic", "claude-sonnet-4-5"),
    ("google", "gemini-2.5-pro"),
]


class Template(NamedTuple):
    """A span without its ids and times, already encoded."""

    is_root: bool
    start_ns: int
    end_ns: int
    body: bytes


def write_traffic(path: Path, requests: Iterator[bytes]) -> Path:
    """As the Collector's file exporter does."""
    with path.open("wb") as file:
        for request in requests:
            file.write(request + b"\n" if request.startswith(b"{") else len(request).to_bytes(4) + request)
    return path


def requests(
    spans: int, *, as_json: bool = False, fat: bool = False, start_ns: int = START_NS, batch: int = BATCH
) -> Iterator[bytes]:
    resource = {
        "attributes": _attributes({"service.name": "agents", "deployment.environment.name": "prod", "host.name": "a"})
    }
    head = (
        json.dumps(resource).encode()
        if as_json
        else ParseDict({"resource": resource}, ResourceSpans()).SerializeToString()
    )
    stream = islice(_spans(as_json, fat, start_ns), spans)
    while some := list(islice(stream, batch)):
        if as_json:
            yield b'{"resourceSpans":[{"resource":%s,"scopeSpans":[{"spans":[%s]}]}]}' % (head, b",".join(some))
        else:
            yield _field(1, head + _field(2, b"".join(_field(2, span) for span in some)))


def _spans(as_json: bool, fat: bool, start_ns: int) -> Iterator[bytes]:
    rng = random.Random(1)
    traces = [list(_trace(rng, as_json, fat)) for _ in range(4000)]
    for now in count(start_ns, _STEP_NS):
        trace_id, root_id = rng.randbytes(16), rng.randbytes(8)
        for span in rng.choice(traces):
            span_id, parent = (root_id, b"") if span.is_root else (rng.randbytes(8), root_id)
            body = span.body.replace(_UNIQUE, root_id.hex().encode())
            times = (now + span.start_ns, now + span.end_ns)
            if as_json:
                ids = (own.hex().encode() for own in (trace_id, span_id, parent))
                names = b'{"traceId":"%s","spanId":"%s","parentSpanId":"%s",'
                names += b'"startTimeUnixNano":"%d","endTimeUnixNano":"%d",'
                yield names % (*ids, *times) + body[1:]
            else:
                own = _field(1, trace_id) + _field(2, span_id) + _field(4, parent)
                yield own + struct.pack("<cQcQ", b"\x39", times[0], b"\x41", times[1]) + body


def _trace(rng: random.Random, as_json: bool, fat: bool) -> Iterator[Template]:
    unique, agent, (provider, model) = _UNIQUE.decode(), f"agent-{rng.choice('abcde')}", rng.choice(_MODELS)
    shared = {"gen_ai.agent.name": agent, "gen_ai.conversation.id": unique, "user.id": f"user-{rng.randrange(4000)}"}
    shared |= {"app.release": "2026.3", "process.pid": str(rng.randrange(9999)), "cloud.region": "eu-west-1"}

    def template(name: str, start: int, end: int, values: dict[str, Any], is_root: bool = False) -> Template:
        status = {"code": 2, "message": "timed out"} if rng.random() < 0.02 else {}
        span = {"name": name, "kind": 1, "attributes": _attributes(values | shared), "status": status}
        body = (
            json.dumps(span, separators=(",", ":")).encode() if as_json else ParseDict(span, Span()).SerializeToString()
        )
        return Template(is_root, start, end, body)

    now, context, turns = 1000, rng.randrange(400, 3000), 1 + int(rng.expovariate(0.38))
    for turn in range(turns):
        output, took = rng.randrange(20, 700), rng.randrange(10**8, 5 * 10**9)
        call: dict[str, Any] = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": provider,
            "gen_ai.request.model": model,
            "gen_ai.response.model": model,
            "gen_ai.response.id": f"response-{unique}-{turn}",
            "gen_ai.request.max_tokens": 2048,
            "gen_ai.request.seed": 7,
            "gen_ai.output.type": "text",
            "gen_ai.usage.input_tokens": context,
            "gen_ai.usage.cache_read.input_tokens": context // 2 if turn else 0,
            "gen_ai.usage.output_tokens": output,
            "server.address": f"{provider}.example",
            "server.port": 443,
        }
        yield template(
            f"chat {model}",
            now,
            now + took,
            call | ({"gen_ai.input.messages": rng.randbytes(1500).hex() + unique} if fat else {}),
        )
        now, context = now + took, context + output + rng.randrange(1200)
        for number in range(rng.choice([1, 1, 2, 2]) if turn < turns - 1 else 0):
            tool = f"tool_{rng.choice('abcdefgh')}"
            use = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool, "gen_ai.tool.type": "function"}
            use |= {"gen_ai.tool.call.id": f"call-{unique}-{turn}-{number}", "code.file.path": f"tools/{tool}.py"}
            use |= {"gen_ai.tool.description": f"Asks the {tool} service", "code.function.name": tool}
            yield template(f"execute_tool {tool}", now, now + took // 3, use)
        now += took // 3
    root = {"gen_ai.operation.name": "invoke_agent", "http.route": f"/{agent}", "http.request.method": "POST"}
    yield template(f"invoke_agent {agent}", 0, now, root, is_root=True)


def _attributes(values: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"key": k, "value": {"intValue" if isinstance(v, int) else "stringValue": str(v)}} for k, v in values.items()
    ]


def _field(number: int, payload: bytes) -> bytes:
    head, size = bytearray([number << 3 | 2]), len(payload)
    while size > 0x7F:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*head, size]) + payload


def single_calls(units: int, days: int) -> Iterator[bytes]:
    """Requests of traces that are one call each, spread evenly over the days."""
    rng, step_ns = random.Random(1), days * 86_400 * 10**9 // units
    calls = [span.body for _ in range(1000) for span in _trace(rng, False, False) if b"input_tokens" in span.body]
    head = ParseDict(
        {"resource": {"attributes": _attributes({"service.name": "calls"})}}, ResourceSpans()
    ).SerializeToString()

    def span(number: int) -> bytes:
        ids, start_ns = rng.randbytes(24), START_NS + number * step_ns
        times = struct.pack("<cQcQ", b"\x39", start_ns, b"\x41", start_ns + 10**9)
        return (
            _field(1, ids[:16])
            + _field(2, ids[16:])
            + times
            + rng.choice(calls).replace(_UNIQUE, ids[16:].hex().encode())
        )

    for first in range(0, units, BATCH):
        yield _field(1, head + _field(2, b"".join(_field(2, span(n)) for n in range(first, min(first + BATCH, units)))))
