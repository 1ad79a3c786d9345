"""The receiver and the estimator's endpoint, on real sockets."""

import gzip
import json
import os
import random
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from otlp import CAPTURES, DAY, MARKER, many, protobuf, spans_in, trace, usage
from processes import eventually, serving
from stored import everything_in

from callshape.server.metrics import Metrics
from callshape.server.receiver import Receiver
from callshape_pipeline.core.home import Home
from callshape_schemas.config import Config

JSON, PROTOBUF = {"content-type": "application/json"}, {"content-type": "application/x-protobuf"}
FEED = "/api/v1/calibration"


def export(client, body, token=None, **options):
    with grpc.insecure_channel(client.grpc) as channel:
        call = channel.unary_unary("/opentelemetry.proto.collector.trace.v1.TraceService/Export")
        try:
            return call(body, metadata=[("authorization", f"Bearer {token}")] if token else [], **options)
        except grpc.RpcError as error:
            return error.code()


def recent(number, pattern="rag"):
    return many(number, [usage()], pattern, at=time.time() - DAY)


def test_otlp_as_the_specification_has_it(app):
    app.configure("[server]\nmax_request_mb = 1")
    good = protobuf(trace([usage()]))
    with serving(app) as client:

        def post(body, headers, packing="identity"):
            return client.post("/v1/traces", content=body, headers=headers | {"content-encoding": packing})

        answer = post(iter([good[:9], good[9:]]), PROTOBUF)
        assert (answer.status_code, answer.content, answer.headers["content-type"]) == (
            200,
            b"",
            PROTOBUF["content-type"],
        )
        assert post(gzip.compress(good), PROTOBUF, "gzip").status_code == 200
        assert [post(zlib.compress(good), PROTOBUF, name).status_code for name in ("deflate", "zlib")] == [200] * 2
        assert [post(body, JSON).json() for body in (b"{}", b'{"unknown": 1}')] == [{}, {}]

        assert Status.FromString(post(good[:-3], PROTOBUF).content).code == 3
        half_good = json.dumps(trace([usage()])).encode() + b"{"
        assert [post(body, JSON).status_code for body in (b"{", b"[]", half_good)] == [400] * 3
        assert post(good, PROTOBUF, "gzip").status_code == 400
        assert [post(good, {"content-type": "text/plain"}).status_code, post(good, PROTOBUF, "br").status_code] == [
            415
        ] * 2
        big = b"{" + b" " * (1 << 20) + b"}"
        assert [post(big, JSON).status_code, post(gzip.compress(big), JSON, "gzip").status_code] == [413] * 2

        partly = trace([usage()])
        spans_in(partly)[0]["spanId"] = "0" * 16
        assert post(json.dumps(partly), JSON).json()["partialSuccess"]["rejectedSpans"] == "1"
        assert (
            ExportTraceServiceResponse.FromString(export(client, protobuf(partly))).partial_success.rejected_spans == 1
        )
        assert export(client, good) == b""
        assert export(client, good[:-3]) == grpc.StatusCode.INVALID_ARGUMENT
        assert export(client, big, compression=grpc.Compression.Gzip) == grpc.StatusCode.RESOURCE_EXHAUSTED

        metrics = client.get("/metrics").text
        assert "callshape_accepted_spans_total 12.0" in metrics
        assert 'callshape_refused_requests_total{status="413"} 2.0' in metrics
        assert "callshape_last_good_run_age_seconds +Inf" in metrics
        assert {"/v1/traces", FEED} <= client.get("/openapi.json").json()["paths"].keys()
    app.attempt()
    assert app.one("select count(*) from spans") == 3


@pytest.mark.slow
def test_what_was_acknowledged_survives_a_kill_without_its_payloads(app):
    with serving(app) as client, ThreadPoolExecutor(8) as senders:
        for exporter in (HttpExporter(f"{client.base_url}/v1/traces"), GrpcExporter(client.grpc, insecure=True)):
            provider = TracerProvider()
            provider.add_span_processor(BatchSpanProcessor(exporter))
            provider.get_tracer("sdk").start_span("call", attributes=usage(prompt=MARKER)).end()
            provider.shutdown()
        for line in gzip.decompress((CAPTURES / "vercel-ai/traces.jsonl.gz").read_bytes()).splitlines():
            assert client.post("/v1/traces", content=line, headers=JSON).is_success
        bodies = [b"\n\xff" if n % 5 == 0 else protobuf(request) for n, request in enumerate(recent(40))]
        codes = senders.map(lambda body: client.post("/v1/traces", content=body, headers=PROTOBUF).status_code, bodies)
        assert list(codes) == [400, 200, 200, 200, 200] * 8
        client.process.kill()
    inbox = everything_in(app.home)
    assert ("handle_ticket" in inbox, MARKER in inbox) == (True, False)
    app.run(as_of=None)
    assert app.one("select count(*) from traces") == 2 + 40 + 32


