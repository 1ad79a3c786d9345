"""Erases traces, units and orgs, and keeps them out. A tombstone is the hash of what was forgotten."""

from typing import Literal, NamedTuple

import polars as pl

from callshape.pipeline.core.errors import UsageError
from callshape.pipeline.ingest.extraction import hash_key
from callshape.pipeline.ingest.formats.ids import parse_trace_id
from callshape.pipeline.store.database import (
    Database,
    Inputs,
    execute,
    fetch,
    query,
    read_metadata,
    transaction,
    write_metadata,
)


class Target(NamedTuple):
    org: str
    kind: Literal["trace", "unit", "org"]
    name: str = ""  # a trace id; a unit's id, or the value of its key


class Erasure(NamedTuple):
    """How much is stored of a target."""

    traces: int
    spans: int
    labels: int


def count_erasure(db: Database, target: Target) -> Erasure:
    [found] = fetch(db, Erasure, "admin/count_erasure", _keys_and_traces(db, target), org=target.org, kind=target.kind)
    return found


def add_tombstones(db: Database, target: Target) -> None:
    """Records that the target is forgotten. Once this commits, whichever writer comes next erases it."""
    with transaction(db):
        execute(db, "admin/add_tombstones", _keys_and_traces(db, target), org=target.org, kind=target.kind)
        write_metadata(db, "erasing", "yes")


def is_erasure_pending(db: Database) -> bool:
    return bool(read_metadata(db, "erasing"))


def delete_forgotten(db: Database) -> None:
    """Deleted rows linger in the file's free blocks, so the erasure is pending until the store is compacted."""
    with transaction(db):
        execute(db, "admin/delete_forgotten")


def _keys_and_traces(db: Database, target: Target) -> Inputs:
    as_id = parse_trace_id(target.name)
    if target.kind == "trace" and not as_id:
        raise UsageError(f"{target.name!r} is not a trace id: give its 32 hex digits")
    keys = pl.DataFrame(schema={"key": pl.String})
    if target.kind == "unit":
        keys = query(db, "admin/keys_to_forget", org=target.org, id=as_id, key=str(hash_key(target.name)))
    chosen = query(db, "admin/traces_to_forget", {"keys": keys}, org=target.org, kind=target.kind, id=as_id)
    return {"keys": keys, "chosen": chosen}
