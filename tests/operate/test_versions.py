"""Looking back, asking for a version again, and what a version says of how it was made."""

import json
import time
from pathlib import Path

import pytest
from otlp import DAY, END, id_of, many, usage, when
from processes import serving, webhook
from prometheus_client.parser import text_string_to_metric_families

from callshape_pipeline.publish import versions
from callshape_schemas.table import Table


def listed(app, *fields):
    return [tuple(version[field] for field in fields) for version in app.json("versions", "--json")]


@pytest.mark.slow
def test_a_look_back_is_kept_as_a_version_and_changes_nothing_else(app):
    earlier = when(END - 10 * DAY)
    with webhook() as (url, events):
        app.configure(f'[schedule]\nwebhook = "{url}"\n[[budgets]]\nname = "b"\nmonthly_usd = 0.01')
        app.run(many(30, [usage()], "rag", at=END - 45 * DAY) + many(30, [usage()], "rag"))
        before = app.json("feed"), app.json("spend", "--json"), app.sql("from store.predictions"), len(events)
        assert app.run("--window-days", 7, as_of=when(END - 44 * DAY))["rag"]["basis"] == "measured"
        assert app.run(as_of=earlier)["rag"]["basis"] == "heuristic"
        assert "Version 3, a look back" in app.attempt(as_of=earlier).out  # and no fourth
        assert (app.json("feed"), app.json("spend", "--json"), app.sql("from store.predictions"), len(events)) == before
    assert listed(app, "is_current", "is_look_back") == [(True, False), (False, True), (False, True)]
    assert (
        app("report", "--version", 2).code == 0 and "This is a look back" in Path("callshape-report.html").read_text()
    )
    assert "not served at all" in app("rollback", 2).text

    app.run()
    assert (app.table["version"], "still version 1" in app.said) == (1, True)
    app.run(many(5, [usage()], "rag"), as_of="latest")  # which is earlier too, but misses nothing
    assert app.json("feed")["version"] == 4
    assert "From version 1 to version 4" in app("diff").text


@pytest.mark.slow
def test_a_table_without_evidence_or_of_a_future_date_is_displaced(app):
    app.run(many(30, [usage()], "rag") + many(1, [usage()], "rag", at=time.time() - DAY), as_of=when(END + 90 * DAY))
    app.run()
    assert app.json("feed")["version"] == 2
    app.run(as_of=when(time.time() + 20 * DAY))
    app.run(many(1, [usage()], "rag", at=time.time() - DAY), as_of=when(time.time() + 60))
    assert app.json("feed")["version"] == 4


@pytest.mark.slow
def test_versions_and_diff_say_what_changed_beside_the_traces(app, monkeypatch):
    requests = many(30, [usage()], "rag")
    app.run(requests)
    app.configure('[[prices]]\nmodel = "gpt-4.1"\ndiscount = 0.5')
    app.run()
    app("labels", "import", app.write(f"trace_id,outcome\n{id_of(requests[0])},fail".encode()))
    app.run()
    app.run(many(1, [usage()], "rag"))
    monkeypatch.setattr(versions, "program_hash", lambda: "another")
    app("bills", "import", app.write(b"day,model,usd,input_tokens,output_tokens\n2026-03-29,gpt-4.1,0.07,31000,3100"))
    app.run()
    assert listed(app, "changed") == [([],), (["config", "prices"],), (["labels"],), ([],), (["prices", "callshape"],)]
    assert "the config, the prices and the labels changed" in app("diff", 4, 1).text
    assert "Between the two" not in app("diff", 3, 4).text
    assert app.json("diff", 1, 2, "--json")[0]["changed"] == ["config", "prices"]

    parsed, parse = [], Table.model_validate_json
    monkeypatch.setattr(Table, "model_validate_json", lambda text: parsed.append(json.loads(text)) or parse(text))
    assert (app("versions").code, parsed) == (0, [])
    assert app("report").code == 0
    assert [table["version"] for table in parsed if table["workloads"]] == [5]


def test_the_server_repeats_a_version_and_has_the_served_figures_as_metrics(app):
    app.run(many(30, [usage()], "rag", at=time.time() - DAY), as_of=None)
    first = app.json("feed")
    app.run(many(30, [usage()], "rag", failures=30, at=time.time() - DAY), as_of=None)
    with serving(app) as client:
        assert client.get("/api/v1/calibration?days=7&version=1").json() == first
        served = client.get("/api/v1/calibration").json()
        assert (served["version"], served["asOf"]) == (2, app.table["as_of"])
        assert [client.get(f"/api/v1/calibration?version={n}").status_code for n in (0, 3)] == [404, 404]
        assert [version["is_current"] for version in client.get("/api/v1/versions").json()] == [False, True]
        families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [(own.name, own.labels, own.value) for family in families for own in family.samples]
    of_table = {"org": "default", "window_days": "30", "figure": "failure_rate"}
    assert ("callshape_figure", of_table | {"pattern": "rag", "basis": "measured"}, 0.5) in samples
    assert ("callshape_figure", of_table | {"pattern": "classifier", "basis": "heuristic"}, 0.03) in samples
    assert {labels["pattern"] for name, labels, _ in samples if name == "callshape_feed_figure"} == {"rag"}

    app("rollback", 1)
    for view in ("calibration", "workload_calibration"):
        assert app.rows(f"select distinct version from {view} where is_current") == [(1,)]


def test_sql_leads_from_a_trace_to_its_units_and_what_they_ran_as(app):
    app.configure('[dimensions]\nteam = "team"\n[[workloads]]\nname = "batch"\nservice = "batch"\nunit_span = "call"')
    resource = {"deployment.environment.name": "prod", "service.version": "1.4", "team": "care"}
    calls = [usage(1000), usage(1500), usage(2300)]
    app.run(many(1, calls, resource=resource) + many(1, calls, service="batch"))
    query = "select environment, release, dimensions['team'], growth from traces join units using (org, unit_id)"
    assert app.rows(query) == [("prod", "1.4", "care", 600)]
    query = "select count(*), count(growth) from units where unit_id in (select unnest(unit_ids) from traces)"
    assert app.rows(query) == [(4, 1)]
