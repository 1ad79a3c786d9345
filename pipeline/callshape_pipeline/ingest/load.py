"""Puts decoded spans into the store: once each, however often and in whatever order they come."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from callshape_pipeline.core.job import Job
from callshape_pipeline.ingest.batch import SpanBatch, packed
from callshape_pipeline.ingest.extraction import extraction_for
from callshape_pipeline.ingest.formats.evaluations import Evaluation
from callshape_pipeline.ingest.framing.records import Problem
from callshape_pipeline.store.database import (
    ROW_GROUP,
    Database,
    execute,
    in_row_groups,
    read_metadata,
    transaction,
    value,
)
from callshape_schemas.spans import DESCRIPTION, SPAN_SCHEMA

BATCH_SPANS = 2 * ROW_GROUP  # DuckDB writes whole row groups to disk once, and partial ones twice
_EVALUATION_COLUMNS = pl.Schema(
    {name: {"score": pl.Float64, "time_ns": pl.Int64}.get(name, pl.String) for name in Evaluation._fields}
)


@dataclass(frozen=True)
class LoadSummary:
    files: int = 0
    spans: int = 0
    new_spans: int = 0
    expired_spans: int = 0  # read again after retention had deleted them, and so not stored
    evaluations: int = 0
    problems: list[Problem] = field(default_factory=list)

    def __add__(self, other: "LoadSummary") -> "LoadSummary":
        return LoadSummary(**{name: own + getattr(other, name) for name, own in vars(self).items()})


def load(
    db: Database, job: Job, org: str, batches: Iterable[SpanBatch], extraction_id: int | None = None
) -> LoadSummary:
    """Stores the batches. A file's bookmark is committed no sooner than its spans, so a crash only repeats work.

    `extraction_id` says how the spans were extracted, if not as the job's config would. Spans that were extracted
    that way replace stored ones that were not.
    """
    current_id, summary = extraction_for(job.config).id, LoadSummary()
    for batch in _regrouped(batches):
        with transaction(db):
            if any(map(len, batch.rows)):
                summary += _store_spans(db, org, batch, extraction_id or current_id, current_id)
            if batch.evaluations:
                given = pl.DataFrame(batch.evaluations, _EVALUATION_COLUMNS, orient="row")
                execute(db, "ingest/load_evaluations", {"given": given}, org=org)
            for name, rows in (("problems", batch.problems), ("bookmarks", batch.bookmarks)):
                if rows:
                    found = {"found": pl.DataFrame(rows, infer_schema_length=None)}
                    execute(db, f"ingest/record_{name}", found, org=org, seen_at=job.started_at)
        summary += LoadSummary(evaluations=len(batch.evaluations), problems=batch.problems)
    return summary


def _regrouped(batches: Iterable[SpanBatch]) -> Iterator[SpanBatch]:
    """Joins batches into ones of whole row groups, and a last one with the rest."""
    waiting = SpanBatch()
    for batch in map(packed, batches):
        if batch.merged:  # it holds whole traces, and stays whole
            yield batch
            continue
        waiting.rows += batch.rows
        waiting.descriptions += batch.descriptions
        if (count := sum(map(len, waiting.rows))) >= BATCH_SPANS:
            spans, whole = pa.concat_tables(waiting.rows, promote_options="default"), count - count % ROW_GROUP
            yield replace(waiting, rows=[spans[:whole]])
            waiting = SpanBatch(rows=[spans[whole:]], descriptions=[_used_by(spans[whole:], waiting.descriptions)])
        waiting.add_all_but_spans(batch)
    yield waiting


def _used_by(spans: pa.Table, descriptions: list[pl.DataFrame]) -> pl.DataFrame:
    used = pl.Series(pc.unique(spans["description_id"])).implode()
    return pl.concat(descriptions, how="diagonal").filter(pl.col("description_id").is_in(used)).unique("description_id")


def _store_spans(db: Database, org: str, batch: SpanBatch, extraction_id: int, current_id: int) -> LoadSummary:
    read = decoded = _one_table(batch.rows)
    if value(db, "admin/has_tombstones", org=org):
        decoded = execute(db, "admin/drop_forgotten", {"decoded": decoded}, org=org)
        batch = replace(batch, merged={})  # what a worker merged may hold a forgotten value, so it is merged anew
    kept = _without_expired(db, org, decoded)
    execute(db, "ingest/describe", {"given": _used_by(kept, batch.descriptions)})
    state = {"is_current": extraction_id == current_id, "has_derived": bool(read_metadata(db, "derived"))}
    if batch.merged:
        known = execute(db, "ingest/list_known_traces", {"trace_parts": batch.merged["trace_parts"]}, org=org)
    new = value(db, "ingest/load", {"decoded": kept}, org=org, extraction_id=extraction_id, **state)
    if batch.merged:
        execute(db, "ingest/adopt_merged", {**batch.merged, "known": known}, org=org)
    return LoadSummary(spans=read.num_rows, new_spans=new, expired_spans=decoded.num_rows - kept.num_rows)


def _without_expired(db: Database, org: str, decoded: pa.Table) -> pa.Table:
    first_ns = pc.min(decoded["start_ns"]).as_py() or 0
    if not value(db, "admin/may_have_expired", org=org, first_ns=first_ns):
        return decoded
    expired = execute(db, "admin/expired_positions", {"decoded": decoded}, org=org, first_ns=first_ns)["position"]
    return decoded.filter(pc.invert(pc.is_in(decoded["position"], expired)))


def _one_table(parts: list[pa.Table]) -> pa.Table:
    """With a `position` for each span and with every column, null where none has it."""
    table = pa.concat_tables(parts, promote_options="default")
    table = in_row_groups(table.append_column("position", pa.array(np.arange(len(table)))))
    for name in [*SPAN_SCHEMA.names, "file_pattern"]:
        if name not in table.column_names and name not in DESCRIPTION:
            table = table.append_column(name, pa.nulls(table.num_rows))
    return table
