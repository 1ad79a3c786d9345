"""Reads what is new in files, as batches of records, and decodes those. It needs no store, so any worker can."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import BinaryIO, NamedTuple

import polars as pl

from callshape_pipeline.core.home import is_remote
from callshape_pipeline.ingest.batch import SpanBatch, packed
from callshape_pipeline.ingest.extraction import Extraction
from callshape_pipeline.ingest.framing.binary import frame_runs
from callshape_pipeline.ingest.framing.compression import unpacked
from callshape_pipeline.ingest.framing.cursor import CHUNK_BYTES, Cursor
from callshape_pipeline.ingest.framing.json_documents import line_runs
from callshape_pipeline.ingest.framing.records import MAX_RECORD_BYTES, BadRecord, Encoding, Place, Problem, Record
from callshape_pipeline.ingest.framing.split import split_records
from callshape_pipeline.ingest.framing.tables import table_rows
from callshape_pipeline.ingest.sources.bookmarks import Bookmark, Bookmarks, checksums, is_regular_file
from callshape_pipeline.ingest.sources.listing import FileToRead, open_file
from callshape_pipeline.ingest.sources.prefetch import with_openers

BATCH_BYTES = 18 << 20  # prompts favour larger batches, and spans without them smaller ones
UNKNOWN_LINE = 0  # in a bookmark of a file that was cut without counting its lines. Places in it are bytes
_HEAD_BYTES = 4096
_RECORD_OVERHEAD_BYTES = 256  # so that a batch of tiny records is bounded too

_RunFinder = Callable[[BinaryIO, int, int, int], Iterator[tuple[int, int]]]


class _Origin(NamedTuple):
    """Where a record came from."""

    path: str
    place: Place
    pattern: str | None


class ByteRange(NamedTuple):
    """Whole records of a file. A worker reads them itself, which is cheaper than being sent them."""

    mark: Bookmark
    head: int  # a checksum of the file's first bytes, which tells if it was rotated meanwhile
    start: int
    end: int


@dataclass
class RawBatch:
    """Records that are not decoded yet: either their bytes, or a range of a file."""

    records: dict[Encoding, list[tuple[_Origin, bytes]]] = field(default_factory=dict)
    byte_range: ByteRange | None = None
    problems: list[Problem] = field(default_factory=list)
    bookmarks: list[Bookmark] = field(default_factory=list)  # of the files that end in this batch
    size: int = 0  # of the records, unpacked
    file_bytes: int = 0  # read from files, for the progress bar

    def add(self, mark: Bookmark, record: Record | BadRecord) -> None:
        place = record.place._replace(line=None) if mark.line == UNKNOWN_LINE else record.place
        if isinstance(record, BadRecord):
            self.problems.append(Problem.at(mark.path, place, record.cause))
        else:
            origin = _Origin(mark.path, place, mark.pattern)
            self.records.setdefault(record.encoding, []).append((origin, record.data))
            self.size += len(record.data) + _RECORD_OVERHEAD_BYTES

    def take(self) -> "RawBatch":
        """Returns what the batch holds, and leaves it empty."""
        full = replace(self)
        vars(self).update(vars(RawBatch()))
        return full


def read_files(files: Iterable[FileToRead], known: Bookmarks, extraction_id: int) -> Iterator[RawBatch]:
    """Small files share a batch, and a large one fills several. A file that cannot be read becomes a problem."""
    batch = RawBatch()
    for to_read, opened in with_openers(files):
        try:
            with opened() as stream:
                mark = known.resume(to_read, stream, extraction_id)
                for byte_range in [] if is_remote(mark.path) else _byte_ranges(mark, stream, [frame_runs]):
                    yield RawBatch(byte_range=byte_range, file_bytes=byte_range.end - byte_range.start)
                    mark = mark._replace(read_to=byte_range.end)
                yield from _fill(batch, mark, stream)
        except OSError as error:
            batch.problems.append(Problem.unreadable(to_read.file.path, error))
    yield batch


def split_file(to_read: FileToRead, known: Bookmarks, extraction_id: int) -> tuple[list[ByteRange], Bookmark]:
    """Cuts a file into ranges for other machines, without reading it. Also returns where its rest starts."""
    with open_file(to_read.file.path) as stream:
        mark = known.resume(to_read, stream, extraction_id)
        uncounted = mark._replace(line=UNKNOWN_LINE)
        ranges = list(_byte_ranges(uncounted, stream, [frame_runs, line_runs]))
    return ranges, uncounted._replace(read_to=ranges[-1].end) if ranges else mark


def read_rest(mark: Bookmark) -> Iterator[RawBatch]:
    batch = RawBatch()
    with open_file(mark.path) as stream:
        yield from _fill(batch, mark, stream)
    yield batch


def decode_batch(batch: RawBatch, extraction: Extraction) -> SpanBatch:
    from callshape_pipeline.ingest.decode import decode  # imported late: a writer that has helpers only reads

    if byte_range := batch.byte_range:
        for record in split_records(Cursor(_read_range(byte_range), byte_range.start)):
            batch.add(byte_range.mark, record)
    frames, problems, evaluations = [], list(batch.problems), []
    for encoding, records in batch.records.items():
        spans, found, judged = decode(encoding, [data for _, data in records], extraction)
        evaluations += [evaluation for _, evaluation in judged]
        origins = [origin for origin, _ in records]
        problems += [Problem.at(origins[p.record].path, origins[p.record].place, p.cause) for p in found]
        patterns = pl.Series("file_pattern", [origin.pattern for origin in origins], pl.String)
        frames.append(spans.with_columns([patterns.gather(spans["record"])] if patterns.count() else []).drop("record"))
    return SpanBatch(frames, problems, batch.bookmarks, batch.file_bytes, evaluations)


def decode_compactly(batch: RawBatch, extraction: Extraction) -> SpanBatch:
    """As `decode_batch`, in the form that is cheapest to send between processes."""
    return packed(decode_batch(batch, extraction))


def _byte_ranges(mark: Bookmark, stream: BinaryIO, finders: list[_RunFinder]) -> Iterator[ByteRange]:
    """Cuts a large, uncompressed file into ranges, as far as the first finder that knows its framing gets."""
    if mark.size - mark.read_to <= BATCH_BYTES:
        return
    head = checksums(stream, _HEAD_BYTES)[0]
    for find_runs in finders:
        end = None
        for start, end in find_runs(stream, mark.read_to, mark.size, BATCH_BYTES):
            if end - start > MAX_RECORD_BYTES:
                return
            yield ByteRange(mark, head, start, end)
        if end:
            return


def _read_range(byte_range: ByteRange) -> Iterator[bytes]:
    """In small pieces, which a cursor copies far more cheaply than one large one."""
    mark, head, start, end = byte_range
    with open_file(mark.path) as stream:
        stream.seek(start)
        while start < end and (piece := stream.read(min(CHUNK_BYTES, end - start))):
            start += len(piece)
            yield piece
        if start < end or checksums(stream, _HEAD_BYTES)[0] != head:
            raise OSError(f"{mark.path} was rotated while it was being read")


def _fill(batch: RawBatch, mark: Bookmark, stream: BinaryIO) -> Iterator[RawBatch]:
    """Adds a file's records from the bookmark on, and its new bookmark. Yields each full batch."""
    if is_regular_file(mark.path, stream):
        stream.seek(mark.read_to)
    packed = Cursor(iter(lambda: stream.read(CHUNK_BYTES), b""), mark.read_to, mark.line)
    plain = unpacked(packed)
    read_to, line, counted = mark.read_to, mark.line, mark.read_to
    seekable = stream if plain is packed and is_regular_file(mark.path, stream) else None
    rows = table_rows(plain, seekable) if not mark.read_to else None
    for record in rows or split_records(plain):
        batch.add(mark, record)
        if isinstance(record, Record):
            read_to, line = plain.offset, mark.line and plain.line
        if batch.size >= BATCH_BYTES:
            batch.file_bytes, counted = batch.file_bytes + packed.offset - counted, packed.offset
            yield batch.take()
    batch.file_bytes += packed.offset - counted
    if is_regular_file(mark.path, stream):
        if rows or plain is not packed or is_remote(mark.path):  # such a file can only be read from its start
            read_to, line = 0, 1
        head, tail = checksums(stream, read_to)
        batch.bookmarks.append(mark._replace(read_to=read_to, line=line, head=head, tail=tail))
