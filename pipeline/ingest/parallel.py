"""Decodes on this machine's cores. The decoders hold the GIL, so helpers are processes."""

import itertools
from collections import deque
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future

from callshape.pipeline.errors import CallshapeError
from callshape.pipeline.ingest.bookmarks import Bookmarks
from callshape.pipeline.ingest.load import Batch
from callshape.pipeline.ingest.reading import Reading
from callshape.pipeline.ingest.sources import Wanted

_BATCHES_WORTH_HELPERS = 5
_WRITER_MB, _HELPER_MB = 800, 300
_BATCHES_AHEAD = 6  # for each helper: enough to keep it busy while the writer commits


def decode_here(files: list[Wanted], known: Bookmarks, reading: Reading, memory_mb: int) -> Iterator[Batch]:
    # Imported late: a run with nothing new needs no decoder.
    import loky

    from callshape.pipeline.ingest.read import decode_batch, read_files

    batches = read_files(files, known, reading.id)
    first = deque(itertools.islice(batches, _BATCHES_WORTH_HELPERS))
    helpers = min(loky.cpu_count(), (memory_mb - _WRITER_MB) // _HELPER_MB)
    is_worth_helpers = len(first) == _BATCHES_WORTH_HELPERS and helpers > 1
    batches = itertools.chain((first.popleft() for _ in range(len(first))), batches)
    if not is_worth_helpers:
        yield from (decode_batch(batch, reading) for batch in batches)
        return
    one_thread = {"POLARS_MAX_THREADS": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    pool = loky.ProcessPoolExecutor(helpers, env=one_thread)
    running: deque[Future[Batch]] = deque()
    try:
        for batch in batches:
            running.append(pool.submit(decode_batch, batch, reading))
            if len(running) >= helpers * _BATCHES_AHEAD:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except BrokenExecutor:
        raise CallshapeError("a decoding process died, perhaps for lack of memory. Run again") from None
    finally:
        pool.shutdown(kill_workers=True)
