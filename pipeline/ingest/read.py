"""Reads what is new in files, as batches of records. Needs no store, so it runs on any worker."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

import polars as pl

from callshape.pipeline.ingest.bookmarks import Bookmark, Bookmarks, checksums
from callshape.pipeline.ingest.cursor import CHUNK_BYTES, Cursor
from callshape.pipeline.ingest.decode import decode
from callshape.pipeline.ingest.load import Batch, Problem
from callshape.pipeline.ingest.reading import Reading
from callshape.pipeline.ingest.records import Damage, Encoding, Record, UnreadableError
from callshape.pipeline.ingest.sources import STDIN, File, Wanted, is_remote, open_file
from callshape.pipeline.ingest.split_binary import binary_records, is_binary
from callshape.pipeline.ingest.split_json import json_records
from callshape.pipeline.ingest.unpack import unpacked

BATCH_BYTES = 12 << 20
_MAX_DAMAGED_IN_A_ROW = 10_000


class _Origin(NamedTuple):
    path: str
    place: str
    pattern: str | None


@dataclass
class Undecoded:
    records: dict[Encoding, list[tuple[_Origin, bytes]]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    bookmarks: list[Bookmark] = field(default_factory=list)  # of the files that end in this batch
    size: int = 0
    file_bytes: int = 0


def read_files(files: Iterable[Wanted], known: Bookmarks, reading_id: int) -> Iterator[Undecoded]:
    batch = Undecoded()
    for file, given in files:
        try:
            with open_file(file.path) as stream:
                mark = _start(file, given, stream, known, reading_id)
                source = Cursor(iter(lambda: stream.read(CHUNK_BYTES), b""), mark.read_to, mark.line)
                cursor, counted = unpacked(source), 0
                read_to, line = mark.read_to, mark.line
                for item in _records(cursor):
                    if isinstance(item, Damage):
                        batch.problems.append(Problem(file.path, item.place, item.cause))
                        continue
                    origin = _Origin(file.path, item.place, mark.pattern)
                    batch.records.setdefault(item.encoding, []).append((origin, item.data))
                    batch.size += len(item.data) + 256
                    read_to, line = cursor.offset, cursor.line
                    if batch.size >= BATCH_BYTES:
                        batch.file_bytes, counted = batch.file_bytes + source.offset - counted, source.offset
                        yield batch
                        batch = Undecoded()
                batch.file_bytes += source.offset - counted
                if _is_file(file, stream):
                    read_to = read_to if cursor is source and not is_remote(file.path) else 0
                    head, tail = checksums(stream, read_to)
                    batch.bookmarks.append(
                        mark._replace(read_to=read_to, line=line if read_to else 1, head=head, tail=tail)
                    )
        except (FileNotFoundError, PermissionError) as error:
            batch.problems.append(Problem(file.path, "start", f"cannot be read ({error.strerror}); run again"))
    yield batch


def decode_batch(batch: Undecoded, reading: Reading) -> Batch:
    frames, problems = [], list(batch.problems)
    for encoding, records in batch.records.items():
        spans, faults = decode(encoding, [data for _, data in records], reading)
        origins = [origin for origin, _ in records]
        problems += [Problem(origins[f.record].path, origins[f.record].place, f.cause) for f in faults]
        flags = pl.Series("flag", [origin.pattern for origin in origins], pl.String)
        frames.append(spans.with_columns(flags.gather(spans["record"])).drop("record"))
    return Batch(frames, problems, batch.bookmarks, batch.file_bytes)


def _is_file(file: File, stream: BinaryIO) -> bool:
    return file.path != STDIN and stream.seekable()


def _start(file: File, given: str | None, stream: BinaryIO, known: Bookmarks, reading_id: int) -> Bookmark:
    """Seeks to where reading should go on, and says so."""
    if not _is_file(file, stream):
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
        start = start._replace(read_to=earlier.read_to, line=earlier.line)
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
        yield Damage(f"byte {cursor.offset}", str(error))
