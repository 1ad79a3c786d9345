"""Makes sure that the webhook hears of every run that fails, even one that is killed."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from callshape_pipeline.core.config import choose_config, webhook_despite_errors
from callshape_pipeline.core.errors import ConfigError, UsageError
from callshape_pipeline.core.home import DEFAULT_ORG, Home, PathLike, find_home, write_durably
from callshape_pipeline.core.job import Job
from callshape_pipeline.publish.outbox import MAIN, Webhooks, notify
from callshape_pipeline.publish.run_events import run_failure
from callshape_pipeline.store.catalog import read_pointer
from callshape_pipeline.store.writer import writer_lock

log = logging.getLogger("callshape")


_EVERY_ORG = ""
_CANCELLED = "it was cancelled"


class LastRun(BaseModel):
    """A run that is `running` while nobody holds the writer's lock was killed."""

    state: Literal["running", "done", "failed"]
    org: str = _EVERY_ORG
    since: datetime = Field(default_factory=lambda: datetime.now(UTC))
    # By org, when a run last failed and why. A later load of the inbox must not hide that the nightly run failed.
    failures: dict[str, tuple[datetime, str]] = {}


def webhooks_despite_errors(home: Home, config: PathLike | None) -> Webhooks:
    """Of a config that may not be valid."""
    with suppress(UsageError):
        return Webhooks.of(home, choose_config(home, config).config)
    return Webhooks(home, {MAIN: url} if (url := webhook_despite_errors(home, config)) else {})


@contextmanager
def reporting_config_errors(
    org: str | None, home: PathLike | None = None, config: PathLike | None = None
) -> Iterator[None]:
    """`org` is that of the run, or None for a run of every org."""
    try:
        yield
    except ConfigError as error:
        report_failed_start(webhooks_despite_errors(find_home(home), config), org, error)
        raise


def report_failed_start(webhooks: Webhooks, org: str | None, cause: Exception | str) -> None:
    """Tells the report and the webhook of a run that never began."""
    note_failure(webhooks.home, org, str(cause))
    notify(webhooks, [run_failure(cause)])


def note_failure(home: Home, org: str | None, cause: str) -> None:
    """For the report. It makes no new home, and leaves the state of a run that is going on as it is."""
    with suppress(OSError):
        if home.path.is_dir():
            last = _last_run(home) or LastRun(state="failed")
            last.failures[org or _EVERY_ORG] = datetime.now(UTC), cause
            write_durably(home.last_run, last.model_dump_json().encode())


@contextmanager
def watched_run(job: Job) -> Iterator[None]:
    """Holds the writer's lock for a run. Reports its failure, and that of a killed run before it."""
    webhooks = Webhooks.of(job.home, job.config)
    try:
        with writer_lock(job.home):
            report_killed_run(webhooks)
            _record(job.home, job.org, "running")
            try:
                with _noting_termination(job):
                    yield
            except BaseException as error:
                cause = str(error) or type(error).__name__ if isinstance(error, Exception) else _CANCELLED
                with suppress(OSError):  # a full disk must not hide the first error
                    _record(job.home, job.org, "failed", cause)
                raise
            _record(job.home, job.org, "done")
    except Exception as error:
        notify(webhooks, [run_failure(error)])
        raise


@contextmanager
def _noting_termination(job: Job) -> Iterator[None]:
    """Records a SIGTERM before it ends the process, unless someone else handles that, as Prefect does."""

    def note(number: int, _: object) -> None:
        _record(job.home, job.org, "failed", _CANCELLED)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def report_killed_run(webhooks: Webhooks) -> bool:
    """Reports the last run if it never ended, and returns whether it did so. The caller holds the writer's lock."""
    if not (last := _last_run(webhooks.home)) or last.state != "running":
        return False
    cause = f"the run that started at {last.since:%Y-%m-%d %H:%M} UTC was killed, perhaps for lack of memory"
    log.warning("%s. Nothing stored was lost.", cause[0].upper() + cause[1:])
    notify(webhooks, [run_failure(cause)])
    _record(webhooks.home, last.org, "failed", cause)
    return True


def last_failure(home: Home, org: str) -> tuple[datetime, str] | None:
    """When a run for this org last failed, or one that was killed had started; and why, if its readers may know."""
    if not (last := _last_run(home)):
        return None
    with suppress(Timeout, OSError):
        if last.state == "running" and last.org in (org, _EVERY_ORG):
            with FileLock(home.lock, blocking=False):
                if _last_run(home) == last:
                    return last.since, "it was killed, perhaps for lack of memory"
    if (shared := last.failures.get(_EVERY_ORG)) and read_pointer(home).orgs.keys() != {DEFAULT_ORG}:
        shared = shared[0], "see the run's log, since it was for every org"  # its cause may name any of them
    return max(filter(None, [shared, last.failures.get(org)]), default=None)


def _last_run(home: Home) -> LastRun | None:
    try:
        return LastRun.model_validate_json(home.last_run.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def _record(home: Home, org: str | None, state: Literal["running", "done", "failed"], cause: str | None = None) -> None:
    failures = last.failures if (last := _last_run(home)) else {}
    failures |= {org or _EVERY_ORG: (datetime.now(UTC), cause)} if cause else {}
    run = LastRun(state=state, org=org or _EVERY_ORG, failures=failures)
    write_durably(home.last_run, run.model_dump_json().encode())
