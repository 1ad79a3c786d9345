"""Decodes on this machine's cores, while the writer stores what is done."""

import atexit
import gc
from collections import deque
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor

from callshape_pipeline.core.errors import CallshapeError
from callshape_pipeline.ingest.batch import SpanBatch
from callshape_pipeline.ingest.extraction import Extraction
from callshape_pipeline.ingest.sources.bookmarks import Bookmarks
from callshape_pipeline.ingest.sources.listing import FileToRead

_BYTES_WORTH_PROCESSES = 100 << 20
_WRITER_MB, _HELPER_MB = 800, 350
_BATCHES_AHEAD = 5  # for each helper: enough to keep it busy while the writer commits
_OBJECTS_A_COLLECTION = 50_000  # Python's default would collect garbage all through a helper's imports
_HELPER_ENV = {
    **dict.fromkeys(["POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"),
    # Each batch needs the memory that the last one freed, so glibc should keep it.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
    # Huge pages, where the system offers them, save most page faults.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "MALLOC_TOP_PAD_": str(32 << 20),
    "POLARS_THP": "1",
}


def decode_locally(
    files: list[FileToRead], known: Bookmarks, extraction: Extraction, memory_mb: int
) -> Iterator[SpanBatch]:
    pool, helpers = _pool(sum(file.size for file, _ in files), memory_mb)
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


def _pool(size: int, memory_mb: int) -> tuple[Executor, int]:
    """An executor and its number of workers: processes for a large input, else one thread.

    Decoding holds the GIL, and processes take a second to start.
    """
    if size > _BYTES_WORTH_PROCESSES:
        import loky

        if (helpers := min(loky.cpu_count(), (memory_mb - _WRITER_MB) // _HELPER_MB)) > 1:
            return loky.ProcessPoolExecutor(helpers, env=_HELPER_ENV, initializer=_start_helper), helpers
    return ThreadPoolExecutor(1), 1


def _start_helper() -> None:
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    atexit.register(gc.freeze)  # the writer waits for its exit
