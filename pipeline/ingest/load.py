"""Puts decoded spans into the store: once each, however often and in whatever order they come."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import polars as pl
import pyarrow as pa

from callshape.pipeline.ingest.batch import Batch, Problem, compacted
from callshape.pipeline.store.database import Database, execute, transaction, value
from callshape.schemas.spans import DESCRIPTION, SPAN_SCHEMA

ROW_GROUP = 122_880  # DuckDB's. It writes whole ones once, and partial ones twice.


@dataclass
class Loaded:
    files: int = 0
    spans: int = 0
    new_spans: int = 0
    problems: list[Problem] = field(default_factory=list)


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
            execute(db, "ingest/describe", given=pl.concat(batch.descriptions, how="diagonal"), decoded=decoded)
            total.new_spans += value(
                db, "ingest/load", org=org, reading_id=reading_id, is_current=is_current, decoded=decoded
            )
        if batch.problems:
            execute(db, "ingest/record_problems", org=org, found=pl.DataFrame(batch.problems))
        if batch.bookmarks:
            execute(
                db, "ingest/record_bookmarks", org=org, marks=pl.DataFrame(batch.bookmarks, infer_schema_length=None)
            )
    total.spans += spans
    total.problems += batch.problems


def _one_table(frames: list[pl.DataFrame]) -> pa.Table:
    table = pl.concat(frames, how="diagonal", rechunk=False).with_row_index("position").to_arrow()
    for name in [*SPAN_SCHEMA.names, "flag"]:
        if name not in table.column_names and name not in DESCRIPTION:
            table = table.append_column(name, pa.nulls(table.num_rows))
    return table
