"""Each fast decoder against a plain loop, on valid and corrupt input; and the readers under fuzzing."""

import gzip
import json
import os
import random
from functools import cache

import pytest
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from otlp import CAPTURES, REFUSED, framed, json_lines, many, protobuf, span, tree, usage, with_ids

from callshape_pipeline.ingest.decode import decode
from callshape_pipeline.ingest.extraction import UNREAD, extraction_for
from callshape_pipeline.ingest.formats.columns import LIST_KEY
from callshape_pipeline.ingest.formats.document import Document
from callshape_pipeline.ingest.formats.otlp_json import decode_json
from callshape_pipeline.ingest.formats.otlp_protobuf import decode_protobuf
from callshape_pipeline.ingest.framing.lenient_protobuf import parse_leniently
from callshape_pipeline.ingest.read_files import decode_batch, read_files
from callshape_pipeline.ingest.sources.bookmarks import Bookmarks
from callshape_pipeline.ingest.sources.listing import FileToRead, file_if_present
from callshape_schemas.config import Config
from callshape_schemas.spans import SPAN_SCHEMA

EXTRACTION = extraction_for(Config())
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 600))


@cache
def sample():
    values = usage(**{"operation.cost": 0.25, "callshape.outcome": True, "prompt": "é" * 40})
    events = [{"name": "exception", "attributes": [{"key": "exception.type", "value": {"stringValue": "Oops"}}]}]
    child = span("b", 1, 2, REFUSED, scope="sdk", events=events, status={"code": 2, "message": "no"}, flags=257)
    return tree(span("a", 0, 3, values, child, kind=2, traceState="ot=th:8", droppedAttributesCount=1))


def corrupt(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([0, 1, 1, 1, 2, 5])):
        at, other = rng.randrange(len(data)), rng.randrange(len(data))
        data[at : at + rng.choice([0, 1, 1, 1, 9])] = rng.choice(
            [bytes([data[at] ^ 1 << rng.randrange(8)]), rng.randbytes(1), b"", data[other : other + 12]]
        )
    return bytes(data)


def comparable(text):
    try:
        return repr(float(text))
    except ValueError:
        return text


def as_rows(decoded):
    spans = [row | {"attributes": {}} for row in decoded.spans.to_pylist()]
    for owners, keys, values, texts in decoded.attributes:
        for owner, key, value in zip(owners, keys, values, strict=True):
            if (text := texts[value].as_py()) is not None and UNREAD not in EXTRACTION.keys[key]:
                spans[owner]["attributes"][EXTRACTION.keys[key]] = comparable(text)
    fields = ["trace_id", "span_id", "parent_id", "name", "scope", "start_ns", "end_ns", "status", "attributes"]
    return [tuple(row[field] or None for field in fields) for row in spans]


def wanted(pairs):
    texts = {key: str(v).lower() if isinstance(v, bool) else str(v) for key, v in pairs if v is not None}
    return {key: comparable(text) for key, text in texts.items() if key in EXTRACTION.keys} or None


def plain_protobuf(data):
    def pairs(attributes, prefix=""):
        for pair in attributes:
            value = next(iter(pair.value.array_value.values), pair.value) if pair.key == LIST_KEY else pair.value
            kind = value.WhichOneof("value")
            is_scalar = kind in ("string_value", "bool_value", "int_value", "double_value")
            yield prefix + pair.key, getattr(value, kind) if is_scalar else None

    rows = []
    for resource in parse_leniently(ExportTraceServiceRequest, data)[0].resource_spans:
        for scoped in resource.scope_spans:
            for s in scoped.spans:
                in_events = [pair for event in s.events for pair in pairs(event.attributes, "event:")]
                found = wanted([*pairs(s.attributes), *in_events, ("status.message", s.status.message or None)])
                own = (s.trace_id, s.span_id, s.parent_span_id, s.name, scoped.scope.name)
                rows.append(
                    tuple(v or None for v in (*own, s.start_time_unix_nano, s.end_time_unix_nano, s.status.code, found))
                )
    return rows


