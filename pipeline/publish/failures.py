"""Makes sure that the webhook hears of every run that fails, even one that is killed."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from callshape.pipeline.core.config import webhook_despite_errors
from callshape.pipeline.core.errors import ConfigError
from callshape.pipeline.core.home import Home, PathLike, find_home, write_durably
from callshape.pipeline.core.job import Job
from callshape.pipeline.publish.webhook import notify, run_failure
from callshape.pipeline.store.writer import writer_lock

log = logging.getLogger(__name__)


class LastRun(BaseModel):
    """A run that is `running` while nobody holds the writer's lock was killed."""

    state: Literal["running", "done", "failed"]
    since: datetime = Field(default_factory=lambda: datetime.now(UTC))


@contextmanager
def reporting_config_errors(home: PathLike | None = None, config: PathLike | None = None) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        notify(webhook_despite_errors(find_home(home), config), [run_failure(error)])
        raise


@contextmanager
def watched_run(job: Job) -> Iterator[None]:
    """Holds the writer's lock for a run. Reports its failure, and that of a killed run before it."""
    url = job.config.schedule.webhook
    try:
        with writer_lock(job.home):
            report_killed_run(job.home, url)
            _record(job.home, "running")
            try:
                yield
            except (Exception, KeyboardInterrupt):
                with suppress(OSError):  # a full disk must not hide the first error
                    _record(job.home, "failed")
                raise
            _record(job.home, "done")
    except Exception as error:
        notify(url, [run_failure(error)])
        raise


def report_killed_run(home: Home, url: str | None) -> bool:
    """Reports the last run if it never ended, and returns whether it did so. The caller holds the writer's lock."""
    try:
        last = LastRun.model_validate_json(home.last_run.read_bytes())
    except (FileNotFoundError, ValidationError):
        return False
    if last.state != "running":
        return False
    cause = f"the run that started at {last.since:%Y-%m-%d %H:%M} UTC was killed, perhaps for lack of memory"
    log.warning("%s. Nothing stored was lost.", cause[0].upper() + cause[1:])
    notify(url, [run_failure(cause)])
    _record(home, "failed")
    return True


def _record(home: Home, state: Literal["running", "done", "failed"]) -> None:
    write_durably(home.last_run, LastRun(state=state).model_dump_json().encode())
