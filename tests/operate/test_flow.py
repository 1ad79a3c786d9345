"""The job as a real Prefect flow, on its temporary server."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from otlp import AS_OF, MARKER, json_lines, many, usage
from processes import command, free_port, webhook


@pytest.mark.slow
def test_the_demo_is_a_quiet_flow_with_tasks_and_an_artifact(app):
    done = command(app, "demo")
    assert done.returncode == 0
    assert done.stderr.splitlines() == ["Writing the demo's traces to .callshape-demo, and running the flow on them."]
    assert (app.home.exists(), (app.folder / ".callshape-demo").exists()) == (False, True)
    with closing(sqlite3.connect(app.folder / "prefect/prefect.db")) as db:
        tasks = db.execute("select name, state_type from task_run order by start_time").fetchall()
        [(artifact,)] = db.execute("select data from artifact where flow_run_id is not null and task_run_id is null")
        assert MARKER not in "".join(db.iterdump())
    names = [
        "load the inbox",
        "load ",
        "load ",
        "reload outdated files for default",
        "load the bills",
        "apply retention",
        "derive calls",
        "find billed rates",
        "derive units",
        "calibrate default",
        "publish",
        "update the ledger",
        "update the outlook",
        "take a snapshot",
    ]
    assert [(name[: len(start)], state) for (name, state), start in zip(tasks, names, strict=True)] == [
        (start, "COMPLETED") for start in names
    ]
    assert (artifact.index("bounded-agent") < artifact.index("(guess)"), "hybrid-human-loop" in artifact) == (
        True,
        False,
    )
    assert ("measured" in artifact, "unknown" in artifact, "None" in artifact, "null" in artifact) == (
        True,
        True,
        False,
        False,
    )


@pytest.mark.slow
def test_an_unreachable_prefect_server_gets_a_plain_message(app):
    app.env |= {"PREFECT_API_URL": f"http://127.0.0.1:{free_port()}/api", "PREFECT_CLIENT_MAX_RETRIES": "0"}
    with webhook() as (url, events):
        app.configure(f'[schedule]\nwebhook = "{url}"')
        done = command(app, "run")
    assert ["Prefect" in event["text"] for event in events] == [True]
    assert (done.returncode, "Traceback" in done.stderr, "--no-prefect" in done.stderr) == (1, False, True)


@pytest.mark.slow
def test_only_commands_that_need_heavy_modules_import_them(app):
    def imported(*args):
        run = [sys.executable, "-X", "importtime", "-m", "callshape", *args]
        done = subprocess.run(run, env=app.env, capture_output=True, text=True, check=True)
        return {line.split("|")[-1].strip() for line in done.stderr.splitlines()} & {"prefect", "duckdb", "polars"}

    assert imported("run", "--no-prefect", "--as-of", AS_OF) == {"duckdb", "polars"}
    assert imported("--help") | imported("show") | imported("feed") == set()


@pytest.mark.slow
def test_the_webhook_hears_of_promotions_demotions_and_failures(app):
    with webhook() as (url, events):
        app.configure(f'[schedule]\nwebhook = "{url}"')
        app.run(many(30, [usage()], "rag"))
        app.run()
        app.attempt("missing")
        assert app.json("show", "--json")["version"] == 1
        app.run(as_of="2027-01-01")
    assert [(event["event"], event.get("to")) for event in events] == [
        ("promotion", "measured"),
        ("failure", None),
        ("demotion", "heuristic"),
    ]
    app.run()
    assert "the webhook did not take the promotion event" in app.said


FLAKY = """
import os, sys, callshape
from callshape_pipeline.ingest import load_files

tries = []
def flaky(path, ignored, real=load_files.find_files):
    tries.append(os.path.basename(path))
    if tries == ["flaky"]:
        raise ConnectionResetError("for a moment")
    return real(path, ignored)

load_files.find_files = flaky
before = dict(os.environ)
table = callshape.run(as_of="latest")
changed = {name for name, _ in before.items() ^ os.environ.items() if name.startswith(("PREFECT", "DO_NOT"))}
print(table.row("rag").traces, *tries, *changed)
"""


@pytest.mark.slow
def test_each_source_is_a_task_that_retries_a_passing_error_and_has_its_own_log(app):
    app.write(many(2, [usage()], "rag"), "flaky/a")
    app.configure('[[sources]]\npath = "flaky"\n[[sources]]\npath = "missing"')
    done = subprocess.run([sys.executable, "-c", FLAKY], env=app.env, capture_output=True, text=True)
    assert done.stdout.split() == ["2", "flaky", "flaky", "missing"], done.stderr
    with closing(sqlite3.connect(app.folder / "prefect/prefect.db")) as db:
        sources = db.execute("select name, state_type, run_count from task_run where name like 'load /%' order by name")
        assert list(sources) == [
            (f"load {app.folder / 'flaky'} for default", "COMPLETED", 2),
            (f"load {app.folder / 'missing'} for default", "FAILED", 1),
        ]
        logged = db.execute(
            "select task_run.name, message from log join task_run on task_run.id = task_run_id"
        ).fetchall()
    assert ("publish", "Published version 1 (org default, 30 days).") in logged


OWN_FLOW = """
import sys
from prefect import flow
from callshape.flows.run import recalibrate

@flow
def nightly(home, config, path):
    for as_of in ("latest", "latest", "2030-01-01T00:00:00Z"):
        (table,) = recalibrate(paths=[path], home=home, config=config, as_of=as_of)
        print(table.version, table.row("rag").basis)

nightly(*sys.argv[1:])
"""


@pytest.mark.slow
def test_a_flow_of_ones_own_gets_the_tables_and_automations_get_events(app):
    path = app.write(json_lines(many(30, [usage()], "rag")) + b"\n{damaged\n")
    env = {name: value for name, value in app.env.items() if "CALLSHAPE" not in name}
    arguments = [sys.executable, "-c", OWN_FLOW, app.home, app.folder / "callshape.toml", path]
    done = subprocess.run(
        arguments, env=env | {"PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "1"}, capture_output=True, text=True
    )
    assert done.stdout.splitlines() == ["1 measured", "1 measured", "2 heuristic"], done.stderr
    with closing(sqlite3.connect(app.folder / "prefect/prefect.db")) as db:
        query = "select event, payload ->> 'version', payload ->> 'to' from events"
        query += " where event like 'callshape%' order by occurred"
        assert list(db.execute(query)) == [
            ("callshape.table.published", 1, None),
            ("callshape.pattern.promoted", 1, "measured"),
            ("callshape.table.published", 2, None),
            ("callshape.pattern.demoted", 2, "heuristic"),
        ]
