"""Keeps the store bounded. Versions stay for ever."""

from pathlib import Path

import polars as pl

from callshape.pipeline.ingest.sources import is_remote
from callshape.pipeline.store.database import Database, execute, query, transaction


def expire(db: Database, days: int) -> None:
    with transaction(db):
        old = query(db, "erase/expire", days=days)["path"]
        # While a file is there its bookmark must be too, or its expired spans would come back.
        gone = [path for path in old if not is_remote(path) and not Path(path).exists()]
        if gone:
            execute(db, "erase/drop_sources", gone=pl.DataFrame({"path": gone}))
