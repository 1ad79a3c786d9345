"""One writer, crashes, formats, retention, erasure and backups."""

import json
import shutil
import tarfile
from pathlib import Path

import duckdb
import pytest
from filelock import FileLock
from otlp import AS_OF, START, id_of, json_lines, many, rule, trace, usage
from processes import CALLSHAPE, command, eventually, killed, running
from stored import change_store, everything_in, receive, restored

from callshape_pipeline.core.home import Home
from callshape_pipeline.ingest.extraction import hash_key
from callshape_pipeline.store.catalog import FORMAT
from callshape_pipeline.store.database import execute_text
from callshape_pipeline.store.writer import SNAPSHOTS_A_VACUUM, open_store

RELEASED = Path(__file__).parents[1] / "released"


@pytest.mark.slow
def test_a_second_writer_waits_and_readers_do_not(app):
    app.run(many(1, [usage()], "rag"))
    log = app.folder / "log"
    args = [*CALLSHAPE, "run", app.write(many(1, [usage()], "rag")), "--no-prefect", "--as-of", AS_OF]
    with duckdb.connect(app.home / "callshape.duckdb", read_only=True) as notebook:
        lock = FileLock(app.home / "writer.lock")
        with lock, running(args, app.env, log) as writer:
            eventually(lambda: "Waiting for another callshape" in log.read_text())
            assert json.loads(command(app, "show", "--json").stdout)["version"] == 1
            lock.release()
            assert writer.wait(120) == 0
        assert notebook.sql("select count(*) from traces").fetchall() == [(1,)]
    assert app.one("select count(*) from traces") == 2


KILL_POINTS = [
    "ingest/record_bookmarks",
    ".segment$",
    "staging/finish_chunks",
    "units/list_workload_shapes",
    "publish/confirm",
    "os.rename .feed.json",
    "os.rename .00000003.duckdb",
    "money/spend/store_outlook",
    "os.rename .current.json",
    "os.rename .callshape.duckdb",
]


@pytest.mark.slow
@pytest.mark.parametrize("point", KILL_POINTS)
def test_a_killed_writer_is_recovered_from(app, new_app, point):
    app.run(many(10, [usage()], "rag"))
    receive(app, many(10, [usage()], "rag"))
    path = app.write(many(10, [usage()], "rag"))
    killed(app, point, "run", path)

    seen = app.json("show", "--json")["version"]
    assert restored(app, new_app).one("select count(*) from traces") >= 20  # all that was published or acknowledged
    assert app.rows("select (select max(version) from calibration), count(*) from traces") == [
        (seen, {1: 10, 2: 30}[seen])
    ]
    assert app.run(path)["rag"]["basis"] == "measured"
    assert (app.table["version"], app.one("select count(*) from spans")) == (2, 60)
    assert [len(list((app.home / name).iterdir())) for name in ("inbox", "snapshots", "tables/default/v2")] == [0, 1, 4]


def test_a_damaged_segment_is_set_aside(app):
    receive(app, many(1, [usage()]))
    [segment] = (app.home / "inbox").iterdir()
    segment.write_bytes(segment.read_bytes()[:-1])
    receive(app, many(1, [usage()]))
    assert (app.attempt().code, app.one("select count(*) from traces")) == (3, 1)
    assert segment.with_suffix(".damaged").exists()


def test_a_newer_format_is_refused(app):
    app.run()
    change_store(app, "update store.memory set text = '99' where key = 'format'")
    assert "has format 99" in app.attempt().text
    (app.home / "current.json").write_text('{"format": 99}')
    assert "Upgrade callshape" in app("show").text


def released_homes():
    """Only that of the format before this one is in the default run, where it tries the newest migration."""
    return [
        pytest.param(own, id=own.name, marks=() if own.name == f"format-{FORMAT - 1}.tar.xz" else pytest.mark.slow)
        for own in sorted(RELEASED.glob("*.tar.xz"))
    ]


