"""One writer at a time, on a store of the current format."""

import filecmp
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
from filelock import FileLock, Timeout

from callshape_pipeline.core.errors import CallshapeError
from callshape_pipeline.core.home import Home, durably, make_folder
from callshape_pipeline.store.catalog import read_pointer
from callshape_pipeline.store.database import Database, connect, new_cursor
from callshape_pipeline.store.migrations import migrate

log = logging.getLogger("callshape")

_DATABASE_SHARE = 0.42  # of the memory setting; Python and its frames need the rest
_LOADING_SHARE, _MIN_LOADING_MB = 0.26, 390  # while decoders need most of it
# On our wide views these take longer to plan than they save.
_SLOW_OPTIMIZERS = "projection_pullup,projection_placement,common_subplan,compressed_materialization"
# A vacuum joins a table's part-full row groups, and rewrites their full neighbours with them. So it is done seldom.
SNAPSHOTS_A_VACUUM = 8
_OPEN: dict[Home, Database] = {}  # a store stays open between steps, since each closing writes it out


@contextmanager
def writer_lock(home: Home) -> Iterator[None]:
    """Waits until no other process writes to the home, and keeps them out meanwhile."""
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
        try:
            if lock.lock_counter == 1:
                close_store(home)
        finally:
            lock.release()


@contextmanager
def open_store(home: Home, memory_mb: int) -> Iterator[Database]:
    """Yields a new connection to the store, under the writer's lock. After an error the file itself is opened anew."""
    with writer_lock(home):
        try:
            if home not in _OPEN:
                _OPEN[home] = _open(home)
                _tune(_OPEN[home], home)
                migrate(_OPEN[home], home)  # without a limit on memory, since an old store must open whatever its size
                _limit_memory(_OPEN[home], memory_mb * _DATABASE_SHARE)
            with new_cursor(_OPEN[home]) as db:
                yield db
        except BaseException as error:
            close_store(home)
            if isinstance(error, duckdb.Error) and "corrupt" in str(error).lower():  # found only when a block is read
                raise _damaged(home, error) from None
            raise


@contextmanager
def room_for_decoders(db: Database, memory_mb: int) -> Iterator[None]:
    """Keeps DuckDB's cache smaller meanwhile, since a long load would fill it."""
    usual_mb = memory_mb * _DATABASE_SHARE
    _limit_memory(db, min(usual_mb, max(memory_mb * _LOADING_SHARE, _MIN_LOADING_MB)))
    yield
    _limit_memory(db, usual_mb)  # after an error, open_store closes the store instead


def _tune(db: Database, home: Home) -> None:
    # preserve_insertion_order stays on. Without it a large result reaches Arrow out of its ORDER BY.
    db.execute("set checkpoint_threshold = '1GB'")
    db.execute("set disabled_optimizers = ?", [_SLOW_OPTIMIZERS])
    if read_pointer(home).next_snapshot % SNAPSHOTS_A_VACUUM:
        db.execute("set max_vacuum_tasks = 0")


def _limit_memory(db: Database, megabytes: float) -> None:
    db.execute("set memory_limit = ?", [f"{int(megabytes)}MB"])


def close_store(home: Home) -> None:
    if db := _OPEN.pop(home, None):
        db.close()


def _open(home: Home) -> Database:
    """Restores the store from the snapshot if it is missing."""
    if not home.store.exists() and home.stable_snapshot.exists():
        log.warning("%s is missing, so it is restored from the snapshot.", home.store)
        home.wal.unlink(missing_ok=True)
        with durably(home.store) as draft:
            shutil.copyfile(home.stable_snapshot, draft)
    elif not home.store.exists() and read_pointer(home).snapshot:
        raise CallshapeError(f"{home.store} and its snapshot are missing. Restore a backup into an empty home")
    try:
        return _connect(home)
    except duckdb.Error as error:
        if "lock" in str(error).split("\n")[0].lower().split():
            raise CallshapeError(
                f"another program has {home.store} open: {error}\nPoint that one at {home.stable_snapshot}"
            ) from None
        raise _damaged(home, error) from None


def _connect(home: Home) -> Database:
    # A log is of no use to a store that is a copy of the snapshot: the next run repeats what it holds.
    # It may also be of the damaged store that this copy replaced.
    has_both = home.wal.exists() and home.stable_snapshot.exists()
    if has_both and filecmp.cmp(home.store, home.stable_snapshot, shallow=False):
        home.wal.unlink()
    return connect(home.store, read_only=False)


def _damaged(home: Home, error: duckdb.Error) -> CallshapeError:
    return CallshapeError(
        f"cannot use {home.store}: {error}\nIf it is damaged, delete it and run again: "
        "it is then restored from the snapshot, and the inbox and your files supply the rest"
    )
