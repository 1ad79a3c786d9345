"""The processes that help to decode a large input. Decoding holds the GIL, so threads would not do."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module

from callshape_pipeline.core.home import is_remote
from callshape_pipeline.core.variables import with_variables
from callshape_pipeline.ingest.sources.listing import file_if_present

BYTES_WORTH_PROCESSES = 100 << 20
_WRITER_MB, _HELPER_MB = 800, 350
_DECODERS = ["callshape_pipeline.ingest.read_files", "callshape_pipeline.ingest.decode"]
_OBJECTS_A_COLLECTION = 50_000  # Python's default would collect garbage all through the imports, and through JSON
_HELPER_ENV = {
    **dict.fromkeys(["POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"),
    "PYTHONSAFEPATH": "1",  # no file in the current folder may stand in for a module
    # Each batch needs the memory that the last one freed, so glibc should keep it.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
    # Huge pages, where the system offers them, save most page faults.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "MALLOC_TOP_PAD_": str(32 << 20),
    "POLARS_THP": "1",
}
_start_method = "loky"  # a new interpreter for each. Unlike Python's own methods, it never reruns a user's script


def preload_decoders(paths: Iterable[str], program: str) -> None:
    """For large files, has a fork server import the decoders and the `program`'s module, while this process goes on.

    Helpers are then forked from it, and import nothing. Where there can be no such server, they start as usual.
    """
    global _start_method
    size = sum(file.size for path in paths if not is_remote(path) and (file := file_if_present(path)))
    if size > BYTES_WORTH_PROCESSES and "forkserver" in multiprocessing.get_all_start_methods():
        from multiprocessing import forkserver

        with suppress(OSError), with_variables(_HELPER_ENV):
            forkserver.set_forkserver_preload([*_DECODERS, "loky", program])
            forkserver.ensure_running()
            _start_method = "forkserver"


def helper_pool(size: int, memory_mb: int) -> tuple[Executor, int]:
    """An executor and its number of workers: processes if so many bytes are worth their start, else one thread."""
    if size > BYTES_WORTH_PROCESSES:
        import loky

        if (helpers := min(loky.cpu_count(), (memory_mb - _WRITER_MB) // _HELPER_MB)) > 1:
            start = {"initializer": _start_helper, "initargs": [os.getpid()], "env": _HELPER_ENV}
            return loky.ProcessPoolExecutor(helpers, context=loky.backend.get_context(_start_method), **start), helpers
    return ThreadPoolExecutor(1), 1


def _start_helper(writer_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the writer stops it
    threading.Thread(target=_exit_with, args=[writer_pid], daemon=True).start()
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    for module in _DECODERS:
        import_module(module)
    gc.freeze()  # modules are no garbage, and searching them for some would slow each collection and the exit


def _exit_with(writer_pid: int) -> None:
    """Ends this helper once the writer is gone. After a kill it would otherwise wait for work for ever."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        psutil.Process(writer_pid).wait()
    os._exit(1)
