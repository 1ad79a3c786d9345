"""Serves the deployments. Schedules fire only on a real Prefect server, so one is started if none is set."""

import asyncio
import logging
import os
import secrets
import signal
from contextlib import nullcontext, suppress
from datetime import timedelta
from typing import Any
from uuid import UUID

import httpx
from prefect import Flow, get_client
from prefect.client.schemas.actions import VariableCreate
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectAlreadyExists, PrefectException, PrefectHTTPStatusError, TerminationSignal
from prefect.runner import Runner
from prefect.schedules import Cron, Interval, Schedule
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect.types.entrypoint import EntrypointType

from callshape_flows.catch_up import catch_up
from callshape_flows.local_server import local_server
from callshape_flows.run import digest, load_inbox, recalibrate
from callshape_pipeline.core.config import save_applied_config
from callshape_pipeline.core.errors import CallshapeError, UsageError
from callshape_pipeline.core.home import Home, write_durably
from callshape_pipeline.core.job import Job
from callshape_pipeline.core.scheduler_state import Scheduler, announce, scheduler_lock
from callshape_pipeline.publish.failures import note_failure
from callshape_pipeline.publish.outbox import Webhooks, notify
from callshape_pipeline.publish.run_events import failure

log = logging.getLogger("callshape")

# A Prefect variable that holds the id of the home whose deployments have the plain names.
FIRST_HOME = "callshape_first_home"

_Deployment = tuple[Flow[..., Any], str, Schedule | None, dict[str, int]]  # with its name and its parameters


def serve_deployments(job: Job, port: int) -> None:
    """Runs until it is stopped, or until it loses its Prefect server."""
    webhooks, deployments = Webhooks.of(job.home, job.config), _deployments(job)
    os.environ["CALLSHAPE_HOME"] = str(job.home.path)  # each run is a child process
    if job.chosen.origin == "given" and job.chosen.path:
        os.environ["CALLSHAPE_CONFIG"] = str(job.chosen.path)
        save_applied_config(job.home, job.chosen)  # so that a run with a broken config still knows the webhook
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with scheduler_lock(job.home) as was_killed:
        if was_killed:
            notify(webhooks, [failure("the scheduler was killed. It is starting again, and runs what it missed")])
        try:
            given = PREFECT_API_URL.value()
            with nullcontext(given) if given else local_server(port, wait_for_port=was_killed) as api_url:
                _serve(job, api_url, deployments)
        except Exception as error:
            cause = f"the scheduler stopped, so nothing runs until it is started again: {error}"
            note_failure(job.home, None, cause)
            notify(webhooks, [failure(cause)])
            raise


def _deployments(job: Job) -> list[_Deployment]:
    settings = job.config.schedule

    def cron(line: str, place: str) -> Schedule:
        try:
            return Cron(line, timezone=settings.timezone)
        except ValueError:
            raise UsageError(
                f"{job.chosen.path}: {place}, cron: {line!r} is not a cron line like '0 2 * * *'"
            ) from None

    digests = dict(enumerate(job.config.digests, start=1))
    if not settings.webhook and not all(own.webhook for own in digests.values()):
        raise UsageError(f"{job.chosen.path}: a digest has no webhook. Give it one, or set one under [schedule]")
    return [
        (recalibrate, "on-demand", None, {}),
        (load_inbox, "inbox", Interval(timedelta(seconds=settings.inbox_seconds)), {}),
        (recalibrate, "nightly", cron(settings.cron, "schedule"), {}),
        *((digest, f"digest-{n}", cron(own.cron, f"digests, entry {n}"), {"number": n}) for n, own in digests.items()),
    ]


def _serve(job: Job, api_url: str, deployments: list[_Deployment]) -> None:
    settings = job.config.schedule
    try:
        with temporary_settings({PREFECT_API_URL: api_url}):
            runner, suffix = Runner(limit=1), _name_suffix(job.home)
            ids = {
                name: runner.add_deployment(
                    RunnerDeployment.from_flow(
                        flow,
                        name + suffix,
                        schedule=schedule,
                        parameters=parameters,
                        entrypoint_type=EntrypointType.MODULE_PATH,
                    )
                )
                for flow, name, schedule, parameters in deployments
            }
            for _, name, schedule, _ in deployments:
                if schedule and schedule.cron:
                    catch_up(job.home, name, UUID(str(ids[name])), schedule)
            announce(job.home, Scheduler(api_url=api_url, on_demand_id=UUID(str(ids["on-demand"]))))
            log.info("Recalibrating at %r (%s). Prefect's API is at %s", settings.cron, settings.timezone, api_url)
            log.info("To recalibrate now: prefect deployment run callshape-recalibrate/on-demand%s", suffix)
            with suppress(KeyboardInterrupt, TerminationSignal):
                asyncio.run(runner.start())
    except (RuntimeError, ExceptionGroup, PrefectException, httpx.HTTPError) as error:
        raise CallshapeError(
            f"the Prefect server at {api_url} is lost, or refuses us: {error}\nCheck the server, and Prefect's settings"
        ) from None


def _name_suffix(home: Home) -> str:
    """Nothing for the first home on a Prefect server, and its id for any other, so that none replaces another's."""
    if not home.identity.exists():
        write_durably(home.identity, secrets.token_hex(4).encode())
    home_id = home.identity.read_text(encoding="ascii").strip()
    with get_client(sync_client=True) as client:
        # Creating a variable is atomic, so of two homes that start together only one is the first.
        with suppress(ObjectAlreadyExists, PrefectHTTPStatusError):
            client.create_variable(VariableCreate(name=FIRST_HOME, value=home_id))
        first = client.read_variable_by_name(FIRST_HOME)
    if not first or first.value == home_id:
        return ""
    log.info("Another home uses this Prefect server, so the names of these deployments end in -%s.", home_id)
    return f"-{home_id}"
