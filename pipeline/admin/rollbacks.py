"""Serves an earlier version in place of the newest, until that is released."""

from callshape.pipeline.store.database import Database, execute, value
from callshape.schemas.table import Table


def start_rollback(db: Database, table: Table, reason: str | None) -> None:
    execute(db, "admin/roll_back", org=table.org, days=table.window_days, version=table.version, reason=reason)


def end_rollbacks(db: Database, org: str) -> int:
    """Returns how many there were."""
    return int(value(db, "admin/release_rollbacks", org=org))