def test_the_answer_waits_for_the_file_and_its_folder_to_be_synced(app, monkeypatch):
    synced, fsync, home = [], os.fsync, Home(app.home)
    monkeypatch.setattr(os, "fsync", lambda descriptor: (fsync(descriptor), synced.append(os.fstat(descriptor).st_ino)))
    monkeypatch.setattr("callshape.server.decoding_process.resident_bytes", lambda: 0)  # pytest's own would count
    Receiver(home, Config(), Metrics(home)).export("default", protobuf(trace([usage()])), "protobuf").result(60)
    [segment] = home.inbox.iterdir()
    assert synced[-2:] == [segment.stat().st_ino, home.inbox.stat().st_ino]


@pytest.mark.slow
def test_a_full_inbox_or_a_failing_disk_asks_for_a_retry(app):
    app.configure("[server]\nmax_inbox_mb = 1")
    rng, bulky = random.Random(0), trace([usage()] * 9000)
    for span in spans_in(bulky):
        span["name"] = rng.randbytes(64).hex()
    with serving(app) as client:
        assert client.post("/v1/traces", json=bulky).is_success
        answer = client.post("/v1/traces", json=trace([usage()]))
        assert (answer.status_code, answer.headers["retry-after"]) == (503, "3")
        assert export(client, protobuf(trace([usage()]))) == grpc.StatusCode.UNAVAILABLE
        app("ingest", "--no-prefect")
        eventually(lambda: client.post("/v1/traces", json={}).is_success)
        (app.home / "inbox").rmdir()
        (app.home / "inbox").touch()
        assert client.post("/v1/traces", json=trace([usage()])).status_code == 503


@pytest.mark.slow
def test_the_estimator_gets_the_nearest_window_and_nothing_stale(app):
    app.configure("windows = [30, 7]")
    with serving(app, "--basis", "calibrated") as client:
        assert client.get(FEED).json()["patterns"] == []
        assert "No table is published" in client.get("/").text
        assert client.get("/api/v1/table").status_code == 404
        app.run(many(30, [usage()], "rag"))
        assert app.json("feed")["patterns"][3]["sampleSize"] == 30
        assert client.get(FEED).json()["patterns"] == []

        app.run(recent(30), as_of=None)
        answer = client.get(FEED, params={"days": 28})
        assert answer.json() == app.json("feed", "--basis", "calibrated")
        assert client.get(FEED, params={"days": 10}).json()["windowDays"] == 7
        assert client.get(FEED, headers={"if-none-match": answer.headers["etag"]}).status_code == 304
        assert client.get("/api/v1/table").json() == app.table
        versions = client.get("/api/v1/versions").json()
        assert [version["is_current"] for version in versions] == [False, False, True, True]
        assert client.post("/api/v1/recalibrate").status_code == 503
    log = (app.folder / "serve.log").read_text()
    assert "no version is published yet" in log
    assert "longer ago than its window" in log
    assert "Traceback" not in log


