"""Where one writer is the limit: the job's time if a cluster made decoding free."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.traffic import INPUTS, MILLION, requests, write_traffic
from callshape.flows.order import Tasks, run_steps
from callshape.pipeline.ingest import staging
from callshape.pipeline.ingest.extraction import extraction_for
from callshape.pipeline.ingest.sources.bookmarks import Bookmarks
from callshape.pipeline.ingest.sources.listing import FileToRead, find_files
from callshape.pipeline.make_job import make_job


def without_decoding(scratch: Path) -> Iterator[str]:
    for name, as_json, fat in INPUTS:
        path = write_traffic(scratch / "traces", requests(MILLION, as_json=as_json, fat=fat))
        decoding, writing = _seconds_apart(path, scratch / name)
        yield (
            f"{name}: a worker decodes {MILLION / decoding:,.0f} spans a CPU-second, and the writer does the rest at "
            f"{MILLION / writing:,.0f} a second, so {decoding / writing:.1f} workers keep it busy"
        )


def _seconds_apart(path: Path, scratch: Path) -> tuple[float, float]:
    job = make_job([path], as_of="latest", home=scratch / "home")
    files = [FileToRead(file, None) for file in find_files(str(path), job.home.path).files]

    began = time.process_time()
    share = staging.Share(files, Bookmarks([]), extraction_for(job.config))
    staged = staging.decode_to_staging(share, str(scratch / "staging"))
    decoding = time.process_time() - began

    began = time.perf_counter()
    run_steps(job, Tasks(), lambda *_: staging.collect(staged))
    return decoding, time.perf_counter() - began
