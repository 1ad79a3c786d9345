"""Real processes on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx

CALLSHAPE = [sys.executable, "-m", "callshape"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while True:
        with suppress(httpx.TransportError, ConnectionError):
            if result := condition():
                return result
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)


def command(app, *args):
    return subprocess.run([*CALLSHAPE, *map(str, args)], env=app.env, cwd=app.folder, capture_output=True, text=True)


@contextmanager
def running(args, env, log):
    with log.open("a") as file:
        process = subprocess.Popen(
            list(map(str, args)), env=env, cwd=log.parent, stdout=file, stderr=file, start_new_session=True
        )
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(40)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def serving(app, *options):
    """Yields an HTTP client that also has the server's `process` and `grpc` address."""
    port, grpc_port = free_port(), free_port()
    args = [*CALLSHAPE, "serve", "--port", port, "--grpc-port", grpc_port, *options]
    with (
        running(args, app.env, app.folder / "serve.log") as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as client,
    ):
        eventually(lambda: client.get("/healthz").is_success)
        client.process, client.grpc = process, f"127.0.0.1:{grpc_port}"
        yield client
