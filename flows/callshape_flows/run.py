"""The Prefect flows. Each can be called from a flow of one's own, or deployed like any flow."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, cast

from prefect import Task, flow, runtime, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import FlowRun, State, TaskRun
from prefect.logging.handlers import APILogHandler
from prefect.settings import PREFECT_API_URL
from prefect.states import Completed
from pydantic import Field

from callshape_flows.announce import announce
from callshape_flows.cluster import decode_on_cluster
from callshape_flows.order import Run, run_steps
from callshape_flows.prune import IDLE, prune_inbox_runs
from callshape_flows.trigger import RECALIBRATE
from callshape_pipeline import steps
from callshape_pipeline.core.errors import UsageError
from callshape_pipeline.core.home import DEFAULT_ORG, find_home
from callshape_pipeline.core.job import Job
from callshape_pipeline.core.scheduler_state import mark_done
from callshape_pipeline.ingest.sources.inbox import inbox_size
from callshape_pipeline.ingest.sources.listing import STDIN
from callshape_pipeline.make_job import make_job
from callshape_pipeline.money.digest import send_digest
from callshape_pipeline.publish.failures import (
    report_killed_run,
    reporting_config_errors,
    watched_run,
    webhooks_despite_errors,
)
from callshape_pipeline.publish.outbox import Webhooks, deliver, notify
from callshape_pipeline.publish.run_events import failure, run_failure
from callshape_pipeline.store.write_allowance import may_snapshot
from callshape_pipeline.store.writer import writer_lock
from callshape_pipeline.wording.amounts import count
from callshape_schemas.table import Table

RETRY_SECONDS = [2.0, 10.0]


class Tables(list[Table]):
    """What a run published or confirmed: a table for each org and window. `run` has the rest, for the command line."""

    def __init__(self, run: Run) -> None:
        super().__init__(own.table for own in run.published)
        self.run = run


def _report_crash(flow: object, flow_run: FlowRun, state: State[Any]) -> None:
    """Tells the webhook that a run's process died. Prefect calls this in the scheduler or worker."""
    if not flow_run.deployment_id:  # someone who presses Ctrl-C needs no telling
        return
    webhooks = webhooks_despite_errors(find_home(flow_run.parameters.get("home")), flow_run.parameters.get("config"))
    with writer_lock(webhooks.home):
        if not report_killed_run(webhooks):
            notify(webhooks, [run_failure(f"it crashed. {state.message}")])


@flow(name=RECALIBRATE, persist_result=False, on_crashed=[_report_crash])
def recalibrate(
    org: str | None = None,
    as_of: datetime | Literal["latest"] | None = None,
    window_days: Annotated[int, Field(ge=1)] | None = None,
    paths: list[str | Path] | None = None,
    pattern: str | None = None,
    home: Path | None = None,
    config: Path | None = None,
    load_only: bool = False,
) -> Tables:
    """Read traces, calibrate and publish. Returns a table for each org and window.

    Args:
        org: One org. By default every org, or with paths the default org.
        as_of: The end of the window. By default, now.
        window_days: One window. By default, those in the config.
        paths: Files, folders or URLs to read, in place of the config's sources. The inbox is always read.
        pattern: The pattern of those paths' traces.
        home: Where state lives. By default, CALLSHAPE_HOME.
        config: The config file. By default CALLSHAPE_CONFIG, or the one that the home remembers.
        load_only: Only load traces for SQL, and publish no table.
    """
    org, home = org or (DEFAULT_ORG if paths else None), _home(home)
    with reporting_config_errors(org, home, config):
        job = make_job(
            paths or (), pattern=pattern, org=org, as_of=as_of, window_days=window_days, home=home, config=config
        )
    if org and not paths and _is_deployed():
        with watched_run(job):
            steps.check_org_is_known(job)
    run = _run(job, load_only=load_only)
    if not (org or as_of or window_days or load_only):
        mark_done(job.home, "nightly")
    return cast(Tables, _final_state(run))  # Prefect gives the caller the state's data


