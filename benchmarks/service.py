"""The receiver under load, on loopback."""

import os
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from statistics import quantiles

from benchmarks.measure import CALLSHAPE, ask, measure
from benchmarks.traffic import BATCH, MILLION, requests

_CLIENTS, _KILLS, _PATIENCE_SECONDS = 8, 5, 120


class Server:
    def __init__(self, home: Path) -> None:
        self.port, self.acknowledged = _free_port(), 0
        self._command = [*CALLSHAPE, "serve", f"--home={home}", f"--port={self.port}", f"--grpc-port={_free_port()}"]
        self._counting = threading.Lock()
        self.start()

    def start(self) -> None:
        self._process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
        self._until_ok("GET", "/healthz")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def request(self, method: str, path: str, body: bytes | None = None) -> bool:
        connection = HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            connection.request(method, path, body, {"Content-Type": "application/x-protobuf"})
            answer = connection.getresponse()
            answer.read()
            return answer.status == 200
        except (OSError, HTTPException):
            return False
        finally:
            connection.close()

    def export(self, body: bytes) -> None:
        """Retries as an exporter does, and never after an acknowledgement."""
        self._until_ok("POST", "/v1/traces", body)
        with self._counting:
            self.acknowledged += BATCH

    def _until_ok(self, method: str, path: str, body: bytes | None = None) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not self.request(method, path, body):
            if time.monotonic() > deadline:
                raise TimeoutError(path)
            time.sleep(0.1)


def throughput(scratch: Path) -> Iterator[str]:
    bodies, server = list(requests(MILLION // 2)), Server(scratch)
    try:
        for clients in (1, _CLIENTS):
            began = time.perf_counter()
            with ThreadPoolExecutor(clients) as senders:
                list(senders.map(server.export, bodies))
            yield f"{clients} at a time: {len(bodies) * BATCH / (time.perf_counter() - began):,.0f} spans a second"
    finally:
        server.kill()


def under_kills(scratch: Path) -> Iterator[str]:
    os.environ["PREFECT_HOME"] = str(scratch / "prefect")
    home, bodies = scratch / "home", list(requests(MILLION, start_ns=time.time_ns() - 30 * 86_400 * 10**9))
    flow = [*CALLSHAPE, "run", f"--home={home}"]
    measure(*flow)
    server, done, waits = Server(home), threading.Event(), []

    def run_flows() -> int:
        runs = 0
        while not done.is_set():
            runs += bool(measure(*flow))
        return runs

    def be_the_estimator() -> None:
        while not done.wait(0.02):
            began = time.perf_counter()
            if server.request("GET", "/api/v1/calibration?days=30"):
                waits.append(time.perf_counter() - began)

    with ThreadPoolExecutor(2) as others, ThreadPoolExecutor(_CLIENTS) as senders:
        try:
            flows, _ = others.submit(run_flows), others.submit(be_the_estimator)
            sent = senders.map(server.export, bodies)
            for kill in range(1, _KILLS + 1):
                deadline = time.monotonic() + _PATIENCE_SECONDS
                while server.acknowledged < kill * MILLION / (_KILLS + 1) and time.monotonic() < deadline:
                    time.sleep(0.01)
                server.kill()
                server.start()
            list(sent)
        finally:
            done.set()
            with suppress(OSError):
                server.kill()
    measure(*flow)
    counts = "select count(*) as stored, count(distinct (trace_id, span_id)) as once from spans"
    [found] = ask(home, "sql", counts, "--format", "json")
    yield (
        f"{server.acknowledged:,} acknowledged, {found['stored']:,} stored, {found['once']:,} distinct, beside "
        f"{flows.result()} flow runs; "
        f"the estimator's p99 is {quantiles(waits, n=100)[98] * 1000:.0f} ms over {len(waits)} requests"
    )


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
