"""Fans decoding and merging out to a Dask cluster. Only the writer touches the store."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import cache, partial
from typing import Any

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.context import TaskRunContext
from prefect.task_runners import TaskRunner

from callshape_pipeline.cluster.waves import Pending, decode_and_merge
from callshape_pipeline.core.errors import UsageError
from callshape_pipeline.core.job import Job
from callshape_pipeline.ingest.batch import SpanBatch
from callshape_pipeline.ingest.extraction import Extraction
from callshape_pipeline.ingest.sources.bookmarks import Bookmarks
from callshape_pipeline.ingest.sources.listing import STDIN, FileToRead
from callshape_schemas.config import Dask


@cache
def _as_task(function: Callable[..., Any]) -> Task[..., Any]:
    return Task(function, cache_policy=NO_CACHE, persist_result=False, retries=2, retry_delay_seconds=2)


def decode_on_cluster(
    settings: Dask, job: Job, files: list[FileToRead], known: Bookmarks, extraction: Extraction
) -> Iterator[SpanBatch]:
    try:
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError:
        raise UsageError("[dask] needs callshape installed with the `dask` extra") from None
    if any(file.path == STDIN for file, _ in files):
        raise UsageError("workers cannot read standard input: run with --no-prefect")
    with DaskTaskRunner(address=settings.scheduler) as runner:
        yield from decode_and_merge(partial(_submit, runner), job, settings.staging, files, known, extraction)


def _submit(runner: TaskRunner[Any], function: Callable[..., Any], arguments: dict[str, Any]) -> Pending:
    """Prefect sends a worker the calling task's arguments too. The open store is among those, so they are left out."""
    caller = TaskRunContext.get()
    with caller.model_copy(update={"parameters": {}}) if caller else nullcontext():
        pending: Pending = runner.submit(_as_task(function), arguments)
    return pending