@pytest.mark.parametrize("archive", released_homes())
def test_a_released_home_opens_with_its_table_unchanged(app, archive):
    with tarfile.open(archive) as tar:
        tar.extractall(app.folder, filter="tar")
    app.configure("retention_days = 36500")
    stored = json.loads((app.home / "tables/default/v2/table.json").read_text())
    assert app.json("feed", "--basis", "calibrated")["version"] == 2
    stored_format = json.loads((app.home / "current.json").read_text())["format"]
    assert (stored_format, "callshape run" in app("doctor").err or stored_format == FORMAT) == (
        int(archive.name[7]),
        True,
    )

    rows = app.run()  # loads its inbox, of five more traces from before the window
    assert app.one("select count(*) from traces") == 40
    for row in stored["patterns"]:
        assert {name: rows[row["pattern"]][name]["value"] for name in row["figures"]} == {
            name: figure["value"] for name, figure in row["figures"].items()
        }
    shown = app.json("show", "--version", 2, "--json")
    for row, before in zip(shown["patterns"], stored["patterns"], strict=True):
        assert not row["usage"] or row["usage"]["by_model"]
        for name, figure in before["figures"].items():
            assert row["figures"][name] == figure | {"reasons": row["figures"][name]["reasons"]}
            assert "; ".join(row["figures"][name]["reasons"]) == (figure["reason"] or "")
    assert json.loads((app.home / "tables/default/v2/table.json").read_text()) == stored


@pytest.mark.slow
def test_retention_counts_from_arrival_and_keeps_versions(app):
    old, straddling = many(2, [usage()], "rag")
    path = app.write([old, straddling])
    app.run(path)
    aged = f"trace_id = '{id_of(old)}' or parent_id is null"
    change_store(app, f"update store.spans set arrived_at = now() - interval 100 day where {aged}")
    app.configure("windows = [30, 120]")
    assert app.run()["rag"]["traces"] == 2
    app.configure("retention_days = 90")
    assert app.run(path)["rag"]["traces"] == 1
    assert (app.one("select count(*) from spans"), app.json("show", "--version", 1, "--json")["version"]) == (2, 1)


@pytest.mark.slow
def test_a_snapshot_alone_restores_everything_but_the_webhook(app, new_app):
    app.configure(rule("all", pattern="rag") + '[schedule]\nwebhook = "http://127.0.0.1:9/secret-hook"')
    rows = app.run(many(30, [usage()]))
    copy = restored(app, new_app)
    assert copy.json("show", "--json") == app.table
    assert copy.run() == rows
    assert "secret-hook" not in everything_in(copy.home)


@pytest.mark.slow
@pytest.mark.parametrize("repair", ["delete", "copy"])
@pytest.mark.parametrize("damage", ["header", "blocks", "log"])
def test_the_advice_for_a_damaged_store_works_the_first_time(app, damage, repair):
    app.run(many(10, [usage()], "rag"))
    receive(app, many(10, [usage()], "rag"))
    killed(app, "staging/finish_chunks", "run")
    store, log = app.home / "writer.duckdb", app.home / "writer.duckdb.wal"
    assert log.exists()
    kept = {"header": 0, "blocks": 3 * 4096, "log": store.stat().st_size}[damage]
    store.write_bytes(store.read_bytes()[:kept].ljust(store.stat().st_size, b"x"))
    if damage == "log":
        log.write_bytes(b"x" * 999)
    else:
        done = app.attempt()
        assert (done.code, "delete it and run again" in done.text) == (1, True)
    store.unlink()
    if repair == "copy":
        shutil.copy(app.home / "callshape.duckdb", store)
    assert app.run()["rag"]["traces"] == 20


@pytest.mark.slow
def test_forget_asks_erases_everywhere_and_holds(app):
    kept, secret, waiting = (
        trace([usage(**{"gen_ai.tool.name": name})], "rag") for name in ("kept", "secret-name", "secret-name")
    )
    app.run([kept, secret])
    receive(app, [waiting])
    labels = app.write(f"trace_id,outcome\n{id_of(secret)},failure".encode())
    app("labels", "import", labels)
    done = app("forget", "--trace", id_of(secret), stdin=b"n\n")
    assert (done.code, "1 trace, 2 spans and 1 label" in done.text) == (1, True)
    assert "secret-name" in everything_in(app.home)

    for request in (secret, waiting):
        assert app("forget", "--trace", id_of(request), "--yes").code == 0
    assert app.json("show", "--json")["patterns"][3]["traces"] == 1
    receive(app, [secret])
    app("labels", "import", labels)
    assert app.run([waiting])["rag"]["traces"] == 1
    assert app.rows("select (select count(*) from labels), list(distinct trace_id) from spans") == [(0, [id_of(kept)])]
    assert "secret-name" not in everything_in(app.home)


