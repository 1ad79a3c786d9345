"""Copies the store to a new file. DuckDB reuses the blocks that it frees, but does not clear or return them."""

from callshape_pipeline.core.home import Home, durably
from callshape_pipeline.store.database import Database, connect, literal, read_metadata, value, write_metadata
from callshape_pipeline.store.writer import close_store

_MIN_FREE_BYTES = 16 << 20  # to be worth a copy


def mark_deleted(db: Database) -> None:
    """Notes that rows were deleted which must not stay in the file's bytes."""
    write_metadata(db, "has_deleted", "yes")


def needs_compacting(db: Database) -> bool:
    """Whether the file holds deleted rows that must go, or was mostly free space when it was last closed."""
    return bool(read_metadata(db, "has_deleted") or value(db, "store/is_mostly_free", min_free_bytes=_MIN_FREE_BYTES))


def compact(home: Home, memory_mb: int) -> None:
    """Closes the store. This also completes an erasure whose rows were deleted."""
    close_store(home)
    with durably(home.store) as draft:
        draft.with_name(f"{draft.name}.wal").unlink(missing_ok=True)
        with connect(draft, read_only=False) as db:
            db.execute("set memory_limit = ?", [f"{memory_mb // 2}MB"])
            db.execute(f"attach {literal(home.store)} as old (read_only); copy from database old to writer; detach old")
            write_metadata(db, "erasing", None)
            write_metadata(db, "has_deleted", None)
            db.execute("checkpoint")
