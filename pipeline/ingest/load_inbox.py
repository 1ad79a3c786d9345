"""Loads the receiver's inbox into the store."""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from callshape.pipeline.home import Home
from callshape.pipeline.ingest.batch import Batch
from callshape.pipeline.ingest.inbox import SegmentFile, list_segments
from callshape.pipeline.ingest.load import Loaded, load
from callshape.pipeline.ingest.reading import Reading
from callshape.pipeline.ingest.records import Problem
from callshape.pipeline.ingest.segments import decode_segment
from callshape.pipeline.store.database import Database, execute, query

RECEIVER = "receiver"  # the source of its problems


def load_inbox(db: Database, home: Home, current: Reading, total: Loaded) -> None:
    """Stores the segments that are not stored yet. Their files stay until a snapshot has them."""
    stored = set(query(db, "ingest/loaded_segments")["name"])
    groups = defaultdict(list)
    for segment in list_segments(home):
        if segment.path.name not in stored:
            groups[segment.org, segment.reading_id].append(segment)
    for (org, reading_id), segments in groups.items():
        load(db, org, _batches(db, segments), reading_id, reading_id == current.id, total)
        execute(db, "ingest/record_segments", loaded=pl.DataFrame({"name": [s.path.name for s in segments]}))


def _batches(db: Database, files: list[SegmentFile]) -> Iterator[Batch]:
    is_recorded = False
    for file in files:
        data = file.path.read_bytes()
        if not file.is_intact(data):
            aside = file.path.rename(file.path.with_suffix(".damaged"))
            yield Batch(problems=[Problem(str(aside), "start", "the segment is damaged; check the disk")])
            continue
        segment = decode_segment(data)
        if not is_recorded:
            execute(db, "ingest/record_reading", reading_id=file.reading_id, extras=segment.extras)
            is_recorded = True
        yield Batch([segment.frame()], [Problem(RECEIVER, "request", cause) for cause in segment.problems])
