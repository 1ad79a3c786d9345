"""Short writes that operators ask for: labels, erasure, rollbacks. They need no Prefect."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from callshape.pipeline import steps
from callshape.pipeline.calibrate.rows import calibrate
from callshape.pipeline.calibrate.window import Window
from callshape.pipeline.curate.forget import Doomed, Target, condemn, find_doomed
from callshape.pipeline.curate.labels import Label, store_labels
from callshape.pipeline.ingest.load import Loaded
from callshape.pipeline.ingest.load_inbox import load_inbox
from callshape.pipeline.ingest.reading import reading_for
from callshape.pipeline.job import Job
from callshape.pipeline.store.database import Database, execute, rows, value
from callshape.pipeline.store.writer import writer_lock
from callshape.schemas.table import Table


@contextmanager
def _amending(job: Job) -> Iterator[Database]:
    """Yields the store to change, and then shows the change to readers."""
    with writer_lock(job.home):
        steps.prepare(job)
        with steps.store_of(job) as db:
            yield db
        steps.model(job)
        steps.publish(job, {})


def import_labels(job: Job, org: str, labels: list[Label]) -> pl.DataFrame:
    with _amending(job) as db:
        return store_labels(db, org, labels)


def preview_forget(job: Job, target: Target) -> Doomed:
    """Counts what `forget` would erase. It releases the lock, so runs go on while the user decides."""
    with writer_lock(job.home):
        _load_inbox(job)
        with steps.store_of(job) as db:
            return find_doomed(db, target)


def forget(job: Job, target: Target) -> Doomed:
    """Erases the target, and publishes the same windows anew, for its org and for any that borrow from it."""
    with writer_lock(job.home):
        _load_inbox(job)
        with steps.store_of(job) as db:
            erased = find_doomed(db, target)
            condemn(db, target)
        steps.model(job)
        pool = job.config.pool
        orgs = [target.org, *(pool.recipients if target.org in pool.contributors else [])]
        with steps.store_of(job) as db:
            served = [row for row in rows(db, "publish/served") if row["org"] in orgs]
            windows = [Window(row["org"], row["as_of"], row["window_days"]) for row in served]
            drafts = {window: calibrate(db, window, job.config) for window in windows}
        steps.publish(job, drafts)
    return erased


def _load_inbox(job: Job) -> None:
    steps.prepare(job)
    with steps.store_of(job) as db:
        load_inbox(db, job.home, reading_for(job.config), Loaded())
    steps.model(job)


def roll_back(job: Job, table: Table, reason: str | None) -> None:
    with _amending(job) as db:
        execute(db, "publish/roll_back", org=table.org, days=table.window_days, version=table.version, reason=reason)


def release_rollbacks(job: Job, org: str) -> int:
    with _amending(job) as db:
        released: int = value(db, "publish/release_rollbacks", org=org)
        return released
