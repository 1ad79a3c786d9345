"""One writer at a time, on a store of the current format."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
from filelock import FileLock, Timeout

from callshape.pipeline.errors import CallshapeError
from callshape.pipeline.home import Home, make_folder
from callshape.pipeline.publish.catalog import FORMAT, check_format, read_pointer
from callshape.pipeline.store.database import Database, connect, execute, remember, remembered, transaction, value
from callshape.sql import scripts_in

log = logging.getLogger(__name__)

_DATABASE_SHARE = 0.42  # of the memory setting; decoders and frames need the rest


@contextmanager
def writer_lock(home: Home) -> Iterator[None]:
    make_folder(home.path)
    lock = FileLock(home.lock, is_singleton=True)  # so that its holder may take it again
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.info("Waiting for another callshape to finish writing to %s", home.path)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def open_store(home: Home, memory_mb: int) -> Iterator[Database]:
    """The caller holds the writer's lock."""
    if read_pointer(home).snapshot and not home.store.exists():
        raise CallshapeError(f"{home.store} is missing. Restore it: copy {home.stable_snapshot} to that name")
    try:
        db = connect(home.store, read_only=False)
    except duckdb.Error as error:
        raise CallshapeError(
            f"cannot open {home.store}: {error}\nIf another program has it open, point that one at "
            f"{home.stable_snapshot}. If it is damaged, replace it with a copy of that file"
        ) from None
    with db:
        db.execute("set memory_limit = ?", [f"{int(memory_mb * _DATABASE_SHARE)}MB"])
        db.execute("set preserve_insertion_order = false; set checkpoint_threshold = '1GB'")
        migrate(db, home)
        yield db


def migrate(db: Database, home: Home) -> None:
    found = int(remembered(db, "format") or 0) if value(db, "store/is_created") else 0
    check_format(found, home.store)
    for number, migration in enumerate(scripts_in("migrations")[found:FORMAT], start=found + 1):
        with transaction(db):
            execute(db, migration)
            remember(db, "format", str(number))
