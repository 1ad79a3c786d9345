"""Short writes that operators ask for: labels, erasure, rollbacks. They need no Prefect."""

from collections.abc import Callable

import polars as pl

from callshape.pipeline import steps
from callshape.pipeline.calibrate.rows import calibrate
from callshape.pipeline.calibrate.window import Window
from callshape.pipeline.curate.forget import Doomed, Target, condemn, find_doomed
from callshape.pipeline.curate.labels import Label, store_labels
from callshape.pipeline.ingest.inbox import load_inbox
from callshape.pipeline.ingest.load import Loaded
from callshape.pipeline.ingest.reading import reading_for
from callshape.pipeline.job import Job
from callshape.pipeline.store.database import execute, rows, value
from callshape.pipeline.store.writer import writer_lock
from callshape.schemas.table import Table


def import_labels(job: Job, org: str, labels: list[Label]) -> pl.DataFrame:
    with writer_lock(job.home):
        with steps.store_of(job) as db:
            stored = store_labels(db, org, labels)
        steps.model(job)
        steps.publish(job, {})
    return stored


def forget(job: Job, target: Target, confirm: Callable[[Doomed], bool]) -> bool:
    """Publishes the same windows anew, for the org and for any that borrow from it."""
    with writer_lock(job.home):
        with steps.store_of(job) as db:
            load_inbox(db, job.home, reading_for(job.config), Loaded())
        steps.model(job)
        with steps.store_of(job) as db:
            if is_confirmed := confirm(find_doomed(db, target)):
                condemn(db, target)
        drafts = {}
        if is_confirmed:
            steps.model(job)
            pool = job.config.pool
            orgs = [target.org, *(pool.recipients if target.org in pool.contributors else [])]
            with steps.store_of(job) as db:
                served = [row for row in rows(db, "publish/served") if row["org"] in orgs]
                windows = [Window(row["org"], row["as_of"], row["window_days"]) for row in served]
                drafts = {window: calibrate(db, window, job.config) for window in windows}
        steps.publish(job, drafts)
    return is_confirmed


def roll_back(job: Job, table: Table, reason: str | None) -> None:
    with writer_lock(job.home):
        with steps.store_of(job) as db:
            execute(
                db, "publish/roll_back", org=table.org, days=table.window_days, version=table.version, reason=reason
            )
        steps.model(job)
        steps.publish(job, {})


def release_rollbacks(job: Job, org: str) -> int:
    with writer_lock(job.home):
        with steps.store_of(job) as db:
            released: int = value(db, "publish/release_rollbacks", org=org)
        steps.model(job)
        steps.publish(job, {})
    return released
