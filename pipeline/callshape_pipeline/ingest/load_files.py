"""Loads files: decides which have anything new, has them decoded, and stores the result."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from callshape_pipeline.core.errors import UsageError
from callshape_pipeline.core.job import Job, SourceToRead
from callshape_pipeline.core.progress import progress
from callshape_pipeline.ingest.batch import SpanBatch
from callshape_pipeline.ingest.extraction import Extraction, extraction_for
from callshape_pipeline.ingest.load import LoadSummary, load
from callshape_pipeline.ingest.sources.bookmarks import Bookmark, Bookmarks
from callshape_pipeline.ingest.sources.listing import FileToRead, file_if_present, find_files
from callshape_pipeline.store.applied_config import retention_days
from callshape_pipeline.store.database import Database, fetch, query
from callshape_pipeline.store.writer import room_for_decoders

Decoder = Callable[[list[FileToRead], Bookmarks, Extraction], Iterable[SpanBatch]]


class EmptySourceError(UsageError):
    """A configured source holds no data at all."""


def load_source(db: Database, job: Job, source: SourceToRead, decoder: Decoder) -> LoadSummary:
    """Loads what is new in a source. Raises UsageError if it is missing, and OSError if it cannot be listed."""
    listings = [find_files(path, job.home.path) for path in source.paths]
    files = {file.path: file for listing in listings for file in listing.files}.values()
    listing_problems = [problem for listing in listings for problem in listing.problems]
    is_from_config = not job.paths
    if is_from_config and not listing_problems and not any(file.size for file in files):
        raise EmptySourceError("it is empty; check that the exporter writes there")
    summary = _load_changed(db, job, source.org, [FileToRead(file, source.pattern) for file in files], decoder)
    return summary + load(db, job, source.org, [SpanBatch(problems=listing_problems)])


def reload_outdated(db: Database, job: Job, org: str, decoder: Decoder) -> LoadSummary:
    """Reads known files again where a newer reader, or a config that names more attributes, could get more."""
    extraction_id = extraction_for(job.config).id
    paths = query(db, "ingest/outdated_files", org=org, extraction_id=extraction_id, days=retention_days(db, job))[
        "path"
    ]
    files = [FileToRead(file, pattern=None) for file in map(file_if_present, paths) if file]
    if not files:
        return LoadSummary()
    told = set(query(db, "ingest/list_problem_places", org=org).iter_rows())  # those are no news, and fail no run
    loaded = _load_changed(db, job, org, files, decoder)
    return replace(loaded, problems=[found for found in loaded.problems if (found.source, found.place) not in told])


def _load_changed(db: Database, job: Job, org: str, files: list[FileToRead], decoder: Decoder) -> LoadSummary:
    extraction, known = extraction_for(job.config), Bookmarks(fetch(db, Bookmark, "ingest/bookmarks", org=org))
    if not (changed := [file for file in files if known.needs_reading(file, extraction.id)]):
        return LoadSummary()
    size = sum(file.size for file, _ in changed)
    with room_for_decoders(db, job.config.memory_mb), progress("Reading traces", size or None) as advance:
        batches = _with_progress(decoder(changed, known, extraction), advance)
        return LoadSummary(files=len(changed)) + load(db, job, org, batches)


def _with_progress(batches: Iterable[SpanBatch], advance: Callable[[int], None]) -> Iterator[SpanBatch]:
    for batch in batches:
        advance(batch.file_bytes)
        yield batch
