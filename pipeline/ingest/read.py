"""Reads what is new in files, as batches of records. Needs no store, so it runs on any worker."""

import os
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import BinaryIO, NamedTuple

import polars as pl

from callshape.pipeline.ingest.batch import Batch, compacted
from callshape.pipeline.ingest.bookmarks import Bookmark, Bookmarks, checksums
from callshape.pipeline.ingest.cursor import CHUNK_BYTES, Cursor
from callshape.pipeline.ingest.decode import decode
from callshape.pipeline.ingest.reading import Reading
from callshape.pipeline.ingest.records import (
    MAX_RECORD_BYTES,
    Damage,
    Encoding,
    Place,
    Problem,
    Record,
    UnreadableError,
)
from callshape.pipeline.ingest.sources import STDIN, File, Wanted, is_remote, open_file
from callshape.pipeline.ingest.split_binary import binary_records, frame_runs, is_binary
from callshape.pipeline.ingest.split_json import json_records
from callshape.pipeline.ingest.unpack import unpacked

BATCH_BYTES = 12 << 20
_MAX_DAMAGED_IN_A_ROW = 10_000


class _Origin(NamedTuple):
    path: str
    place: Place
    pattern: str | None


class _Run(NamedTuple):
    """Frames that whoever decodes them reads from the file, which is cheaper than being sent them."""

    mark: Bookmark
    inode: int
    start: int
    end: int


@dataclass
class Undecoded:
    records: dict[Encoding, list[tuple[_Origin, bytes]]] = field(default_factory=dict)
    run: _Run | None = None
    problems: list[Problem] = field(default_factory=list)
    bookmarks: list[Bookmark] = field(default_factory=list)  # of the files that end in this batch
    size: int = 0
    file_bytes: int = 0

    def add(self, mark: Bookmark, item: Record | Damage) -> None:
        if isinstance(item, Damage):
            self.problems.append(Problem.at(mark.path, item.place, item.cause))
        else:
            self.records.setdefault(item.encoding, []).append((_Origin(mark.path, item.place, mark.pattern), item.data))
            self.size += len(item.data) + 256

    def take(self) -> "Undecoded":
        """Returns what the batch holds, and leaves it empty."""
        full = replace(self)
        vars(self).update(vars(Undecoded()))
        return full


def read_files(files: Iterable[Wanted], known: Bookmarks, reading_id: int) -> Iterator[Undecoded]:
    batch = Undecoded()
    for file, given in files:
        try:
            with open_file(file.path) as stream:
                mark = _start(file, given, stream, known, reading_id)
                mark = yield from _runs(mark, stream)
                yield from _rest(mark, stream, batch)
        except OSError as error:
            batch.problems.append(Problem.unreadable(file.path, error))
    yield batch


def decode_batch(batch: Undecoded, reading: Reading) -> Batch:
    if batch.run:
        for item in _records(Cursor(iter([_read_run(batch.run)]), batch.run.start)):
            batch.add(batch.run.mark, item)
    frames, problems = [], list(batch.problems)
    for encoding, records in batch.records.items():
        spans, faults = decode(encoding, [data for _, data in records], reading)
        origins = [origin for origin, _ in records]
        problems += [Problem.at(origins[f.record].path, origins[f.record].place, f.cause) for f in faults]
        flags = pl.Series("flag", [origin.pattern for origin in origins], pl.String)
        frames.append(spans.with_columns(flags.gather(spans["record"])).drop("record"))
    return Batch(frames, problems, batch.bookmarks, batch.file_bytes)


def _runs(mark: Bookmark, stream: BinaryIO) -> Generator[Undecoded, None, Bookmark]:
    if mark.size - mark.read_to > BATCH_BYTES and not is_remote(mark.path):
        for start, end in frame_runs(stream, mark.read_to, mark.size, BATCH_BYTES):
            if end - start > MAX_RECORD_BYTES:
                break
            yield Undecoded(run=_Run(mark, os.fstat(stream.fileno()).st_ino, start, end), file_bytes=end - start)
            mark = mark._replace(read_to=end)
        stream.seek(mark.read_to)
    return mark


def _read_run(run: _Run) -> bytes:
    with open_file(run.mark.path) as stream:
        stream.seek(run.start)
        data = stream.read(run.end - run.start)
        if os.fstat(stream.fileno()).st_ino != run.inode or len(data) < run.end - run.start:
            raise OSError(f"{run.mark.path} was rotated while it was being read")
    return data


def _rest(mark: Bookmark, stream: BinaryIO, batch: Undecoded) -> Iterator[Undecoded]:
    """Fills `batch` from the bookmark on, and yields its content each time that it is full."""
    source = Cursor(iter(lambda: stream.read(CHUNK_BYTES), b""), mark.read_to, mark.line)
    cursor = unpacked(source)
    read_to, line, counted = mark.read_to, mark.line, mark.read_to
    for item in _records(cursor):
        batch.add(mark, item)
        if isinstance(item, Record):
            read_to, line = cursor.offset, cursor.line
        if batch.size >= BATCH_BYTES:
            batch.file_bytes, counted = batch.file_bytes + source.offset - counted, source.offset
            yield batch.take()
    batch.file_bytes += source.offset - counted
    if _is_file(mark.path, stream):
        if cursor is not source or is_remote(mark.path):
            read_to, line = 0, 1
        head, tail = checksums(stream, read_to)
        batch.bookmarks.append(mark._replace(read_to=read_to, line=line, head=head, tail=tail))


def _is_file(path: str, stream: BinaryIO) -> bool:
    return path != STDIN and stream.seekable()


def _start(file: File, given: str | None, stream: BinaryIO, known: Bookmarks, reading_id: int) -> Bookmark:
    """Seeks to where reading should go on, and says so."""
    if not _is_file(file.path, stream):
        return Bookmark(*file, reading_id, given, 0, 1, 0, 0)
    earlier = None if is_remote(file.path) else known.of_content(file.path, stream)
    remembered = earlier or known.by_path.get(file.path)
    start = Bookmark(*file, reading_id, given or (remembered.pattern if remembered else None), 0, 1, 0, 0)
    # A file that changed without growing was edited, and is read whole.
    if (
        earlier
        and (earlier.reading_id, earlier.pattern) == (reading_id, start.pattern)
        and (file.size > earlier.size or (file.size, file.stamp) == (earlier.size, earlier.stamp))
    ):
        start = start._replace(
            read_to=earlier.read_to, line=earlier.line, read_from=earlier.read_to, earlier_path=earlier.path
        )
    stream.seek(start.read_to)
    return start


def _records(cursor: Cursor) -> Iterator[Record | Damage]:
    damaged = 0
    try:
        for item in binary_records(cursor) if is_binary(cursor) else json_records(cursor):
            damaged = damaged + 1 if isinstance(item, Damage) else 0
            if damaged > _MAX_DAMAGED_IN_A_ROW:
                raise UnreadableError("too much is damaged, so the rest was set aside; export it again")
            yield item
        if cursor.failure:
            raise UnreadableError(cursor.failure)
    except UnreadableError as error:
        yield Damage(Place(cursor.offset), str(error))


def decode_compactly(batch: Undecoded, reading: Reading) -> Batch:
    return compacted(decode_batch(batch, reading))