@pytest.mark.slow
def test_forgetting_a_unit_keeps_its_later_traces_out(app):
    def message(key, at=START):
        return trace([usage()], root={"ticket": key}, at=at)

    app.configure(rule("chat", pattern="rag", unit_key="ticket"))
    app.run([message("ann@example.com"), message("ann@example.com"), message("bo"), message("bo"), message("cy")])
    app.run([trace([usage()], service="other", root={"session.id": "ann@example.com"})])
    assert "ann@" not in everything_in(app.home)
    assert str(hash_key("bo")) in everything_in(app.home)
    assert "2 traces" in app("forget", "--unit", "ann@example.com", "--yes").text
    assert (
        "2 traces" in app("forget", "--unit", app.one("select unit_id from units where trace_count = 2"), "--yes").text
    )
    app.run([message("ann@example.com"), message("bo")])
    assert app.one("select count(*) from spans") == 4
    assert str(hash_key("bo")) not in everything_in(app.home)


@pytest.mark.slow
def test_forgetting_an_org_leaves_the_others(app):
    requests = many(2, [usage()], "rag")
    app.run(requests, "--org", "acme")
    app.run(requests)
    assert app("forget", "--yes").code == 2
    assert app("forget", "--org", "acme", "--yes").code == 0
    assert app.run(requests, "--org", "acme")["rag"]["traces"] == 0
    assert app.rows("select org, count(*) from spans group by org") == [("default", 4)]


@pytest.mark.slow
def test_forget_keeps_all_else_in_every_table(app):
    def sizes():
        with duckdb.connect(app.home / "writer.duckdb") as db:
            tables = db.sql("select table_name from duckdb_tables() where schema_name = 'store'").fetchall()
            return {table: db.sql(f"select count(*) from store.{table}").fetchall()[0][0] for (table,) in tables}

    gone, kept = many(2, [usage()])
    app.attempt(app.write(json_lines([gone, kept]) + b"{"), "--pattern", "rag")
    app("labels", "import", app.write(f"trace_id,outcome\n{id_of(gone)},fail\n{id_of(kept)},fail".encode()))
    app("rollback", 1)
    change_store(app, "create table store.added_later as select 1 as one")
    before = sizes()
    app("forget", "--trace", id_of(gone), "--yes")
    changed = {table: size - before[table] for table, size in sizes().items() if size != before[table]}
    assert sizes().keys() == before.keys()
    assert changed.items() >= {"spans": -2, "labels": -1, "file_patterns": -1, "tombstones": 1}.items()
    assert all(change > 0 for table, change in changed.items() if table not in ("spans", "labels", "file_patterns"))
    assert app.rows("select trace_id, pattern_source, outcome from traces") == [(id_of(kept), "flag", "failure")]
    assert app.json("show", "--json")["version"] == 1


@pytest.mark.slow
def test_reading_a_known_file_again_tells_no_old_problem_anew(app):
    assert app.attempt(app.write(json_lines(many(1, [usage()], "rag")) + b"{]\n")).code == 3
    change_store(app, "update store.problems set cause = 'as an earlier release put it', found_at = '2026-01-01'")
    app.configure('[dimensions]\nteam = "team"')
    assert app.attempt().code == 0
    assert app.rows("select place, year(found_at), month(found_at), cause like 'as%' from problems") == [
        ("line 2", 2026, 1, False)
    ]


def test_a_home_of_format_3_keeps_its_bills_its_closed_month_and_its_plans(app):
    with tarfile.open(RELEASED / "format-3.tar.xz") as tar:
        tar.extractall(app.folder, filter="tar")
    del app.env["CALLSHAPE_CONFIG"]
    app.run()
    closed, later = (app.json("statement", "--month", month, "--json") for month in ("2026-02", "2026-03"))
    assert (closed["is_closed"], closed["total_usd"], later["total_usd"]) == (True, 600, 50.29)
    assert app.json("forecast", "--json")["months"][2]["parts"]["plans"] == 100


def test_a_large_result_keeps_its_order_in_the_writer(app):
    with open_store(Home(app.home), 1500) as db:
        db.execute("set threads = 4")
        select = "select hash(range) as n, range::varchar from range(300_000) where range <> $left_out order by n"
        found = execute_text(db, select, {}, {"left_out": 7})["n"].to_pylist()
    assert found == sorted(found)


def test_small_writes_are_joined_once_in_several_snapshots(app):
    def row_groups_after_a_write(snapshot):
        (app.home / "current.json").write_text(json.dumps({"format": FORMAT, "snapshot": f"{snapshot:08d}.duckdb"}))
        with open_store(Home(app.home), 1500) as db:
            db.execute("create table if not exists small (n int); insert into small from range(100); checkpoint")
            return db.sql("select count(distinct row_group_id) from pragma_storage_info('small')").fetchall()[0][0]

    with open_store(Home(app.home), 1500):
        pass
    assert [row_groups_after_a_write(SNAPSHOTS_A_VACUUM - left) for left in (4, 3, 2, 1, 0)] == [1, 2, 3, 1, 2]
