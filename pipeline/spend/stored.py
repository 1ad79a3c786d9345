"""Keeps each version's outlook in the store, and reads it back."""

from collections import defaultdict
from datetime import datetime
from typing import Literal, NamedTuple

import polars as pl

from callshape.pipeline.calibrate.window import Window
from callshape.pipeline.spend.forecast import MONTH_DAYS
from callshape.pipeline.spend.outlook import Outlook, outlook
from callshape.pipeline.store.database import Database, execute, fetch, transaction, value
from callshape.schemas.causes import ChangeCause
from callshape.schemas.config import Config
from callshape.schemas.money import Forecast, SpendChange, SpendSummary
from callshape.schemas.table import WorkloadChange


class _StoredChange(NamedTuple):
    """A row of store.changes."""

    workload: str
    changed_at: datetime
    cause: ChangeCause
    level_before: float | None
    level_after: float | None
    model_before: str | None
    model_after: str | None
    usd_per_month: float | None
    release: str | None
    found_in: Literal["units", "ledger", "bills"]

    @property
    def levels(self) -> tuple[float | str, float | str]:
        if self.cause == "model":
            return self.model_before or "", self.model_after or ""
        return self.level_before or 0.0, self.level_after or 0.0


_TYPES = pl.Schema(
    dict.fromkeys(_StoredChange._fields, pl.String())
    | dict.fromkeys(("level_before", "level_after", "usd_per_month"), pl.Float64())
    | {"changed_at": pl.Datetime("us", "UTC")}
)


def store_outlook(db: Database, org: str, version: int, found: Outlook) -> None:
    changes = pl.DataFrame(list(map(_to_store, found.changes)), _TYPES, orient="row")
    summary = found.summary.model_dump_json()
    execute(db, "spend/store_outlook", {"found": changes}, org=org, version=version, summary=summary)


def refresh_outlook(db: Database, window: Window, version: int, config: Config) -> None:
    """Works it out anew from today's ledger. Only a run looks for changes in units, so those stay as found."""
    changes = defaultdict(list)
    for row in _stored_changes(db, window.org, version):
        if row.found_in == "units":
            before, after = row.levels
            changes[row.workload].append(
                WorkloadChange(since=row.changed_at, cause=row.cause, before=before, after=after)
            )
    found = outlook(db, window, changes, config)
    with transaction(db):
        store_outlook(db, window.org, version, found)


def read_outlook(db: Database, window: Window, version: int) -> Outlook:
    if document := value(db, "spend/read_outlook", org=window.org, version=version):
        summary = SpendSummary.model_validate_json(document)
    else:
        reason = "the release that made this version kept no forecast with it"
        unknown = Forecast(days=MONTH_DAYS, value=None, basis="heuristic", reason=reason)
        summary = SpendSummary(as_of=window.as_of, month_to_date_usd=None, forecast=unknown, run_rate=None, budgets=[])
    return Outlook(summary, list(map(_to_show, _stored_changes(db, window.org, version))))


def _stored_changes(db: Database, org: str, version: int) -> list[_StoredChange]:
    return fetch(db, _StoredChange, "spend/list_changes", org=org, version=version)


def _to_store(change: SpendChange) -> _StoredChange:
    before, after = change.before, change.after
    is_start = (change.cause, before) == ("volume", 0)
    return _StoredChange(
        workload=change.workload,
        changed_at=change.changed_at,
        cause=change.cause,
        level_before=None if isinstance(before, str) else before,
        level_after=None if isinstance(after, str) else after,
        model_before=before if isinstance(before, str) else None,
        model_after=after if isinstance(after, str) else None,
        usd_per_month=change.usd_per_month,
        release=change.release,
        found_in="bills" if change.is_billed_rate else "ledger" if is_start else "units",
    )


def _to_show(row: _StoredChange) -> SpendChange:
    before, after = row.levels
    return SpendChange(
        workload=row.workload,
        since=row.changed_at.date(),
        changed_at=row.changed_at,
        cause=row.cause,
        before=before,
        after=after,
        usd_per_month=row.usd_per_month,
        release=row.release,
        is_billed_rate=row.found_in == "bills",
    )
