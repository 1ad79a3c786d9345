"""The whole job beside `tokenbill ingest`, which is installed in an environment of its own."""

import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import chdir, closing
from pathlib import Path

from benchmarks.measure import ask, measure, run_job
from benchmarks.traffic import MILLION, requests, write_traffic

_PEER = "tokenbill==0.2.0"


def beside_tokenbill(scratch: Path) -> Iterator[str]:
    path = write_traffic(scratch / "traces.jsonl", requests(MILLION // 10, as_json=True))
    with chdir(scratch):
        for command in (
            ["uv", "venv", "peer"],
            ["uv", "pip", "install", "--python", "peer", _PEER],
            ["peer/bin/tokenbill", "init"],
        ):
            subprocess.run(command, check=True, capture_output=True)
        theirs = measure("peer/bin/tokenbill", "ingest", path, "--db", "peer.db")
    ours = run_job(scratch / "home", path)
    with closing(sqlite3.connect(scratch / "peer.db")) as db:
        [(their_calls,)] = db.execute("select count(*) from inferences")
    our_calls = ask(scratch / "home", "sql", "select count(*) as n from calls", "--json")[0]["n"]
    yield (
        f"{ours.seconds:.1f} s against {theirs.seconds:.1f} s: {theirs.seconds / ours.seconds:.1f} times as fast; "
        f"{our_calls:,} calls against {their_calls:,}"
    )
