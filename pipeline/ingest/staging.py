"""Decoding on other machines: each takes a share of the files, and leaves payload-free Parquet behind."""

import io
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from callshape.pipeline.core.home import is_remote
from callshape.pipeline.ingest.batch import SpanBatch
from callshape.pipeline.ingest.extraction import Extraction
from callshape.pipeline.ingest.read_files import decode_batch, read_files
from callshape.pipeline.ingest.sources.bookmarks import Bookmarks
from callshape.pipeline.ingest.sources.listing import FileToRead, file_system

_SHARE_BYTES, _SHARE_FILES = 64 << 20, 200
_FEWEST_SHARES = 8


class Share:
    """The files that one worker decodes. Not a dataclass, since Prefect would inspect each of its fields."""

    def __init__(self, files: list[FileToRead], known: Bookmarks, extraction: Extraction) -> None:
        self.files, self.known, self.extraction = files, known, extraction


@dataclass(frozen=True)
class Staged:
    urls: list[str]
    rest: SpanBatch  # without its frames


def shares(files: list[FileToRead], known: Bookmarks, extraction: Extraction) -> Iterator[Share]:
    most_files = min(_SHARE_FILES, max(1, len(files) // _FEWEST_SHARES))
    share, size = [], 0
    for wanted in files:
        share.append(wanted)
        size += wanted.file.size
        if size >= _SHARE_BYTES or len(share) == most_files or wanted is files[-1]:
            yield Share(share, known.of_files(file for file, _ in share), extraction)
            share, size = [], 0


def decode_to_staging(share: Share, folder: str) -> list[Staged]:
    """Decodes a share into Parquet files in `folder`. Their names are random, so a retry never meets a partial one."""
    system, staged = file_system(folder), []
    if not is_remote(folder):
        system.makedirs(folder, exist_ok=True)
    for raw in read_files(share.files, share.known, share.extraction.id):
        batch = decode_batch(raw, share.extraction)
        urls = [f"{folder}/{uuid.uuid4().hex}.parquet" for _ in batch.frames]
        for url, frame in zip(urls, batch.frames, strict=True):
            frame.write_parquet(data := io.BytesIO())
            system.pipe_file(url, data.getvalue())
        staged.append(Staged(urls, replace(batch, frames=[])))
    return staged


def collect(staged: list[Staged]) -> Iterator[SpanBatch]:
    for part in staged:
        yield replace(part.rest, frames=[pl.read_parquet(file_system(url).cat_file(url)) for url in part.urls])


def clear(folder: str) -> None:
    system = file_system(folder)
    system.invalidate_cache()
    system.rm(folder, recursive=True)
