"""The order of the cluster's work. It knows no Dask: it is given a function that runs another one somewhere."""

import math
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Protocol

from callshape_pipeline.cluster import decoding, merging, staging
from callshape_pipeline.core.job import Job
from callshape_pipeline.ingest.batch import SpanBatch
from callshape_pipeline.ingest.extraction import Extraction
from callshape_pipeline.ingest.sources.bookmarks import Bookmarks
from callshape_pipeline.ingest.sources.listing import FileToRead

# Each share leaves a file for each bucket, so the input is shuffled a round at a time.
# A trace that lies across two rounds is merged by the writer.
SHARES_A_ROUND = 32
_SHARES_A_BUCKET, _FEWEST_BUCKETS = 2.5, 2  # a bucket is then about one chunk of spans


class Pending(Protocol):
    def result(self) -> Any: ...


Submit = Callable[[Callable[..., Any], dict[str, Any]], Pending]  # a function, and its arguments by name


def decode_and_merge(
    submit: Submit, job: Job, staging_folder: str, files: list[FileToRead], known: Bookmarks, extraction: Extraction
) -> Iterator[SpanBatch]:
    """The workers decode the next round while the writer stores this one. Bookmarks come after all their spans."""
    folder = f"{staging_folder.rstrip('/')}/callshape-{uuid.uuid4().hex}"
    shares = list(decoding.shares(files, known, extraction))
    rounds = [shares[first : first + SHARES_A_ROUND] for first in range(0, len(shares), SHARES_A_ROUND)]

    def start_decoding(number: int) -> list[Pending]:
        own = rounds[number] if number < len(rounds) else []
        buckets = max(
            _FEWEST_BUCKETS, math.ceil(sum(share.size for share in own) / decoding.SHARE_BYTES / _SHARES_A_BUCKET)
        )
        return [
            submit(decoding.decode_share, {"share": share, "buckets": buckets, "folder": f"{folder}/{number}"})
            for share in own
        ]

    try:
        pending = start_decoding(0)
        for number in range(len(rounds)):
            dealt: list[decoding.Dealt] = [share.result() for share in pending]
            buckets = [
                [url for urls in bucket for url in urls] for bucket in zip(*(d.urls for d in dealt), strict=True)
            ]
            merges = [
                submit(merging.merge_bucket, {"bucket": merging.Bucket(urls, job), "folder": f"{folder}/{number}"})
                for urls in buckets
                if urls
            ]
            pending = start_decoding(number + 1)
            yield from (merging.collect(merge.result()) for merge in merges)
            yield from (share.rest for share in dealt)
            with suppress(FileNotFoundError):
                staging.clear(f"{folder}/{number}")
    finally:
        with suppress(FileNotFoundError):
            staging.clear(folder)
