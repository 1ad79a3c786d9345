"""The receiver's memory and time, under clients that stall or send too much."""

import gzip
import socket
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import grpc
import psutil
import pytest
from otlp import protobuf, trace, usage
from processes import eventually, serving

PROTOBUF = {"content-type": "application/x-protobuf"}
EXPORT = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
SIZE = 57 << 20


@contextmanager
def under_800_mb(client):
    server, peaks, done = psutil.Process(client.process.pid), [], threading.Event()

    def watch():
        while not done.wait(0.01):
            with suppress(psutil.Error):
                # A child that is only just starting still shows its parent's command and memory.
                children = [child for child in server.children() if "serve" not in child.cmdline()]
                peaks.append(sum(process.memory_info().rss for process in [server, *children]))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
    assert max(peaks) < 800e6


def stalled(client, sent, path=b"/v1/traces"):
    connection = socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60)
    head = b"POST %s HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    with suppress(OSError):
        connection.sendall(head % (path, SIZE) + b" " * sent)
    return connection


def post(client, body, **headers):
    return client.post("/v1/traces", content=body, headers=PROTOBUF | headers).status_code


def channel(client):
    return grpc.insecure_channel(client.grpc, [("grpc.use_local_subchannel_pool", 1)])


@pytest.mark.slow
def test_stalled_uploads_are_bounded_and_stop_no_small_request(app):
    with serving(app) as client, under_800_mb(client), ExitStack() as stack:
        connections = [stack.enter_context(stalled(client, SIZE - 10)) for _ in range(16)]
        assert connections[-1].recv(12) == b"HTTP/1.1 503"
        assert post(client, protobuf(trace([usage()]))) == 200


@pytest.mark.services
def test_a_slow_body_is_timed_out(app):
    with serving(app) as client, stalled(client, 10) as connection, channel(client) as rpc:
        done = threading.Event()
        call = rpc.stream_unary(EXPORT).future(iter(done.wait, True))
        assert (connection.recv(12), call.code()) == (b"HTTP/1.1 503", grpc.StatusCode.UNAVAILABLE)
        done.set()


def test_the_token_is_checked_before_the_body_and_slow_calls_stop_no_others(app):
    token = app("token", "create", "--scope", "ingest").out.strip()
    signed, done = [("authorization", f"Bearer {token}")], threading.Event()
    with serving(app) as client, channel(client) as slow, channel(client) as prompt:
        for path in (b"/v1/traces", b"/api/v1/recalibrate"):
            with stalled(client, 10, path) as connection:
                assert connection.recv(12) == b"HTTP/1.1 401"
        calls = [slow.stream_unary(EXPORT).future(iter(done.wait, True), metadata=m) for m in [[], signed] * 32]
        assert calls[0].code() == grpc.StatusCode.UNAUTHENTICATED
        assert prompt.unary_unary(EXPORT)(protobuf(trace([usage()])), metadata=signed, timeout=25) == b""
        assert not calls[1].done()
        done.set()


@pytest.mark.slow
def test_a_request_that_decodes_to_gigabytes_is_refused_and_a_real_large_one_is_not(app):
    def field(tag, data):
        size = bytes(len(data) >> shift & 0x7F | 0x80 for shift in (0, 7, 14)) + bytes([len(data) >> 21])
        return tag + size + data

    empty_spans = field(b"\n", field(b"\x12", b"\x12\0" * 25_000_000))
    real = protobuf(trace([usage(prompt="x" * 400)] * 10))
    with serving(app) as client, under_800_mb(client):
        assert post(client, gzip.compress(empty_spans, 1), **{"content-encoding": "gzip"}) == 413
        assert post(client, real * (SIZE // len(real))) == 200


@pytest.mark.slow
def test_many_large_grpc_calls_are_bounded(app):
    body = protobuf(trace([usage(prompt="x" * SIZE)]))
    with serving(app) as client, under_800_mb(client), ExitStack() as stack:
        calls = [stack.enter_context(channel(client)).unary_unary(EXPORT) for _ in range(16)]
        codes = {call.code() for call in [call.future(body) for call in calls]}
        assert codes - {grpc.StatusCode.OK} == {grpc.StatusCode.UNAVAILABLE}
        assert eventually(lambda: time.sleep(0.5) or calls[0].future(body).code() == grpc.StatusCode.OK, 30)