@flow(name="callshape-load-inbox", persist_result=False, on_crashed=[_report_crash])
def load_inbox(home: Path | None = None, config: Path | None = None) -> State[Any]:
    """Move what the receiver accepted into the store, and tell of any incident."""
    prune_inbox_runs()
    if not inbox_size(found := find_home(home := _home(home)))[0]:
        deliver(webhooks_despite_errors(found, config))
        return Completed(name=IDLE, message="The inbox is empty.")
    with reporting_config_errors(None, home, config):
        job = make_job(org=None, home=home, config=config)
    is_filling_up = inbox_size(job.home)[1] > (job.config.server.max_inbox_mb << 20) / 2
    job = replace(job, reads_sources=False, takes_snapshot=may_snapshot(job.home) or is_filling_up)
    if not job.takes_snapshot and not steps.has_new_segments(job):
        deliver(Webhooks.of(job.home, job.config))
        return Completed(name=IDLE, message="The store has all of the inbox, which waits for the next snapshot.")
    return _final_state(_run(job, load_only=True))


@flow(name="callshape-digest", persist_result=False)
def digest(number: Annotated[int, Field(ge=1)] = 1, home: Path | None = None, config: Path | None = None) -> None:
    """Send a team its week.

    Args:
        number: The digest's place under [[digests]] in the config.
    """
    with reporting_config_errors(None, home := _home(home), config):
        job = make_job(org=None, home=home, config=config)
    try:
        send_digest(job.home, job.config, number)
    except Exception as error:
        notify(Webhooks.of(job.home, job.config), [failure(f"digest {number} was not sent: {error}")])
        raise
    mark_done(job.home, f"digest-{number}")


def _is_deployed() -> bool:
    """Whether a worker or a scheduler started this process."""
    return bool(runtime.deployment.id or os.environ.get("PREFECT__FLOW_RUN_ID"))


def _home(given: Path | None) -> Path:
    """A deployment runs in a folder of Prefect's choosing, so the default home would be a new and empty one."""
    if _is_deployed() and not (given or os.environ.get("CALLSHAPE_HOME")):
        raise UsageError(
            "this deployment names no home. Give it the parameter `home`, or CALLSHAPE_HOME in its job's env"
        )
    return find_home(given).path


def _run(job: Job, *, load_only: bool) -> Run:
    if job.config.dask and not PREFECT_API_URL.value():
        raise UsageError("[dask] needs a real Prefect server: set PREFECT_API_URL, or run with --no-prefect")
    decoder = partial(decode_on_cluster, job.config.dask, job) if job.config.dask else None
    retries = 0 if STDIN in job.paths else len(RETRY_SECONDS)  # standard input cannot be read twice

    def as_task(step: Any, name: str, /) -> Any:
        """Steps get settings and paths, never spans, so no span reaches Prefect's database."""
        return task(
            step,
            task_run_name=name.replace("{", "{{").replace("}", "}}"),
            cache_policy=NO_CACHE,  # Prefect would otherwise hash the arguments and pickle the results
            persist_result=False,
            retries=retries,
            retry_delay_seconds=RETRY_SECONDS,
            retry_condition_fn=_is_passing_error,
        )

    with _logging_to_prefect():
        run = run_steps(job, as_task, decoder, load_only=load_only)
    for published in run.published:
        announce(published)
    return run


def _is_passing_error(task: Task[..., Any], task_run: TaskRun, state: State[Any]) -> bool:
    """Retry only after an OSError, since a disk or a network may recover. Denied access will not."""
    error = state.result(raise_on_failure=False)
    return isinstance(error, OSError) and not isinstance(error, PermissionError)


def _final_state(run: Run) -> State[Tables]:
    if run.money_failure:
        return Completed(name="MoneyFailed", message=run.money_failure, data=Tables(run))
    if problems := run.loaded.problems:
        message = f"{count(len(problems), 'problem')}, such as {problems[0]}."
        return Completed(name="InputSetAside", message=message, data=Tables(run))
    return Completed(data=Tables(run))


@contextmanager
def _logging_to_prefect() -> Iterator[None]:
    """Copies callshape's messages to the log of the task or flow run in which they arise."""
    logger, handler = logging.getLogger("callshape"), APILogHandler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
