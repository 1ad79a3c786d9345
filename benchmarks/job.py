"""The whole job: decode, store, calibrate, publish."""

import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks.measure import CALLSHAPE, ask, measure, run_job, stored_spans
from benchmarks.traffic import BATCH, INPUTS, MILLION, requests, single_calls, write_traffic


def against_a_plain_loop(scratch: Path) -> Iterator[str]:
    for name, as_json, fat in INPUTS:
        path, home = write_traffic(scratch / "traces", requests(MILLION, as_json=as_json, fat=fat)), scratch / name
        plain = measure(sys.executable, "-m", "benchmarks.plain_loop", path)
        first, again = run_job(home, path), run_job(home, path)
        assert stored_spans(home) == MILLION
        yield (
            f"{name}: {first.seconds:.1f} s, {plain.seconds / first.seconds:.2f} times the plain loop, "
            f"{first.peak_mb:.0f} MB; nothing new {again.seconds / first.seconds:.2f} of that"
        )


def with_a_dimension(scratch: Path) -> Iterator[str]:
    path, home = write_traffic(scratch / "traces", requests(MILLION)), scratch / "home"
    (config := scratch / "callshape.toml").write_text('[dimensions]\nrelease = "app.release"')
    plain, ours = measure(sys.executable, "-m", "benchmarks.plain_loop", path), run_job(home, path, "--config", config)
    yield f"{ours.seconds:.1f} s, {plain.seconds / ours.seconds:.2f} times the plain loop, {ours.peak_mb:.0f} MB"


def a_small_run(scratch: Path) -> Iterator[str]:
    path = write_traffic(scratch / "traces", requests(BATCH))
    yield f"{BATCH} spans: {median(run_job(scratch / str(number), path).seconds for number in range(5)):.1f} s"


def one_more_day(scratch: Path) -> Iterator[str]:
    stream = requests(MILLION + MILLION // 30)
    month = write_traffic(scratch / "month", islice(stream, MILLION // BATCH))
    day = write_traffic(scratch / "day", stream)
    run_job(scratch / "grown", month)
    added, whole = run_job(scratch / "grown", month, day), run_job(scratch / "whole", month, day)
    grown, rebuilt = (ask(scratch / home, "show", "--json")["patterns"] for home in ("grown", "whole"))
    yield f"{added.seconds:.1f} s, {added.seconds / whole.seconds:.2f} of a rebuild; same table: {grown == rebuilt}"


def ten_times_the_spans(scratch: Path) -> Iterator[str]:
    """The window is long enough to hold them all."""
    per_span = []
    for spans in (MILLION, 10 * MILLION):
        path, home = write_traffic(scratch / "traces", requests(spans)), scratch / str(spans)
        first, again = run_job(home, path, days=400), run_job(home, path, days=400)
        assert stored_spans(home) == spans
        per_span.append(first.seconds / spans)
        yield (
            f"{spans:,} spans: {first.seconds:.0f} s ({per_span[-1] / per_span[0] - 1:+.0%} a span), "
            f"{max(first.peak_mb, again.peak_mb):.0f} MB, {(home / 'writer.duckdb').stat().st_size / spans:.0f} bytes "
            f"a span; nothing new {again.seconds:.1f} s"
        )


def ten_million_units(scratch: Path) -> Iterator[str]:
    path, home = write_traffic(scratch / "traces", single_calls(10**7, 30)), scratch / "home"
    first, again = run_job(home, path), run_job(home, path)
    units = sum(row["traces"] for row in ask(home, "show", "--json")["patterns"])
    night = f"nothing new {again.seconds:.1f} s, {again.peak_mb:.0f} MB"
    yield f"{units:,} in the window: {first.seconds:.0f} s, {first.peak_mb:.0f} MB; {night}"


def many_small_files(scratch: Path) -> Iterator[str]:
    (folder := scratch / "small").mkdir()
    for number, request in enumerate(requests(1_000_000, batch=50)):
        (folder / f"{number}.binpb").write_bytes(request)
    big = run_job(scratch / "one", write_traffic(scratch / "big", requests(1_000_000)))
    small = run_job(scratch / "many", folder)
    assert stored_spans(scratch / "many") == 1_000_000
    yield f"20,000 files: {small.seconds:.1f} s, {small.seconds / big.seconds:.2f} times one file"


def start_up(scratch: Path) -> Iterator[str]:
    def typical(*command: str | Path) -> float:
        times = []
        for _ in range(15):
            began = time.perf_counter()
            subprocess.run(command, capture_output=True, check=True)
            times.append(time.perf_counter() - began)
        return median(times)

    run_job(scratch, write_traffic(scratch / "traces", requests(10 * BATCH)))
    bare = typical(sys.executable, "-c", "import pydantic")
    for command in ("--help", "show", "feed"):
        seconds = typical(*CALLSHAPE, "--home", scratch, command)
        yield f"{command}: {seconds * 1000:.0f} ms, {seconds / bare:.1f} times `import pydantic`"
