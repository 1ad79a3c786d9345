"""Remembers how far each file was read, by its content, so that growing and rotated files lose nothing."""

import zlib
from collections.abc import Iterable
from typing import BinaryIO, NamedTuple

from callshape.pipeline.ingest.sources import File

_SAMPLE_BYTES = 4096


class Bookmark(NamedTuple):
    path: str
    size: int
    stamp: int
    reading_id: int
    pattern: str | None  # the --pattern that this file was given
    read_to: int  # where the last whole record ended; 0 where the file can only be read from its start
    line: int
    head: int  # checksums of the first bytes, and of those just before `read_to`
    tail: int
    # These two describe the reading that made the bookmark, and are not stored.
    read_from: int = 0
    earlier_path: str | None = None  # the name under which the file's start was read

    def is_current(self, file: File, reading_id: int, pattern: str | None) -> bool:
        return self[1:5] == (file.size, file.stamp, reading_id, pattern)


class Bookmarks:
    def __init__(self, marks: Iterable[Bookmark]) -> None:
        self.by_path = {mark.path: mark for mark in marks}
        self._by_head = {mark.head: mark for mark in self.by_path.values() if mark.read_to >= _SAMPLE_BYTES}

    def of_files(self, files: Iterable[File]) -> "Bookmarks":
        """Those that these files may need: their own, and those that they could have been renamed from."""
        own = (self.by_path.get(file.path) for file in files)
        return Bookmarks([*self._by_head.values(), *filter(None, own)])

    def of_content(self, path: str, stream: BinaryIO) -> Bookmark | None:
        """The bookmark of the file that this one continues, under whatever name."""
        if not self.by_path:
            return None
        for mark in (self.by_path.get(path), self._by_head.get(checksums(stream, _SAMPLE_BYTES)[0])):
            if mark and mark.read_to and checksums(stream, mark.read_to) == (mark.head, mark.tail):
                return mark
        return None


def checksums(stream: BinaryIO, end: int) -> tuple[int, int]:
    def checksum(start: int) -> int:
        stream.seek(start)
        sample = stream.read(min(end, _SAMPLE_BYTES))
        return zlib.crc32(sample) << 31 ^ zlib.adler32(sample)

    return (checksum(0), checksum(max(0, end - _SAMPLE_BYTES))) if end else (0, 0)
