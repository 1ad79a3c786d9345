"""The receiver's limits on memory."""

import ctypes
import gc
from typing import NamedTuple

import psutil

_MB = 1 << 20
_DEFAULT_REQUEST_BYTES = 64 * _MB
_DECODING_FACTOR = 7  # real traffic takes up to this many times its size to decode

_THIS_PROCESS = psutil.Process()
_LIBC = ctypes.CDLL(None)


class MemoryLimits(NamedTuple):
    """In resident bytes. They are checked every few milliseconds, so they stay short of the 800 MB that is promised."""

    decoder: int  # the decoding process
    grpc_reads: int  # what gRPC requests that are still arriving may add to the server, unless there is only one
    total: int  # both processes


def memory_limits(max_request_bytes: int) -> MemoryLimits:
    more = max(0, max_request_bytes - _DEFAULT_REQUEST_BYTES)
    return MemoryLimits(
        decoder=500 * _MB + _DECODING_FACTOR * more,
        grpc_reads=24 * _MB,
        total=660 * _MB + (_DECODING_FACTOR + 2) * more,
    )


def resident_bytes() -> int:
    return int(_THIS_PROCESS.memory_info().rss)


def release_free_memory() -> None:
    """Frees the bodies that refusals' tracebacks still hold, and has glibc give freed memory back to the system."""
    gc.collect()
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)
