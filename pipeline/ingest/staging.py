"""Decoding on other machines: each takes a share of the files, and leaves payload-free Parquet behind."""

import io
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from callshape.pipeline.ingest.batch import Batch
from callshape.pipeline.ingest.bookmarks import Bookmarks
from callshape.pipeline.ingest.read import decode_batch, read_files
from callshape.pipeline.ingest.reading import Reading
from callshape.pipeline.ingest.sources import Wanted, file_system, is_remote

_SHARE_BYTES, _SHARE_FILES = 64 << 20, 200
_FEWEST_SHARES = 8


class Share:
    """Not a dataclass, so that Prefect does not walk through it."""

    def __init__(self, files: list[Wanted], known: Bookmarks, reading: Reading) -> None:
        self.files, self.known, self.reading = files, known, reading


@dataclass(frozen=True)
class Staged:
    urls: list[str]
    rest: Batch  # without its frames


def shares(files: list[Wanted], known: Bookmarks, reading: Reading) -> Iterator[Share]:
    most_files = min(_SHARE_FILES, max(1, len(files) // _FEWEST_SHARES))
    share, size = [], 0
    for wanted in files:
        share.append(wanted)
        size += wanted.file.size
        if size >= _SHARE_BYTES or len(share) == most_files or wanted is files[-1]:
            yield Share(share, known.of_files(file for file, _ in share), reading)
            share, size = [], 0


def decode_to_staging(share: Share, folder: str) -> list[Staged]:
    """Names are random, so a worker that died leaves nothing that its successor's result points at."""
    system, staged = file_system(folder), []
    if not is_remote(folder):
        system.makedirs(folder, exist_ok=True)
    for undecoded in read_files(share.files, share.known, share.reading.id):
        batch = decode_batch(undecoded, share.reading)
        urls = [f"{folder}/{uuid.uuid4().hex}.parquet" for _ in batch.frames]
        for url, frame in zip(urls, batch.frames, strict=True):
            frame.write_parquet(data := io.BytesIO())
            system.pipe_file(url, data.getvalue())
        staged.append(Staged(urls, replace(batch, frames=[])))
    return staged


def collect(staged: list[Staged]) -> Iterator[Batch]:
    for part in staged:
        yield replace(part.rest, frames=[pl.read_parquet(file_system(url).cat_file(url)) for url in part.urls])


def clear(folder: str) -> None:
    system = file_system(folder)
    system.invalidate_cache()
    system.rm(folder, recursive=True)
