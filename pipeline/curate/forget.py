"""Erases traces, units and orgs, and keeps them out."""

from typing import Literal, NamedTuple

from callshape.pipeline.curate.labels import parse_trace_id
from callshape.pipeline.errors import UsageError
from callshape.pipeline.home import Home, durably
from callshape.pipeline.ingest.reading import hash_key
from callshape.pipeline.store.database import Database, connect, execute, remember, rows, transaction


class Target(NamedTuple):
    org: str
    kind: Literal["trace", "unit", "org"]
    name: str = ""  # a trace id; a unit's id, or the value of its key


class Doomed(NamedTuple):
    traces: int
    spans: int
    labels: int


def find_doomed(db: Database, target: Target) -> Doomed:
    """Leaves temporary tables for `condemn`."""
    as_id = parse_trace_id(target.name)
    if target.kind == "trace" and not as_id:
        raise UsageError(f"{target.name!r} is not a trace id: give its 32 hex digits")
    [found] = rows(db, "erase/find", org=target.org, kind=target.kind, id=as_id, key=str(hash_key(target.name)))
    return Doomed(**found)


def condemn(db: Database, target: Target) -> None:
    """Once this commits, whichever writer comes next finishes the erasure."""
    with transaction(db):
        execute(db, "erase/condemn", org=target.org, kind=target.kind)
        remember(db, "erasing", "yes")


def rewrite_without_forgotten(home: Home) -> None:
    """Deletes what was forgotten, and copies the rest to a new file: deleted rows linger in a file's free blocks."""
    with durably(home.store) as draft:
        draft.with_name(f"{draft.name}.wal").unlink(missing_ok=True)
        with connect(home.store, read_only=False) as db, transaction(db):
            execute(db, "erase/delete_forgotten")
        with connect(draft, read_only=False) as db:
            old, [(new,)] = str(home.store).replace("'", "''"), db.sql("select current_database()").fetchall()
            db.execute(f"attach '{old}' as old (read_only)")  # ATTACH takes no parameter
            db.execute(f'copy from database old to "{new}"; detach old')
            remember(db, "erasing", None)
            db.execute("checkpoint")
