"""Puts decoded spans into the store: once each, however often and in whatever order they come."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from callshape.pipeline.ingest.batch import Batch, compacted
from callshape.pipeline.ingest.records import Problem
from callshape.pipeline.store.database import Database, execute, transaction, value
from callshape.schemas.spans import DESCRIPTION, SPAN_SCHEMA

ROW_GROUP = 122_880  # DuckDB's. It writes whole ones once, and partial ones twice.


@dataclass
class Loaded:
    files: int = 0
    spans: int = 0
    new_spans: int = 0
    expired_spans: int = 0  # read again after retention had deleted them, and so not stored
    problems: list[Problem] = field(default_factory=list)
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))


def load(db: Database, org: str, batches: Iterable[Batch], reading_id: int, is_current: bool, total: Loaded) -> None:
    """Adds to `total`. A file's bookmark is committed no sooner than its spans, so a crash only repeats work.

    Spans of the current reading replace those that another reading stored.
    """
    waiting, rows = Batch(), 0
    for batch in map(compacted, batches):
        waiting.frames += batch.frames
        waiting.descriptions += batch.descriptions
        rows += sum(frame.height for frame in batch.frames)
        if rows >= ROW_GROUP:
            spans = pl.concat(waiting.frames, how="diagonal", rechunk=False)
            whole = rows - rows % ROW_GROUP
            _commit(db, org, replace(waiting, frames=[spans[:whole]]), reading_id, is_current, total)
            waiting, rows = Batch([spans[whole:]], descriptions=batch.descriptions.copy()), rows - whole
        waiting.problems += batch.problems
        waiting.bookmarks += batch.bookmarks
    _commit(db, org, waiting, reading_id, is_current, total)


def _commit(db: Database, org: str, batch: Batch, reading_id: int, is_current: bool, total: Loaded) -> None:
    with transaction(db):
        if spans := sum(frame.height for frame in batch.frames):
            decoded = _one_table(batch.frames)
            if value(db, "erase/has_tombstones", org=org):
                decoded = execute(db, "erase/drop_forgotten", org=org, decoded=decoded)
            decoded = _without_expired(db, org, decoded, total)
            execute(db, "ingest/describe", given=pl.concat(batch.descriptions, how="diagonal"), decoded=decoded)
            total.new_spans += value(
                db, "ingest/load", org=org, reading_id=reading_id, is_current=is_current, decoded=decoded
            )
        if batch.problems:
            found = pl.DataFrame(batch.problems, infer_schema_length=None)
            execute(db, "ingest/record_problems", org=org, found=found, seen_at=total.started_at)
        if batch.bookmarks:
            marks = pl.DataFrame(batch.bookmarks, infer_schema_length=None)
            execute(db, "ingest/record_bookmarks", org=org, marks=marks, seen_at=total.started_at)
    total.spans += spans
    total.problems += batch.problems


def _without_expired(db: Database, org: str, decoded: pa.Table, total: Loaded) -> pa.Table:
    first_ns = pc.min(decoded["start_ns"]).as_py() or 0
    if not value(db, "erase/may_have_expired", org=org, first_ns=first_ns):
        return decoded
    expired = execute(db, "erase/expired_positions", org=org, first_ns=first_ns, decoded=decoded)["position"]
    total.expired_spans += len(expired)
    return decoded.filter(pc.invert(pc.is_in(decoded["position"], expired)))


def _one_table(frames: list[pl.DataFrame]) -> pa.Table:
    table = pl.concat(frames, how="diagonal", rechunk=False).with_row_index("position").to_arrow()
    for name in [*SPAN_SCHEMA.names, "flag"]:
        if name not in table.column_names and name not in DESCRIPTION:
            table = table.append_column(name, pa.nulls(table.num_rows))
    return table
