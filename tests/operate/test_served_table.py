"""Which table each reader gets, and what it is told of a rollback."""

import logging
import time

import pytest
from otlp import DAY, END, many, usage, when
from processes import serving

import callshape

FEED = "/api/v1/calibration"


@pytest.mark.slow
def test_a_one_off_window_is_not_the_default_where_a_configured_one_has_a_table(app):
    app.run(many(30, [usage()], "rag"), "--window-days", 90)
    assert app.json("show", "--json")["window_days"] == 90
    app.run()
    app.run("--window-days", 60)
    assert app.json("show", "--json")["window_days"] == 30


@pytest.mark.slow
def test_the_estimator_gets_the_nearest_fresh_window_and_no_retired_one(app):
    def window(days):
        feed = client.get(FEED, params={"days": days}).json()
        return feed["windowDays"] if feed["patterns"] else None

    app.run(many(30, [usage()], "rag", at=time.time() - DAY), as_of=None)
    app.run("--window-days", 7, as_of=when(time.time() - 8 * DAY))
    with serving(app) as client:
        assert (window(30), window(7)) == (30, 30)
        app.configure("windows = [14]")
        app("ingest", "--no-prefect")
        assert window(30) == 30  # until the new window has a table
        app.run(as_of=None)
        app("forget", "--unit", "nobody", "--yes")
        assert window(30) == 14
        app.run("--window-days", 30, as_of=None)
        assert window(30) == 30


@pytest.fixture(scope="module")
def rolled_back(new_app):
    app = new_app()
    app.run(many(30, [usage()], "rag") + many(30, [usage()], "rag", service="other"))
    app.run(many(30, [usage()], "rag", at=END + DAY), as_of=when(END + 2 * DAY))
    app("rollback", 1)
    return app


@pytest.mark.xdist_group("rollback")
@pytest.mark.parametrize(
    "line", ["show", "feed", "report", "diff", "backtest", "explain rag", "estimate --pattern rag --model gpt-4.1"]
)
def test_every_command_says_that_it_reads_a_rollback(rolled_back, line):
    assert rolled_back(*line.split()).err.count("A rollback serves version 1") == 1


@pytest.mark.slow
@pytest.mark.xdist_group("rollback")
def test_the_server_and_python_say_so_too(rolled_back, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("callshape"), "propagate", True)
    callshape.load_table(home=rolled_back.home)
    assert "A rollback serves version 1" in caplog.text
    rolled_back.run(as_of=None)
    with serving(rolled_back) as client:
        assert [client.get(path).headers.get("callshape-rollback") for path in (FEED, "/api/v1/table")] == ["1", "1"]
        assert "callshape-rollback" not in client.get("/api/v1/table?version=2").headers
        assert "The calibration table is rolled back" in client.get("/").text
