"""Times a command, and watches the memory of all its processes."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

CALLSHAPE = [sys.executable, "-m", "callshape"]


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def measure(*command: object) -> Cost:
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while True:
        try:
            code = process.wait(0.2)
            break
        except psutil.TimeoutExpired:
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]))
    if code:
        raise SystemExit(f"{command} exited {code}")
    return Cost(time.perf_counter() - began, peak / 1e6)


def run_job(home: Path, *paths: Path | str, days: int = 30) -> Cost:
    return measure(
        *CALLSHAPE, "run", *paths, "--home", home, "--as-of", "latest", "--window-days", days, "--no-prefect"
    )


def ask(home: Path, *arguments: str) -> Any:
    return json.loads(subprocess.run([*CALLSHAPE, *arguments, "--home", home], capture_output=True, check=True).stdout)


def stored_spans(home: Path) -> int:
    return int(ask(home, "sql", "select count(*) as n from spans", "--format", "json")[0]["n"])