def plain_json(data):
    def pairs(attributes, prefix=""):
        for pair in attributes:
            value = pair.get("value", {})
            if pair.get("key") == LIST_KEY and "arrayValue" in value:
                value = next(iter(value["arrayValue"].get("values", [])), {})
            yield prefix + pair.get("key", ""), next((v for k, v in value.items() if k in SCALARS), None)

    def id_bytes(text, size):
        found = bytes.fromhex(text)
        if text and (len(found), len(text)) != (size, 2 * size):
            raise ValueError
        return found

    rows = []
    for resource in json.loads(data)["resourceSpans"]:
        for scoped in resource["scopeSpans"]:
            for s in scoped["spans"]:
                in_events = [pair for event in s.get("events", []) for pair in pairs(event["attributes"], "event:")]
                found = wanted([*pairs(s["attributes"]), *in_events, ("status.message", s["status"].get("message"))])
                ids = (id_bytes(s["traceId"], 16), id_bytes(s["spanId"], 8), id_bytes(s["parentSpanId"], 8))
                times = [min(max(0, int(s[f"{end}TimeUnixNano"])), 2**64 - 1) for end in ("start", "end")]
                code = min(max(0, int(s["status"].get("code", 0))), 2**31 - 1)
                rows.append(tuple(v or None for v in (*ids, s["name"], scoped["scope"]["name"], *times, code, found)))
    return rows


SCALARS = ("stringValue", "intValue", "doubleValue", "boolValue")


def test_protobuf_equals_the_plain_loop_or_is_refused_like_it():
    rng = random.Random(1)
    messages = [corrupt(rng, protobuf(sample())) for _ in range(3 * ROUNDS)]
    expected, refused = [], set()
    for record, message in enumerate(messages):
        try:
            expected += plain_protobuf(message)
        except DecodeError:
            refused.add(record)
    decoded = decode_protobuf(list(map(Document, messages)), EXTRACTION.keys)
    assert 0 < len(refused) < len(messages)
    assert as_rows(decoded) == expected
    assert set(decoded.refused) == refused


