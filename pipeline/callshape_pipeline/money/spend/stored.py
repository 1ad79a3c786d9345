"""Keeps each version's outlook in the store, and reads it back."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import polars as pl

from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.errors import NoEvidenceError
from callshape_pipeline.core.home import Home
from callshape_pipeline.core.job import Job
from callshape_pipeline.money.ledger import read_ledger
from callshape_pipeline.money.spend.outlook import make_outlook
from callshape_pipeline.publish.versions import program_hash, unit_changes
from callshape_pipeline.store.catalog import served_window
from callshape_pipeline.store.database import Database, execute, query, transaction, value
from callshape_pipeline.transform.definitions import hash_of
from callshape_schemas.money.outlook import Outlook
from callshape_schemas.money.spend import Forecast
from callshape_schemas.thresholds import MAX_IDLE_DAYS

_SAME_MOMENT = timedelta(hours=1)  # within which a run of "now" that finds nothing new keeps the last one's outlook


def refresh_outlook(db: Database, window: Window, version: int, job: Job) -> bool:
    """Works out a version's outlook anew if its inputs have changed, and returns whether they had."""
    earlier, found = stored_outlook(db, window.org, window.days), unit_changes(db, window.org, version)
    fingerprint = query(db, "money/spend/outlook_inputs", **window.parameters).row(0)
    inputs = hash_of(fingerprint, version, found, job.config, program_hash())
    if earlier and earlier.inputs == inputs:
        gap = abs(window.as_of - earlier.summary.as_of)
        if not gap or (gap < _SAME_MOMENT and job.as_of is None):
            return False
    made = make_outlook(db, window, found, job.config, earlier)
    made.inputs = inputs
    with transaction(db):
        execute(db, "money/spend/store_outlook", **window._asdict(), version=version, document=made.model_dump_json())
        execute(db, "money/spend/strip_outlooks", org=window.org, is_erasing=False)
        keep_predictions(db, window, made)
    return True


def keep_predictions(db: Database, window: Window, made: Outlook) -> None:
    """Keeps the savings and the forecast as they stood on this day, so that later days can judge them."""
    assert made.savings and made.projection
    rows = [(row.workload, row.lever, row.usd_per_month) for row in made.savings.rows]
    predicted = pl.DataFrame(rows, {"workload": str, "lever": str, "usd_per_month": float}, orient="row")
    execute(db, "money/savings/keep_predictions", {"predicted": predicted}, **window._asdict())
    coming = Forecast(**made.projection.next_30_days.total.model_dump(include=set(Forecast.model_fields)))
    is_ahead = coming.value is not None and datetime.now(UTC) - window.as_of < timedelta(days=MAX_IDLE_DAYS)
    execute(db, "money/spend/keep_forecast", **window._asdict(), forecast=coming.model_dump_json(), is_ahead=is_ahead)


def stored_outlook(db: Database, org: str, window_days: int) -> Outlook | None:
    """The window's newest. A rollback serves another table, and changes no spend."""
    document = value(db, "money/spend/read_outlook", org=org, days=window_days)
    return Outlook.model_validate_json(document) if document else None


def outlook_window(outlook: Outlook) -> Window:
    return Window(outlook.org, outlook.summary.as_of, outlook.window_days)


@contextmanager
def read_outlook(home: Home, org: str, window_days: int | None = None) -> Iterator[tuple[Database, Outlook]]:
    """Yields the snapshot, and the outlook of the last run."""
    days, _ = served_window(home, org, window_days)
    with read_ledger(home) as db:
        if not (outlook := stored_outlook(db, org, days)):
            raise NoEvidenceError("the spend of this window is not worked out yet. `callshape run` does that")
        yield db, outlook
