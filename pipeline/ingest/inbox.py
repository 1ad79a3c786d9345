"""The receiver's inbox: one durable, payload-free segment file for each accepted batch."""

import io
import itertools
import os
import re
import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
import polars as pl

from callshape.pipeline.home import Home, write_durably
from callshape.pipeline.ingest.batch import Batch, Problem
from callshape.pipeline.ingest.load import Loaded, load
from callshape.pipeline.ingest.reading import Reading
from callshape.pipeline.store.database import Database, execute

RECEIVER = "receiver"
_NAME = re.compile(r"\d+-\w+\.(?P<org>.+)\.(?P<reading>\d+)\.(?P<checksum>\w{8})\.segment")
_SEGMENTS_AT_ONCE = 1000
_DRAFT_SECONDS = 3600


class _Segment(msgspec.Struct):
    extras: list[str]
    problems: list[str]
    spans: bytes  # Arrow IPC


def write_segment(home: Home, org: str, spans: pl.DataFrame, problems: list[str], reading: Reading) -> int:
    """Returns its size, once it would survive a power cut."""
    columns = io.BytesIO()
    # String views, the newer layout, can carry the payload bytes that they were cut from.
    spans.write_ipc(columns, compression="lz4", compat_level=pl.CompatLevel.oldest())
    data = msgspec.msgpack.encode(_Segment(reading.extras, problems, columns.getvalue()))
    name = f"{time.time_ns()}-{uuid.uuid4().hex[:12]}.{org}.{reading.id}.{zlib.crc32(data):08x}.segment"
    write_durably(home.inbox / name, data)
    return len(data)


def inbox_size(home: Home) -> tuple[int, int]:
    """Segments and bytes."""
    sizes = []
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(home.inbox) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                sizes += [entry.stat().st_size] if _NAME.fullmatch(entry.name) else []
    return len(sizes), sum(sizes)


def load_inbox(db: Database, home: Home, current: Reading, total: Loaded) -> None:
    """Segments go only after their spans are committed; loading one twice changes nothing."""
    groups = defaultdict(list)
    for path in sorted(home.inbox.glob("*.segment")):
        if name := _NAME.fullmatch(path.name):
            groups[name["org"], int(name["reading"])].append(path)
    for (org, reading_id), paths in groups.items():
        remaining = iter(paths)
        while some := list(itertools.islice(remaining, _SEGMENTS_AT_ONCE)):
            load(db, org, _batches(db, some, reading_id), reading_id, reading_id == current.id, total)
            for path in some:
                path.unlink(missing_ok=True)
    for draft in home.inbox.glob(".*.draft"):  # a killed receiver's, never acknowledged
        with suppress(FileNotFoundError):
            if draft.stat().st_mtime < time.time() - _DRAFT_SECONDS:
                draft.unlink()


def _batches(db: Database, paths: list[Path], reading_id: int) -> Iterator[Batch]:
    is_recorded = False
    for path in paths:
        data = path.read_bytes()
        if not path.name.endswith(f".{zlib.crc32(data):08x}.segment"):
            aside = path.rename(path.with_suffix(".damaged"))
            yield Batch(problems=[Problem(str(aside), "start", "the segment is damaged; check the disk")])
            continue
        segment = msgspec.msgpack.decode(data, type=_Segment)
        if not is_recorded:
            execute(db, "ingest/record_reading", reading_id=reading_id, extras=segment.extras)
            is_recorded = True
        problems = [Problem(RECEIVER, "request", cause) for cause in segment.problems]
        yield Batch([pl.read_ipc(io.BytesIO(segment.spans))], problems)
