"""The second wave: each worker takes a bucket of whole traces, and merges their calls with the writer's own SQL."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import polars as pl

from callshape_pipeline.cluster import staging
from callshape_pipeline.core.errors import CallshapeError
from callshape_pipeline.core.job import Job
from callshape_pipeline.ingest.batch import SpanBatch, packed
from callshape_pipeline.ingest.load import load
from callshape_pipeline.store.database import connect
from callshape_pipeline.store.migrations import migrate
from callshape_pipeline.transform.build import merge_traces
from callshape_pipeline.transform.chunks import rows_of
from callshape_pipeline.transform.definitions import sql_hash
from callshape_pipeline.transform.relations import APPENDED


class Bucket:
    """Not a dataclass, since Prefect would inspect each of its fields."""

    def __init__(self, urls: list[str], job: Job) -> None:
        self.urls, self.job, self.sql_hash = urls, job, sql_hash()


class Merged(NamedTuple):
    """The URLs of staged files."""

    spans: str
    descriptions: str
    relations: dict[str, str]


def merge_bucket(bucket: Bucket, folder: str) -> Merged:
    if bucket.sql_hash != sql_hash():
        raise CallshapeError("a worker has another version of callshape than the writer. Install the same on all")
    batch, config = packed(SpanBatch([staging.get(*bucket.urls)])), bucket.job.config
    with TemporaryDirectory() as scratch, connect(Path(":memory:"), read_only=False) as db:
        db.execute("set temp_directory = ?", [scratch])
        db.execute("set memory_limit = ?", [f"{config.memory_mb // 2}MB"])
        migrate(db, bucket.job.home)
        load(db, bucket.job, "any", [batch])
        merge_traces(db, config)
        relations = {own.file_name: staging.put(folder, pl.DataFrame(rows_of(db, own.name))) for own in APPENDED}
    return Merged(
        staging.put(folder, pl.DataFrame(batch.rows[0])), staging.put(folder, batch.descriptions[0]), relations
    )


def collect(merged: Merged) -> SpanBatch:
    relations = {name: staging.get(url) for name, url in merged.relations.items()}
    return SpanBatch(
        rows=[staging.get(merged.spans).to_arrow()], descriptions=[staging.get(merged.descriptions)], merged=relations
    )
