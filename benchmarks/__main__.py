"""Runs the benchmarks, and prints their figures."""

import argparse
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import (
    changes,
    forecasts,
    growth,
    incidents,
    job,
    judges,
    peer,
    savings,
    service,
    spend,
    statements,
    writer,
)

BENCHMARKS: dict[str, Callable[[Path], Iterator[str]]] = {
    "job": job.against_a_plain_loop,
    "dimension": job.with_a_dimension,
    "small": job.a_small_run,
    "day": job.one_more_day,
    "loads": growth.small_loads,
    "many": growth.ten_times_as_many,
    "scale": job.ten_times_the_spans,
    "units": job.ten_million_units,
    "peer": peer.beside_tokenbill,
    "files": job.many_small_files,
    "writer": writer.shares_of_cpu,
    "start": job.start_up,
    "receiver": service.throughput,
    "kills": service.under_kills,
    "intervals": forecasts.interval_coverage,
    "days": changes.coverage_over_days,
    "changes": changes.change_detection,
    "alarms": incidents.alarms,
    "spend": spend.forecast_error,
    "series": spend.on_real_series,
    "sessions": savings.on_real_sessions,
    "caps": savings.on_real_runs,
    "statements": statements.a_year_of_statements,
    "judges": judges.on_real_verdicts,
    "held-out": forecasts.held_out_error,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all of: {', '.join(BENCHMARKS)}")
    parser.add_argument("--runs", help="a folder of real agent runs, for `intervals`, `held-out` and `caps`")
    parser.add_argument("--series", help="a CSV of real daily series, for `series`")
    parser.add_argument("--sessions", help="a CSV of real sessions, for `sessions`")
    parser.add_argument("--verdicts", help="a CSV of real verdicts by people and a judge, for `judges`")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    if arguments.runs:
        os.environ[forecasts.RUNS_VARIABLE] = arguments.runs
    if arguments.series:
        os.environ[spend.SERIES_VARIABLE] = arguments.series
    if arguments.sessions:
        os.environ[savings.SESSIONS_VARIABLE] = arguments.sessions
    if arguments.verdicts:
        os.environ[judges.VERDICTS_VARIABLE] = arguments.verdicts
    for name in arguments.names or BENCHMARKS:
        with TemporaryDirectory() as scratch:
            for line in BENCHMARKS[name](Path(scratch)):
                print(f"{name}: {line}", flush=True)


main()
