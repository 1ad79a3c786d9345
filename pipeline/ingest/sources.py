"""Finds the files behind paths, folders, globs and URLs, and opens them."""

import glob
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from callshape.pipeline.errors import CallshapeError, UsageError

STDIN = "-"
_STAMPS = ("ETag", "etag", "LastModified", "last_modified", "updated", "mtime", "created")


class File(NamedTuple):
    path: str
    size: int
    stamp: int  # changes when the content does, and survives a rename


class Wanted(NamedTuple):
    file: File
    pattern: str | None  # the --pattern given this time


def find_files(path: str, ignored: Path) -> list[File]:
    """Hidden files and the `ignored` folder are passed over, unless named outright."""
    if path == STDIN:
        return [File(STDIN, 0, 0)]
    return sorted(_remote_files(path) if is_remote(path) else _local_files(path, ignored.resolve()))


def look_up(path: str) -> File | None:
    """The file as it is now, if it is still there."""
    try:
        if is_remote(path):
            return _remote_file(path, file_system(path).info(path))
        return _local_file(path) if Path(path).is_file() else None
    except OSError:
        return None


def open_file(path: str) -> AbstractContextManager[BinaryIO]:
    if path == STDIN:
        return nullcontext(sys.stdin.buffer)
    return file_system(path).open(path, "rb") if is_remote(path) else Path(path).open("rb")


def is_remote(path: str) -> bool:
    return "://" in path


def file_system(url: str) -> Any:
    try:
        import fsspec

        return fsspec.url_to_fs(url)[0]
    except ImportError:
        raise UsageError(f"{url} needs its fsspec driver: for S3, install callshape with the `s3` extra") from None
    except ValueError:
        raise UsageError(f"{url}: fsspec knows no such protocol. Check the URL") from None


def _local_files(path: str, ignored: Path) -> Iterator[File]:
    named = Path(path).expanduser()
    matches = [named] if named.exists() else list(map(Path, glob.iglob(str(named), recursive=True)))  # noqa: PTH207
    if not matches:
        raise UsageError(f"no file or folder matches {path}. Check the path")
    seen = {ignored}  # links can make loops
    for match in matches:
        if not match.is_dir():
            yield _local_file(str(match.resolve() if match.is_file() else match))
            continue
        for folder, subfolders, names in os.walk(match.resolve(), onerror=_refuse, followlinks=True):
            seen.add(Path(folder).resolve())
            subfolders[:] = [s for s in subfolders if not s.startswith(".") and Path(folder, s).resolve() not in seen]
            files = (look_up(f"{folder}{os.sep}{name}") for name in names if not name.startswith("."))
            yield from filter(None, files)


def _refuse(error: OSError) -> None:
    raise CallshapeError(f"cannot list {error.filename}: {error.strerror}")


def _local_file(path: str) -> File:
    status = Path(path).stat()
    return File(path, status.st_size, status.st_mtime_ns)


def _remote_files(url: str) -> list[File]:
    system = file_system(url)
    system.invalidate_cache()
    try:
        entries = system.glob(url, detail=True) if glob.has_magic(url) else system.find(url, detail=True)
        if not entries and not system.exists(url):
            raise FileNotFoundError
    except FileNotFoundError:
        raise UsageError(f"nothing matches {url}. Check the bucket and the prefix") from None
    except Exception as error:  # each driver has errors of its own
        raise OSError(f"cannot list {url}: {error}") from None
    return [
        _remote_file(system.unstrip_protocol(name), entry)
        for name, entry in entries.items()
        if entry["type"] == "file" and not name.endswith("/")
    ]


def _remote_file(url: str, entry: dict[str, Any]) -> File:
    stamp = next((entry[key] for key in _STAMPS if entry.get(key)), "")
    return File(url, entry["size"], zlib.crc32(str(stamp).encode()))