@pytest.mark.slow
def test_the_token_alone_decides_the_org(app):
    def token(org, scope):
        return app("token", "create", "--org", org, "--scope", scope).out.strip()

    def bearer(secret):
        return {"authorization": f"Bearer {secret}"}

    acme_in, acme_read, other_read = token("acme", "ingest"), token("acme", "read"), token("other", "read")
    assert acme_in not in everything_in(app.home) + app("token", "list").out
    with serving(app) as client:
        first, second = recent(2)
        assert client.post("/v1/traces", json=first).status_code == 401
        assert client.post("/v1/traces", json=first, headers=bearer(acme_read)).status_code == 403
        assert client.post("/v1/traces?org=other", json=first, headers=bearer(acme_in)).is_success
        assert export(client, protobuf(second)) == grpc.StatusCode.UNAUTHENTICATED
        assert export(client, protobuf(second), other_read) == grpc.StatusCode.PERMISSION_DENIED
        assert export(client, protobuf(second), acme_in) == b""
        assert app.run("--org", "acme", as_of=None)["rag"]["traces"] == 2

        ours, theirs = (client.get(FEED, params={"org": "acme"}, headers=bearer(t)) for t in (acme_read, other_read))
        assert [(a.json()["orgId"], len(a.json()["patterns"])) for a in (ours, theirs)] == [("acme", 8), ("other", 0)]
        assert (ours.headers["cache-control"], ours.headers["vary"]) == ("private, max-age=60", "Authorization")
        assert {client.get(path).status_code for path in ("/", FEED, "/api/v1/table", "/api/v1/versions")} == {401}
        assert "rag/handle" in client.get("/", auth=("", acme_read)).text
        assert "rag/handle" not in client.get("/", auth=("", other_read)).text
        assert client.post("/api/v1/recalibrate", headers=bearer(acme_read)).status_code == 403

        for secret in (acme_in, acme_read, other_read):
            assert app("token", "revoke", secret.split("_")[1]).code == 0
        assert [client.get(FEED, headers=headers).status_code for headers in (bearer(acme_read), {})] == [401, 401]


@pytest.mark.parametrize("host", ["0.0.0.0", "::"])
def test_an_open_server_stays_on_loopback(app, host):
    done = app("serve", "--host", host)
    assert (done.code, "token create" in done.text) == (2, True)


@pytest.mark.slow
def test_logs_are_kept_metrics_are_dropped_and_the_estimators_sdk_is_answered(app):
    exports = CAPTURES.parent / "exports"
    token = app("token", "create", "--org", "acme", "--scope", "ingest", "--scope", "read").out.strip()
    bearer, ids = {"authorization": f"Bearer {token}"}, {"traceId": "tr_1", "workloadId": "support"}
    call = ids | {"provider": "openai", "modelId": "gpt-4.1", "cachedInputTokens": 800, "outputTokens": 10}
    body = {
        "orgId": "another",
        "events": [
            call | {"id": f"ev_{turn}", "turn": turn, "inputTokens": 200 + turn, "sample": MARKER} for turn in (1, 0)
        ],
        "traces": [ids | {"outcome": "success", "retries": 1, "actorId": MARKER}],
        "qualitySamples": [ids | {"id": "qs_1", "correct": False, "judgedBy": "human", "note": MARKER}],
        "actions": [{"id": "ac_1", "name": MARKER}],
    }
    with serving(app) as client:
        for line in gzip.decompress((exports / "gemini_logs.jsonl.gz").read_bytes()).splitlines():
            assert client.post("/v1/logs", content=line, headers=JSON | bearer).json() == {}
        assert [
            client.post("/v1/metrics", content=b"x", headers=PROTOBUF | own).status_code for own in (bearer, {})
        ] == [200, 401]
        with grpc.insecure_channel(client.grpc) as channel:
            for service in ("logs.v1.LogsService", "metrics.v1.MetricsService"):
                export_to = channel.unary_unary(f"/opentelemetry.proto.collector.{service}/Export")
                assert export_to((exports / "genai_logs.pb").read_bytes(), metadata=list(bearer.items())) == b""
        answers = [
            client.post("/api/v1/events", json=sent, headers=bearer) for sent in (body, body, {}, {"events": [{}]})
        ]
        assert [answer.status_code for answer in answers] == [202, 202, 400, 400]
        answer = answers[0].json()
        assert [answer[key] for key in ("accepted", "tracesClosed", "priced", "unpriced", "circuitBreaks")] == [
            2,
            1,
            2,
            0,
            [],
        ]
        assert answer["notKept"][0] == "actions: 1"
        assert MARKER not in everything_in(app.home)
        app.attempt("--org", "acme", as_of=None)
        assert ["callshape_spend_usd{" in client.get("/metrics", headers=own).text for own in (bearer, {})] == [
            True,
            False,
        ]
    assert app.rows("select org, count(*) from calls where not errored group by org") == [("acme", 5 + 3 + 2)]
    unit = "select turns, input_tokens, retries, outcome, outcome_source from units where workload = 'support/trace'"
    assert app.rows(unit) == [(2, 2001, 1, "failure", "label")]
