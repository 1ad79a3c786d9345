"""Fans decoding out to a Dask cluster. Only the writer touches the store."""

import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from prefect import task
from prefect.cache_policies import NO_CACHE

from callshape.pipeline.core.errors import UsageError
from callshape.pipeline.ingest import staging
from callshape.pipeline.ingest.batch import SpanBatch
from callshape.pipeline.ingest.extraction import Extraction
from callshape.pipeline.ingest.load_files import Decoder
from callshape.pipeline.ingest.sources.bookmarks import Bookmarks
from callshape.pipeline.ingest.sources.listing import STDIN, FileToRead
from callshape.schemas.config import Dask


@task(cache_policy=NO_CACHE, persist_result=False, retries=2, retry_delay_seconds=2)
def decode_share(share: staging.Share, folder: str) -> list[staging.Staged]:
    return staging.decode_to_staging(share, folder)


def cluster_decoder(settings: Dask) -> Decoder:
    return partial(_decode_on_cluster, settings)


def _decode_on_cluster(
    settings: Dask, files: list[FileToRead], known: Bookmarks, extraction: Extraction
) -> Iterator[SpanBatch]:
    try:
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError:
        raise UsageError("[dask] needs callshape installed with the `dask` extra") from None
    if any(file.path == STDIN for file, _ in files):
        raise UsageError("workers cannot read standard input: run with --no-prefect")
    folder = f"{settings.staging.rstrip('/')}/callshape-{uuid.uuid4().hex}"
    try:
        with DaskTaskRunner(address=settings.scheduler) as runner:
            futures = deque(
                runner.submit(decode_share, {"share": share, "folder": folder})
                for share in staging.shares(files, known, extraction)
            )
            while futures:
                yield from staging.collect(futures.popleft().result())
    finally:
        with suppress(FileNotFoundError):
            staging.clear(folder)
