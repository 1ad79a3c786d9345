"""The Prefect flows. Tasks get paths and settings, never spans, so no span reaches Prefect's database."""

import logging
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from prefect import Task, flow, task
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import State, TaskRun
from prefect.settings import PREFECT_API_URL
from prefect.states import Completed
from pydantic import Field

from callshape.flows.cluster import cluster_decoder
from callshape.flows.order import Result, Steps, run_steps
from callshape.flows.prune import IDLE, prune_inbox_runs
from callshape.pipeline import steps
from callshape.pipeline.config import webhook_despite_errors
from callshape.pipeline.errors import UsageError
from callshape.pipeline.home import find_home
from callshape.pipeline.ingest.inbox import inbox_size
from callshape.pipeline.ingest.sources import STDIN
from callshape.pipeline.job import Job, make_job
from callshape.pipeline.publish import webhook
from callshape.pipeline.publish.failures import report_killed_run, reporting_config_errors, watched_run
from callshape.pipeline.publish.versions import figures_frame
from callshape.pipeline.store.writer import writer_lock
from callshape.schemas.table import Table

RETRY_SECONDS = [2.0, 10.0]


@flow(name="callshape-run", persist_result=False)
def run_flow(
    paths: list[str],
    pattern: str | None,
    org: str | None,
    as_of: datetime | Literal["latest"] | None,
    window_days: int | None,
    load_only: bool,
    home: Path,
    config: Path | None,
) -> Result:
    """Ingest the paths and the inbox, calibrate and publish."""
    job = make_job(paths, pattern=pattern, org=org, as_of=as_of, window_days=window_days, home=home, config=config)
    return _run(job, load_only=load_only)


def _report_crash(flow: object, flow_run: object, state: State[Any]) -> None:
    """Runs in the scheduler, when a run's process dies."""
    home = find_home()
    url = webhook_despite_errors(home, None)
    with writer_lock(home):
        if not report_killed_run(home, url):
            webhook.notify(url, [webhook.run_failure(f"it crashed. {state.message}")])


@flow(name="callshape-recalibrate", persist_result=False, on_crashed=[_report_crash])
def recalibrate(
    org: str | None = None,
    as_of: datetime | Literal["latest"] | None = None,
    window_days: Annotated[int, Field(ge=1)] | None = None,
) -> None:
    """Read the configured sources and the inbox, and publish.

    Args:
        org: One org. By default, every org.
        as_of: The end of the window. By default, now.
        window_days: One window. By default, those in the config.
    """
    with reporting_config_errors():
        job = make_job(org=org, as_of=as_of, window_days=window_days)
    with watched_run(job):
        steps.check_org_is_known(job)
    _run(job, load_only=False)


@flow(name="callshape-load-inbox", persist_result=False, on_crashed=[_report_crash])
def load_inbox() -> State[None] | None:
    """Move what the receiver accepted into the store."""
    prune_inbox_runs()
    if not inbox_size(find_home())[0]:
        return Completed(name=IDLE, message="The inbox is empty.")
    with reporting_config_errors():
        job = make_job(org=None)
    _run(replace(job, reads_sources=False), load_only=True)
    return None


def _run(job: Job, *, load_only: bool) -> Result:
    logging.getLogger("callshape").setLevel(logging.INFO)  # a scheduled run has no command line to do it
    ingest = steps.ingest
    if job.config.dask:
        if not PREFECT_API_URL.value():
            raise UsageError("[dask] needs a real Prefect server: set PREFECT_API_URL, or run with --no-prefect")
        ingest = partial(steps.ingest, decoder=cluster_decoder(job.config.dask))
    tasks = Steps(
        # Standard input cannot be read twice.
        ingest=_task("ingest", lambda job: ingest(job), may_retry=STDIN not in job.paths),
        model=_task("model", steps.model, may_retry=False),
        calibrate=_task("calibrate", steps.calibrate, may_retry=False),
        publish=_task("publish", steps.publish, may_retry=True),
    )
    result = run_steps(job, tasks, load_only=load_only)
    for table, _ in result.published:
        _attach(table)
    return result


def _task(name: str, step: Callable[..., Any], *, may_retry: bool) -> Callable[..., Any]:
    return task(
        name=name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(RETRY_SECONDS) if may_retry else 0,
        retry_delay_seconds=RETRY_SECONDS,
        retry_condition_fn=_may_pass,
    )(step)


def _may_pass(task: Task[..., Any], task_run: TaskRun, state: State[Any]) -> bool:
    """Only disks and networks get better by themselves."""
    return isinstance(state.result(raise_on_failure=False), OSError)


def _attach(table: Table) -> None:
    shown = ["pattern", "figure", "value", "basis", "n", "observed", "prior", "low", "high", "reason"]
    create_table_artifact(
        figures_frame(table).select(shown).to_dicts(),
        key=f"calibration-{re.sub('[^a-z0-9]', '-', table.org)}-{table.window_days}d",
        description=f"Version {table.version}, as of {table.as_of:%Y-%m-%d %H:%M} UTC. A heuristic value is a guess.",
    )
