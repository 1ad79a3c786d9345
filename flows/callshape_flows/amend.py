"""The short writes that operators ask for: labels, bills, closing a month, and erasure. They need no Prefect."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any

import polars as pl

from callshape_flows.order import Run, derive, finish
from callshape_pipeline import steps
from callshape_pipeline.admin.forget import Erasure, Target, add_tombstones, count_erasure
from callshape_pipeline.admin.labels import Labels, remove_labels, store_labels
from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.errors import CallshapeError
from callshape_pipeline.core.job import Job
from callshape_pipeline.money import steps as money
from callshape_pipeline.money.bills.lines import Bill
from callshape_pipeline.money.bills.load import list_imports, remove_import, store_bill
from callshape_pipeline.money.bills.reconcile import odd_rates
from callshape_pipeline.money.ledger import build_ledger
from callshape_pipeline.money.spend.statement import check_can_close, close_month, is_closed, reopen_month, statement
from callshape_pipeline.publish.release import served_windows
from callshape_pipeline.publish.versions import draft
from callshape_pipeline.store.catalog import FORMAT, read_pointer
from callshape_pipeline.store.database import Database, query, transaction
from callshape_pipeline.store.snapshots import open_snapshot
from callshape_pipeline.store.writer import writer_lock
from callshape_pipeline.transform.build import build_calls
from callshape_schemas.money.statement import Statement
from callshape_schemas.results import ImportedBill

log = logging.getLogger("callshape")


@contextmanager
def _amending(job: Job) -> Iterator[Database]:
    """Yields the store to change, and then shows the change to readers."""
    with writer_lock(job.home):
        steps.begin_write(job)
        with steps.store_of(job) as db:
            yield db
        derive(run := Run(job), [])
        finish(run, [])


def import_labels(job: Job, org: str, labels: Labels, *, is_sample: bool) -> tuple[int, pl.DataFrame]:
    with _amending(job) as db:
        return store_labels(db, org, labels, is_sample=is_sample)


def remove_label_import(job: Job, org: str, import_id: int) -> None:
    with _amending(job) as db:
        remove_labels(db, org, import_id)


def draw_traces(job: Job, window: Window, workload: str, size: int) -> list[str]:
    """Draws traces for people to label, and remembers them."""
    with writer_lock(job.home):
        steps.begin_write(job)
        derive(Run(job), [])
        with _amending(job) as db, transaction(db):
            drawn = query(db, "admin/draw_traces", **window.parameters, workload=workload, size=size)
    return drawn["trace_id"].to_list()


def import_bills(job: Job, org: str, bills: list[Bill]) -> list[ImportedBill]:
    """Imports all of them or none, and says what each added and replaced."""
    with writer_lock(job.home):
        steps.begin_write(job)
        with steps.store_of(job) as db, transaction(db):
            stored = [store_bill(db, org, bill) for bill in bills]
        try:
            _update_ledger(job)
        except Exception:
            with steps.store_of(job) as db:
                for import_id in (import_id for import_id, is_new in stored if import_id and is_new):
                    remove_import(db, org, import_id)
            raise
        with steps.store_of(job) as db:
            imports = {found.id: found for found in list_imports(db, org)}
            for finding in odd_rates(db, org):
                log.warning("%s.", finding)
        finish(Run(job), [])
    nothing: dict[str, Any] = dict.fromkeys(["usd", "calls", "input_tokens", "output_tokens"])
    return [
        imports[import_id].model_copy(update={} if is_new else {"file": bill.file, "is_repeat": True})
        if import_id
        else ImportedBill(file=bill.file, layout=bill.layout, days=[], replaced_days=0, **nothing)
        for (import_id, is_new), bill in zip(stored, bills, strict=True)
    ]


def remove_bill(job: Job, org: str, import_id: int) -> None:
    with _amending(job) as db:
        remove_import(db, org, import_id)


def preview_close(job: Job, org: str, month: date, by: list[str]) -> Statement:
    """What `close` would freeze, the inbox included. The lock is free again while the user decides."""
    with writer_lock(job.home):
        _load_inbox(job)
        _update_ledger(job)
        with steps.store_of(job) as db:
            found = statement(db, org, month, by)
    if not (found.is_closed and _is_shown_as(job, org, month, closed=False)):
        check_can_close(found, month)
    return found


def close(job: Job, org: str, month: date, shown: Statement) -> None:
    with _amending(job) as db:
        build_calls(db, job.config)
        build_ledger(db, job.config)
        if statement(db, org, month, shown.by).rows != shown.rows:
            raise CallshapeError(f"{month:%B %Y} has changed since it was shown, so it was not closed. Run this again")
        if not shown.is_closed:
            close_month(db, org, month)


def reopen(job: Job, org: str, month: date, reason: str) -> None:
    with _amending(job) as db:
        build_calls(db, job.config)
        build_ledger(db, job.config)
        if is_closed(db, org, month) or not _is_shown_as(job, org, month, closed=True):
            reopen_month(db, org, month, reason)


def _is_shown_as(job: Job, org: str, month: date, *, closed: bool) -> bool:
    """What readers see. It differs from the store after a kill, and the same command then finishes its work."""
    if not (pointer := read_pointer(job.home)).snapshot or pointer.format != FORMAT:
        return False
    with open_snapshot(job.home) as db:
        return is_closed(db, org, month) == closed


def _load_inbox(job: Job) -> None:
    steps.begin_write(job)
    steps.load_inbox(job)


def _update_ledger(job: Job) -> None:
    """For the commands that are about money, and so fail if it does."""
    derive(Run(job), [])
    money.update_ledger(job)


def preview_forget(job: Job, target: Target) -> Erasure:
    """Counts what `forget` would erase, the inbox included. The lock is free again while the user decides."""
    with writer_lock(job.home):
        _load_inbox(job)
        derive(Run(job), [])
        with steps.store_of(job) as db:
            return count_erasure(db, target)._replace(totals=money.count_totals(db, target))


def forget(job: Job, target: Target) -> Erasure:
    """Erases the target, and publishes the same windows anew, for its org and for any that borrow from it."""
    with writer_lock(job.home):
        erased = preview_forget(job, target)
        pool = job.config.pool
        orgs = [target.org, *(pool.recipients if target.org in pool.contributors else [])]
        with steps.store_of(job) as db, transaction(db):
            add_tombstones(db, target)
            money.forget(db, job.home, target)
            windows = [Window(row.org, row.as_of, row.window_days) for row in served_windows(db) if row.org in orgs]
        derive(run := Run(job), windows)
        with steps.store_of(job) as db:
            drafts = {window: draft(db, window, job.config) for window in windows}
        run.published = steps.publish(job, drafts)
        finish(run, [])
    return erased
