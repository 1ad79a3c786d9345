"""Deletes old traces, which keeps the store bounded. Versions stay for ever."""

import logging
from pathlib import Path

import polars as pl

from callshape.pipeline.ingest.sources import is_remote
from callshape.pipeline.store.database import Database, execute, query, rows, transaction
from callshape.pipeline.text import count

log = logging.getLogger(__name__)


def expire(db: Database, days: int) -> None:
    """Deletes the traces whose last span arrived over `days` ago, and says how many."""
    with transaction(db):
        deleted = rows(db, "erase/expire", days=days)
        old = query(db, "erase/old_sources", days=days)["path"]
        if gone := [path for path in old if not is_remote(path) and not Path(path).exists()]:
            execute(db, "erase/drop_sources", gone=pl.DataFrame({"path": gone}))
    for org in deleted:
        traces, spans = count(org["traces"], "trace"), count(org["spans"], "span")
        log.info("Retention deleted %s (%s) of org %s, stored for over %s days.", traces, spans, org["org"], days)
