"""Deletes old traces, which keeps the store bounded. Versions and daily totals stay for ever."""

import logging
from pathlib import Path
from typing import NamedTuple

import polars as pl

from callshape.pipeline.core.home import is_remote
from callshape.pipeline.store.database import Database, execute, fetch, query, transaction, value
from callshape.pipeline.transform.build import build_derived
from callshape.schemas.config import Config
from callshape.wording.amounts import count

log = logging.getLogger(__name__)


class _Deleted(NamedTuple):
    org: str
    traces: int
    spans: int


def expire(db: Database, days: int, config: Config) -> None:
    """Deletes the traces whose last span arrived over `days` ago, and says how many. Old bills and labels go too."""
    if has_old_spans := value(db, "admin/has_old_spans", days=days):
        build_derived(db, config)  # their daily totals are kept, and must be right
    with transaction(db):
        deleted = fetch(db, _Deleted, "admin/expire", days=days) if has_old_spans else []
        execute(db, "admin/expire_the_rest", days=days)
        old = query(db, "admin/old_sources", days=days)["path"]
        if gone := [path for path in old if not is_remote(path) and not Path(path).exists()]:
            execute(db, "admin/drop_sources", {"gone": pl.DataFrame({"path": gone})})
    for org, traces, spans in deleted:
        what = f"{count(traces, 'trace')} ({count(spans, 'span')})"
        log.info("Retention deleted %s of org %s, stored for over %s days.", what, org, days)
