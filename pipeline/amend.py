"""The short writes that operators ask for: labels, bills and erasure. They need no Prefect."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from callshape.pipeline import steps
from callshape.pipeline.admin.forget import Erasure, Target, add_tombstones, count_erasure
from callshape.pipeline.admin.labels import Label, store_labels
from callshape.pipeline.bills.lines import Bill
from callshape.pipeline.bills.load import store_bill
from callshape.pipeline.calibrate.window import Window
from callshape.pipeline.core.job import Job
from callshape.pipeline.ingest.load_inbox import load_inbox
from callshape.pipeline.publish.release import served_windows
from callshape.pipeline.publish.versions import draft
from callshape.pipeline.store.database import Database, transaction
from callshape.pipeline.store.writer import writer_lock


@contextmanager
def _amending(job: Job) -> Iterator[Database]:
    """Yields the store to change, and then shows the change to readers."""
    with writer_lock(job.home):
        with steps.store_to_change(job) as db:
            yield db
        steps.derive(job)
        steps.publish(job, {})


def import_labels(job: Job, org: str, labels: list[Label], *, is_sample: bool) -> pl.DataFrame:
    with _amending(job) as db:
        return store_labels(db, org, labels, is_sample=is_sample)


def import_bills(job: Job, org: str, bills: list[Bill]) -> list[int]:
    """Returns, for each bill, how many days of earlier imports it replaced."""
    with _amending(job) as db, transaction(db):
        return [store_bill(db, org, bill) for bill in bills]


def preview_forget(job: Job, target: Target) -> Erasure:
    """Counts what `forget` would erase, the inbox included. The lock is free again while the user decides."""
    with writer_lock(job.home):
        with steps.store_to_change(job) as db:
            load_inbox(db, job)
        steps.derive(job)
        with steps.store_of(job) as db:
            return count_erasure(db, target)


def forget(job: Job, target: Target) -> Erasure:
    """Erases the target, and publishes the same windows anew, for its org and for any that borrow from it."""
    with writer_lock(job.home):
        erased = preview_forget(job, target)
        with steps.store_of(job) as db:
            add_tombstones(db, target)
        steps.derive(job)
        pool = job.config.pool
        orgs = [target.org, *(pool.recipients if target.org in pool.contributors else [])]
        with steps.store_of(job) as db:
            windows = [Window(row.org, row.as_of, row.window_days) for row in served_windows(db) if row.org in orgs]
            drafts = {window: draft(db, window, job.config) for window in windows}
        steps.publish(job, drafts)
    return erased
