"""Serves the deployments. Schedules fire only on a real Prefect server, so one is started if none is set."""

import logging
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

import httpx

from callshape.flows.launch import NO_ANALYTICS
from callshape.pipeline.errors import CallshapeError, UsageError
from callshape.pipeline.home import write_durably
from callshape.pipeline.job import Job

log = logging.getLogger(__name__)

_START_SECONDS = 180


def serve_deployments(job: Job, port: int) -> None:
    os.environ.update(NO_ANALYTICS, CALLSHAPE_HOME=str(job.home.path))  # each run is a child process
    os.environ.setdefault("PREFECT_LOGGING_EXTRA_LOGGERS", "callshape")
    if job.config_path:
        os.environ["CALLSHAPE_CONFIG"] = str(job.config_path)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    given = os.environ.get("PREFECT_API_URL")
    with nullcontext(given) if given else _own_server(port) as url:
        os.environ["PREFECT_API_URL"] = url
        write_durably(job.home.prefect_url, url.encode())  # how `serve` finds it
        try:
            _serve(job, url)
        finally:
            job.home.prefect_url.unlink(missing_ok=True)


def _serve(job: Job, url: str) -> None:
    # Imported late: Prefect reads its settings at import.
    from prefect import serve
    from prefect.deployments.runner import RunnerDeployment
    from prefect.schedules import Cron, Interval
    from prefect.types.entrypoint import EntrypointType

    from callshape.flows.run import load_inbox, recalibrate

    settings = job.config.schedule
    try:
        nightly = Cron(settings.cron, timezone=settings.timezone)
    except ValueError:
        raise UsageError(
            f"{job.config_path}: schedule, cron: {settings.cron!r} is not a cron line like '0 2 * * *'"
        ) from None
    often = Interval(timedelta(seconds=settings.inbox_seconds))
    by_module = EntrypointType.MODULE_PATH
    deployments = [
        RunnerDeployment.from_flow(recalibrate, "nightly", schedule=nightly, entrypoint_type=by_module),
        RunnerDeployment.from_flow(recalibrate, "on-demand", entrypoint_type=by_module),
        RunnerDeployment.from_flow(load_inbox, "inbox", schedule=often, entrypoint_type=by_module),
    ]
    log.info("Recalibrating at %r (%s). Prefect's API is at %s", settings.cron, settings.timezone, url)
    log.info("To recalibrate now: PREFECT_API_URL=%s prefect deployment run callshape-recalibrate/on-demand", url)
    try:
        serve(*deployments, limit=1, print_starting_message=False)
    except (RuntimeError, httpx.HTTPError) as error:
        raise CallshapeError(f"Prefect failed: {error}\nCheck PREFECT_API_URL, or unset it") from None


@contextmanager
def _own_server(port: int) -> Iterator[str]:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        raise CallshapeError(f"port {port} is taken. Give --port, or set PREFECT_API_URL to the server there") from None
    url = f"http://127.0.0.1:{port}/api"
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    # Its own session, so that Ctrl-C reaches us first and the schedules can be paused.
    server = subprocess.Popen(
        command, env=os.environ | {"PREFECT_API_URL": url}, stdout=subprocess.DEVNULL, start_new_session=True
    )
    try:
        log.info("Starting a Prefect server, with its UI at http://127.0.0.1:%s", port)
        deadline = time.monotonic() + _START_SECONDS
        while not _is_healthy(url):
            if server.poll() is not None or time.monotonic() > deadline:
                raise CallshapeError("the Prefect server did not start. `prefect server start` shows why")
            time.sleep(0.3)
        yield url
    finally:
        server.terminate()
        try:
            server.wait(20)
        except subprocess.TimeoutExpired:
            server.kill()


def _is_healthy(url: str) -> bool:
    try:
        return httpx.get(f"{url}/health", trust_env=False).is_success
    except httpx.HTTPError:
        return False
