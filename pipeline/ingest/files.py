"""Ingests files: decides which have anything new, has them decoded, and loads the result."""

from collections.abc import Callable, Iterable, Iterator

from callshape.pipeline.errors import UsageError
from callshape.pipeline.ingest.batch import Batch
from callshape.pipeline.ingest.bookmarks import Bookmark, Bookmarks
from callshape.pipeline.ingest.load import Loaded, load
from callshape.pipeline.ingest.reading import Reading
from callshape.pipeline.ingest.records import WHOLE_SOURCE, Problem
from callshape.pipeline.ingest.sources import Listing, Wanted, find_files, look_up
from callshape.pipeline.job import Job
from callshape.pipeline.progress import progress
from callshape.pipeline.store.database import Database, execute, query

Decoder = Callable[[list[Wanted], Bookmarks, Reading], Iterable[Batch]]


def ingest_files(db: Database, job: Job, org: str, reading: Reading, decoder: Decoder, total: Loaded) -> None:
    """Loads what is new in an org's sources, and the known files that were read in another way."""
    known = Bookmarks(Bookmark(*row) for row in query(db, "ingest/bookmarks", org=org).iter_rows())
    outdated = query(db, "ingest/outdated_files", org=org, reading_id=reading.id, days=job.retention_days)["path"]
    candidates = {file.path: Wanted(file, None) for file in map(look_up, outdated) if file}
    for path, pattern in job.paths_of(org):
        files, problems = _list_source(job, path)
        load(db, org, [Batch(problems=problems)], reading.id, True, total)
        candidates |= {file.path: Wanted(file, pattern) for file in files}
    wanted = [candidate for candidate in candidates.values() if _has_news(candidate, known, reading)]
    if wanted:
        total.files += len(wanted)
        with progress("Reading traces", sum(file.size for file, _ in wanted) or None) as advance:
            load(db, org, _watched(decoder(wanted, known, reading), advance), reading.id, True, total)
    if job.reads_sources and not job.paths:
        execute(db, "ingest/clear_source_problems", org=org, place=WHOLE_SOURCE, seen_at=total.started_at)


def _list_source(job: Job, path: str) -> Listing:
    """A configured source that yields nothing is a problem of the run. A mistyped argument is a usage error."""
    try:
        listing = find_files(path, job.home.path)
    except OSError as error:
        return Listing([], [Problem.unreadable(path, error)])
    except UsageError as error:
        if job.paths:
            raise
        return Listing([], [Problem(path, WHOLE_SOURCE, str(error))])
    if not job.paths and not listing.problems and not any(file.size for file in listing.files):
        listing.problems.append(Problem(path, WHOLE_SOURCE, "it is empty; check that the exporter writes there"))
    return listing


def _has_news(candidate: Wanted, known: Bookmarks, reading: Reading) -> bool:
    mark = known.by_path.get(candidate.file.path)
    return not mark or not mark.is_current(candidate.file, reading.id, candidate.pattern or mark.pattern)


def _watched(batches: Iterable[Batch], advance: Callable[[int], None]) -> Iterator[Batch]:
    for batch in batches:
        advance(batch.file_bytes)
        yield batch