def test_a_request_alone_is_read_or_refused_as_by_the_plain_loop():
    """With no damaged request beside it, it is checked only by its outline and its distinct attributes."""
    rng = random.Random(2)
    for message in (corrupt(rng, protobuf(sample())) for _ in range(ROUNDS // 3)):
        try:
            expected = plain_protobuf(message), set()
        except DecodeError:
            expected = [], {0}
        decoded = decode_protobuf([Document(message)], EXTRACTION.keys)
        assert (as_rows(decoded), set(decoded.refused)) == expected


def test_a_long_attribute_is_dropped_early_only_if_it_is_not_wanted():
    long = {"gen_ai.request.model": "m" * 300, "prompt": "é" * 300, "k" * 200: "v" * 300, "gen_ai.agent.name": "short"}
    message = protobuf(tree(span("a", 0, 3, usage(**long), span("b", 1, 2, {"prompt": "p" * 300, "error.type": "x"}))))
    rows = as_rows(decode_protobuf([Document(message)], EXTRACTION.keys))
    assert rows == plain_protobuf(message)
    assert "m" * 300 in [row[-1].get("gen_ai.request.model") for row in rows]


def field(number, payload):
    return bytes([number << 3 | 2, len(payload)]) + payload


IDS = field(1, b"t" * 16) + field(2, b"s" * 8)
MODEL = field(1, b"gen_ai.request.model")
ODD_SPANS = {
    "an unknown group": IDS + b"\xa3\x06\x2a\x01x\xa4\x06" + field(5, b"name"),
    "a name that is a number": IDS + b"\x28\x07",
    "a time that is a varint": IDS + b"\x38\x07",
    "a name given twice": IDS + field(5, b"a") + field(5, b"b"),
    "a status in two halves": IDS + field(15, b"\x18\x02") + field(15, field(2, b"no")),
    "a value of two kinds": IDS + field(9, MODEL + field(2, field(1, b"a") + b"\x18\x07")),
    "a value in two halves": IDS + field(9, MODEL + field(2, field(1, b"a")) + field(2, b"")),
    "an overlong tag": IDS + b"\xaa\x80\x00\x01x",
}


@pytest.mark.parametrize("name", ODD_SPANS)
def test_protobuf_that_no_exporter_writes(name):
    messages = [field(1, field(2, field(2, ODD_SPANS[name]))), protobuf(sample())]
    assert as_rows(decode_protobuf(list(map(Document, messages)), EXTRACTION.keys)) == [
        row for m in messages for row in plain_protobuf(m)
    ]


def test_json_equals_the_plain_loop_wherever_that_can_read_it():
    rng, compared = random.Random(2), 0
    for _ in range(ROUNDS):
        document = corrupt(rng, json.dumps(sample()).encode())
        decoded = decode_json(list(map(Document, [document])), EXTRACTION.keys)
        try:
            expected = plain_json(document)
        except json.JSONDecodeError:
            assert decoded.refused or not document.strip(b"[], \0").startswith(b"{") or decoded.spans.num_rows
        except (ValueError, KeyError, TypeError, AttributeError):
            continue
        else:
            assert as_rows(decoded) == expected, document
            compared += 1
    assert compared > ROUNDS / 5


@pytest.mark.parametrize("name", ["pydantic-ai", "mlflow-openai", "litellm"])
def test_a_capture_decodes_as_the_plain_loop_does(name):
    [batch] = read_files(
        [FileToRead(file_if_present(str(CAPTURES / name / "traces.pb.gz")), None)], Bookmarks([]), EXTRACTION.id
    )
    messages = [data for _, data in batch.records["protobuf"]]
    ours = as_rows(decode_protobuf(list(map(Document, messages)), EXTRACTION.keys))
    assert ours == [row for message in messages for row in plain_protobuf(message)]
    assert set(decode("protobuf", messages, EXTRACTION)[0].columns) <= {*SPAN_SCHEMA.names, "record"}


@pytest.mark.parametrize(
    "encode",
    [
        json_lines,
        lambda requests: json.dumps(requests, indent=1).encode(),
        lambda requests: framed(map(protobuf, requests)),
        lambda requests: b"".join(map(protobuf, requests)),
        lambda requests: framed(gzip.compress(protobuf(request)) for request in requests),
    ],
    ids=["lines", "array", "frames", "bare", "gzipped frames"],
)
def test_a_fuzzed_file_keeps_most_of_its_spans(tmp_path, encode):
    rng, files = random.Random(3), []
    for number in range(ROUNDS // 3):
        path = tmp_path / str(number)
        path.write_bytes(corrupt(rng, encode(many(12, [usage()], service=f"file {number}"))))
        files.append(FileToRead(file_if_present(str(path)), None))
    batches = [decode_batch(batch, EXTRACTION) for batch in read_files(files, Bookmarks([]), EXTRACTION.id)]
    assert sum(frame.height for batch in batches for frame in batch.frames) > 0.85 * 24 * len(files)
    assert len([mark for batch in batches for mark in batch.bookmarks]) == len(files)


@pytest.mark.slow
def test_whatever_survives_fuzzing_can_be_stored_and_calibrated(app):
    rng = random.Random(4)

    def fresh():
        prefix = rng.randbytes(4).hex()
        return with_ids(sample(), lambda text: prefix + text[8:])

    messages = framed(corrupt(rng, protobuf(fresh())) for _ in range(2 * ROUNDS))
    lines = b"\n".join(corrupt(rng, json.dumps(fresh()).encode()) for _ in range(2 * ROUNDS))
    done = app.attempt(app.write(messages), app.write(lines))
    assert done.code == 3, done.err[-500:]
    assert app.one("select count(*) from calls") > 2 * ROUNDS
