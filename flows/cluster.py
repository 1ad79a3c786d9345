"""Fans decoding out to a Dask cluster. Only the writer touches the store."""

import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from prefect import task
from prefect.cache_policies import NO_CACHE

from callshape.pipeline.errors import UsageError
from callshape.pipeline.ingest import staging
from callshape.pipeline.ingest.batch import Batch
from callshape.pipeline.ingest.bookmarks import Bookmarks
from callshape.pipeline.ingest.files import Decoder
from callshape.pipeline.ingest.reading import Reading
from callshape.pipeline.ingest.sources import STDIN, Wanted
from callshape.schemas.config import Dask

_decode = task(name="decode", cache_policy=NO_CACHE, persist_result=False, retries=2, retry_delay_seconds=2)(
    staging.decode_to_staging
)


def cluster_decoder(settings: Dask) -> Decoder:
    return partial(_decode_on_cluster, settings)


def _decode_on_cluster(settings: Dask, files: list[Wanted], known: Bookmarks, reading: Reading) -> Iterator[Batch]:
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
                runner.submit(_decode, {"share": share, "folder": folder})
                for share in staging.shares(files, known, reading)
            )
            while futures:
                yield from staging.collect(futures.popleft().result())
    finally:
        with suppress(FileNotFoundError):
            staging.clear(folder)
