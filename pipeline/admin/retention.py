"""Deletes old traces, which keeps the store bounded. Versions, bills and the ledger's dollars stay for ever."""

import logging
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import polars as pl

from callshape.pipeline.core.home import DEFAULT_ORG, is_remote
from callshape.pipeline.store.database import (
    Database,
    execute,
    fetch,
    query,
    read_metadata,
    transaction,
    value,
    write_metadata,
)
from callshape.pipeline.transform.build import build_derived
from callshape.schemas.config import Config
from callshape.schemas.thresholds import EXPIRY_NOTICE_DAYS
from callshape.wording.amounts import count
from callshape.wording.money import expiry_sentence

log = logging.getLogger(__name__)


class _Deleted(NamedTuple):
    org: str
    traces: int
    spans: int


class _FirstExpiry(NamedTuple):
    """A row of admin/list_first_expiries.sql."""

    org: str
    dimension: str
    due_on: date
    announced_for: date | None


def expire(db: Database, days: int, config: Config) -> None:
    """Deletes the traces whose last span arrived over `days` ago, and says how many. Old labels and problems go too."""
    if _has_clock_jumped(db, days):
        return
    has_old_spans = value(db, "admin/has_old_spans", days=days)
    if has_old_spans or (config.dimensions and value(db, "admin/has_old_spans", days=days - EXPIRY_NOTICE_DAYS)):
        build_derived(db, config)  # their usage is kept, and must be right
        if _announce_expiries(db, days):
            return
    with transaction(db):
        deleted = fetch(db, _Deleted, "admin/expire", days=days) if has_old_spans else []
        execute(db, "admin/expire_the_rest", days=days)
        old = query(db, "admin/old_sources", days=days)["path"]
        if gone := [path for path in old if not is_remote(path) and not Path(path).exists()]:
            execute(db, "admin/drop_sources", {"gone": pl.DataFrame({"path": gone})})
    for org, traces, spans in deleted:
        what = f"{count(traces, 'trace')} ({count(spans, 'span')})"
        log.info("Retention deleted %s of org %s, stored for over %s days.", what, org, days)


def _has_clock_jumped(db: Database, days: int) -> bool:
    """Whether so long seems to have passed since the last run that all would go. A wrong clock must not cause that."""
    now, last = datetime.now(UTC).replace(tzinfo=None), read_metadata(db, "last_retention")
    write_metadata(db, "last_retention", now.isoformat())
    if not last or (gap := now - datetime.fromisoformat(last)) <= timedelta(days=days):
        return False
    log.warning(
        "The clock says that the last run was %s days ago, so nothing expires yet. If the clock is right, the next run "
        "deletes what is over %s days old.",
        gap.days,
        days,
    )
    return True


def _announce_expiries(db: Database, days: int) -> bool:
    """Warns of the dimensions that will soon lose their first values. Returns whether deleting must wait a run."""
    today, must_wait = datetime.now(UTC).date(), False
    for org, dimension, due_on, announced_for in fetch(db, _FirstExpiry, "admin/list_first_expiries", days=days):
        if (due_on - today).days > EXPIRY_NOTICE_DAYS or (announced_for and announced_for <= today):
            continue
        expires_on = max(due_on, today)
        log.warning("%s%s.", "" if org == DEFAULT_ORG else f"org {org}: ", expiry_sentence(dimension, expires_on))
        if not announced_for:
            execute(db, "admin/add_expiry_notice", org=org, dimension=dimension, expires_on=expires_on)
            must_wait |= due_on <= today
    return must_wait
