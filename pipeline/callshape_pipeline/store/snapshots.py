"""Read-only copies of the store. DuckDB lets no reader near a file that is being written."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from callshape_pipeline.core.errors import CallshapeError
from callshape_pipeline.core.home import Home, durably
from callshape_pipeline.store.catalog import read_pointer
from callshape_pipeline.store.database import Database, connect


def take_snapshot(home: Home) -> str:
    """Copies the store to a new snapshot, and returns its name. The store must be closed."""
    name = f"{read_pointer(home).next_snapshot:08d}.duckdb"
    with durably(home.snapshots / name) as draft:
        shutil.copyfile(home.store, draft)
    return name


def retire_snapshots(home: Home, current: str) -> None:
    """Points callshape.duckdb at `current`, and deletes the others. Whoever has one open can go on reading it."""
    with durably(home.stable_snapshot) as link:
        link.symlink_to(f"{home.snapshots.name}/{current}")
    for path in home.snapshots.iterdir():
        if path.name != current and not path.is_dir():
            path.unlink()


@contextmanager
def open_snapshot(home: Home) -> Iterator[Database]:
    while True:
        name = read_pointer(home).snapshot
        if not name:
            raise CallshapeError(f"nothing is stored in {home.path} yet. {home.first_step}")
        try:
            db = connect(home.snapshots / name, read_only=True)
            break
        except duckdb.Error as error:
            if read_pointer(home).snapshot == name:  # otherwise a writer retired it just now
                raise CallshapeError(f"cannot open the snapshot: {error}\n`callshape ingest` makes a new one") from None
    with db:
        yield db
