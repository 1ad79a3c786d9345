"""Decoded spans on their way to the store."""

import zlib
from dataclasses import dataclass, field, replace

import polars as pl
import pyarrow as pa

from callshape_pipeline.ingest.formats.evaluations import Evaluation
from callshape_pipeline.ingest.framing.records import Problem
from callshape_pipeline.ingest.sources.bookmarks import Bookmark
from callshape_schemas.spans import DESCRIPTION, RARE


@dataclass
class SpanBatch:
    frames: list[pl.DataFrame] = field(default_factory=list)  # SPAN_SCHEMA's columns or fewer, and `file_pattern`
    problems: list[Problem] = field(default_factory=list)
    bookmarks: list[Bookmark] = field(default_factory=list)
    file_bytes: int = 0
    evaluations: list[Evaluation] = field(default_factory=list)
    # What `packed` makes of the frames.
    rows: list[pa.Table] = field(default_factory=list)
    descriptions: list[pl.DataFrame] = field(default_factory=list)
    # Where a worker has merged the calls: by relation, the rows that these spans make on their own.
    merged: dict[str, pl.DataFrame] = field(default_factory=dict)

    def add_all_but_spans(self, other: "SpanBatch") -> None:
        self.problems += other.problems
        self.bookmarks += other.bookmarks
        self.evaluations += other.evaluations
        self.file_bytes += other.file_bytes


def packed(batch: SpanBatch) -> SpanBatch:
    """Replaces each span's names and flags with one number, which makes it much cheaper to send and to store."""
    rows, descriptions = batch.rows.copy(), batch.descriptions.copy()
    for frame in batch.frames:
        names = [name for name in DESCRIPTION if name in frame.columns]
        # Another version of Polars may give other hashes. That only stores a description twice.
        ids = frame.select(names).hash_rows(zlib.crc32(" ".join(names).encode())).alias("description_id")
        has_rare = pl.any_horizontal(False, *(pl.col(name).is_not_null() for name in RARE if name in frame.columns))
        narrow = frame.drop(names).with_columns(ids, pl.col("trace_id").str.decode("hex"), has_rare=has_rare)
        rows.append(narrow.to_arrow())
        descriptions.append(frame.select(*names, ids)[ids.arg_unique()])
    return replace(batch, frames=[], rows=rows, descriptions=descriptions)
