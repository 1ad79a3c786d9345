"""The receiver's inbox: one durable, payload-free segment file for each accepted batch."""

import os
import re
import time
import uuid
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from callshape_pipeline.core.home import Home, write_durably

_NAME = re.compile(r"\d+-\w+\.(?P<org>.+)\.(?P<extraction>\d+)\.(?P<checksum>\w{8})\.segment")
_DRAFT_SECONDS = 3600  # a draft this old is a killed receiver's, and was never acknowledged


class SegmentFile(NamedTuple):
    path: Path
    org: str
    extraction_id: int

    def is_intact(self, data: bytes) -> bool:
        return self.path.name.endswith(f".{zlib.crc32(data):08x}.segment")


def write_segment(home: Home, org: str, extraction_id: int, data: bytes) -> None:
    """Returns once the segment would survive a power cut."""
    name = f"{time.time_ns()}-{uuid.uuid4().hex[:12]}.{org}.{extraction_id}.{zlib.crc32(data):08x}.segment"
    write_durably(home.inbox / name, data)


def list_segments(home: Home) -> list[SegmentFile]:
    """Oldest first."""
    named = ((path, _NAME.fullmatch(path.name)) for path in sorted(home.inbox.glob("*.segment")))
    return [SegmentFile(path, name["org"], int(name["extraction"])) for path, name in named if name]


def has_segments(home: Home, org: str) -> bool:
    return any(segment.org == org for segment in list_segments(home))


def inbox_size(home: Home) -> tuple[int, int]:
    """Segments and bytes."""
    sizes = []
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(home.inbox) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                sizes += [entry.stat().st_size] if _NAME.fullmatch(entry.name) else []
    return len(sizes), sum(sizes)


def delete_segments(home: Home, names: Iterable[str]) -> None:
    """Call this only once a snapshot has their spans: a backup is the inbox and the snapshot."""
    for name in names:
        (home.inbox / name).unlink(missing_ok=True)
    for draft in home.inbox.glob(".*.draft"):
        with suppress(FileNotFoundError):
            if draft.stat().st_mtime < time.time() - _DRAFT_SECONDS:
                draft.unlink()
