"""Ingests files: decides which have anything new, has them decoded, and loads the result."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from callshape.pipeline.ingest.batch import Batch
from callshape.pipeline.ingest.bookmarks import Bookmark, Bookmarks
from callshape.pipeline.ingest.load import Loaded, load
from callshape.pipeline.ingest.reading import Reading
from callshape.pipeline.ingest.sources import Wanted, find_files, look_up
from callshape.pipeline.progress import progress
from callshape.pipeline.store.database import Database, query

Decoder = Callable[[list[Wanted], Bookmarks, Reading], Iterable[Batch]]


def ingest_files(
    db: Database,
    org: str,
    paths: Sequence[tuple[str, str | None]],
    reading: Reading,
    decoder: Decoder,
    ignored: Path,
    total: Loaded,
) -> None:
    """Each path comes with its --pattern, or None."""
    known = Bookmarks(map(Bookmark._make, query(db, "ingest/bookmarks", org=org).iter_rows()))
    outdated = (look_up(mark.path) for mark in known.by_path.values() if mark.reading_id != reading.id)
    candidates = {file.path: Wanted(file, None) for file in outdated if file}
    for path, pattern in paths:
        candidates |= {file.path: Wanted(file, pattern) for file in find_files(path, ignored)}
    wanted = [candidate for candidate in candidates.values() if _has_news(candidate, known, reading)]
    if not wanted:
        return
    total.files += len(wanted)
    with progress("Reading traces", sum(file.size for file, _ in wanted) or None) as advance:
        load(db, org, _watched(decoder(wanted, known, reading), advance), reading.id, True, total)


def _has_news(candidate: Wanted, known: Bookmarks, reading: Reading) -> bool:
    mark = known.by_path.get(candidate.file.path)
    return not mark or not mark.is_current(candidate.file, reading.id, candidate.pattern or mark.pattern)


def _watched(batches: Iterable[Batch], advance: Callable[[int], None]) -> Iterator[Batch]:
    for batch in batches:
        advance(batch.file_bytes)
        yield batch
