"""Decodes on this machine's cores, while the writer stores what is done."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future

from callshape_pipeline.core.errors import CallshapeError
from callshape_pipeline.ingest.batch import SpanBatch
from callshape_pipeline.ingest.extraction import Extraction
from callshape_pipeline.ingest.helper_pool import helper_pool
from callshape_pipeline.ingest.sources.bookmarks import Bookmarks
from callshape_pipeline.ingest.sources.listing import FileToRead

_BATCHES_AHEAD = 5  # for each helper: enough to keep it busy while the writer commits


def decode_locally(
    files: list[FileToRead], known: Bookmarks, extraction: Extraction, memory_mb: int
) -> Iterator[SpanBatch]:
    pool, helpers = helper_pool(sum(file.size for file, _ in files), memory_mb)
    pool.submit(int)  # starts the helpers
    # Imported late: a run with nothing new needs no decoder.
    from callshape_pipeline.ingest.read_files import decode_compactly, read_files

    batches = read_files(files, known, extraction.id)
    running: deque[Future[SpanBatch]] = deque()
    try:
        for batch in batches:
            running.append(pool.submit(decode_compactly, batch, extraction))
            if len(running) >= helpers * _BATCHES_AHEAD:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except BrokenExecutor:
        raise CallshapeError("a decoding process died, perhaps for lack of memory. Run again") from None
    finally:
        for future in running:
            future.cancel()
        pool.shutdown()
