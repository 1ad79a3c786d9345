"""A large input is decoded by other processes, however they are started, and none outlives the run."""

import subprocess
import sys

import psutil
import pytest
from otlp import AS_OF, framed, many, protobuf, usage
from processes import eventually, running

from callshape_pipeline.ingest import helper_pool

# Takes any input for a large one, and notes each helper. With WAIT, it stops as they have decoded their first batch.
PROGRAM = """
import os, sys, time, loky, psutil
from callshape.cli.main import main
from callshape_pipeline.ingest import helper_pool, load

def store(*args, store=load._store_spans):
    started = psutil.Process().children(recursive=True)
    print(*(child.pid for child in started), file=open("started", "w"), flush=True)
    print(any(child.ppid() != os.getpid() for child in started), file=open("forked", "w"), flush=True)
    time.sleep(int(os.environ.get("WAIT", 0)))
    return store(*args)

helper_pool.BYTES_WORTH_PROCESSES, load.BATCH_SPANS, load.ROW_GROUP, load._store_spans = 0, 1, 1, store
loky.cpu_count = lambda: 2
if __name__ == "__main__":
    main()
"""


def job(app, source):
    app.write(framed(map(protobuf, many(30, [usage()], "rag", failures=3))), "traces/a.pb")
    (app.folder / "polars.py").write_text("raise SystemExit('a file of the user was imported')")
    return [
        sys.executable,
        app.write(PROGRAM.encode(), "bin/program.py"),
        "run",
        source,
        "--no-prefect",
        "--as-of",
        AS_OF,
    ]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["traces/a.pb", "traces"])
def test_helpers_give_the_same_table(app, new_app, source):
    done = subprocess.run(job(app, source), env=app.env, cwd=app.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    alone = new_app()
    alone.run(app.folder / "traces")
    assert app.json("show", "--json")["patterns"] == alone.table["patterns"]


@pytest.mark.parametrize("source", ["traces/a.pb", pytest.param("traces", marks=pytest.mark.slow)])
def test_no_helper_outlives_a_killed_run(app, source):
    with running(job(app, source), app.env | {"WAIT": "600"}, app.folder / "log") as process:
        is_forked = eventually(lambda: (app.folder / "forked").exists() and (app.folder / "forked").read_text(), 50)
        assert is_forked.strip() == str(source.endswith(".pb"))  # only a named file's size is known at the start
        started = [psutil.Process(int(pid)) for pid in (app.folder / "started").read_text().split()]
        process.kill()
        process.wait()
        alive = psutil.wait_procs(started, timeout=30)[1]
        assert (len(started) > 2, [own for own in alive if own.status() != psutil.STATUS_ZOMBIE]) == (True, [])


def test_a_small_input_or_little_memory_gets_no_process():
    large = helper_pool.BYTES_WORTH_PROCESSES + 1
    assert [helper_pool.helper_pool(*asked)[1] for asked in ((large - 1, 1500), (large, 1499))] == [1, 1]
