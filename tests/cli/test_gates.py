"""A gate judges today, and runs where CI runs."""

import json
import re
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from generated import ROOT
from otlp import DAY, END, id_of, many, rule, usage
from processes import serving

GATE = ("--pattern", "rag", "--max", "failure_rate=0.2")


@pytest.fixture(scope="module")
def rolled_back(new_app):
    """Version 1 is healthy and served. In version 2 half fail."""
    app = new_app()
    app.run(many(60, [usage()], "rag"))
    app.run(many(60, [usage()], "rag", failures=60))
    app("rollback", 1)
    return app


def test_a_rollback_does_not_reach_the_gate(rolled_back):
    assert [rolled_back("check", *GATE, *more).code for more in ([], ["--version", 1])] == [1, 0]
    assert "A rollback serves the estimator version 1" in rolled_back("check", *GATE).err


@pytest.mark.parametrize(
    ("as_of", "made", "newest_unit", "looks_back", "code"),
    [(6, 6, 6, False, 0), (7, 7, 7, False, 4), (90, 0, 96, False, 0), (0, 0, 7, False, 4), (3, 0, 3, True, 4)],
)
def test_stale_evidence_is_not_enforced(rolled_back, app, as_of, made, newest_unit, looks_back, code):
    def ago(days):
        return (now - timedelta(days=days)).isoformat()

    table, now = rolled_back.json("show", "--json", "--version", 1), datetime.now(UTC)
    table |= {"as_of": ago(as_of), "generated_at": ago(made), "is_look_back": looks_back}
    table["patterns"] = [row | {"last_unit_at": ago(newest_unit)} for row in table["patterns"]]
    done = app("check", "--table", app.write(json.dumps(table).encode()), *GATE)
    assert (done.code, "stale" in done.text, app.home.exists()) == (code, code == 4, False)


def test_a_table_at_a_url_is_the_newest_and_needs_its_token(rolled_back, app):
    token = rolled_back("token", "create", "--scope", "read").out.strip()
    with serving(rolled_back) as client:
        url = str(client.base_url)
        refused = app("check", "--table", f"{url}?secret=hush", *GATE)
        assert (refused.code, "CALLSHAPE_TOKEN" in refused.text, "hush" in refused.text) == (4, True, False)
        app.env["CALLSHAPE_TOKEN"] = token
        assert app("check", "--table", url, *GATE).code == 1
    assert "cannot be reached" in app("check", "--table", url, *GATE).text


def test_an_unset_variable_is_not_taken_for_the_home(rolled_back):
    assert rolled_back("check", "--table", "", "--pattern", "rag", "--max", "failure_rate=0.9").code == 2


def test_labels_on_one_side_are_no_cause_of_a_change(app):
    path = app.write(traces := many(40, [usage()], "rag", failures=4))
    verdicts = [f"{id_of(own)},{'pass' if n % 3 and n > 3 else 'fail'}" for n, own in enumerate(traces)]
    app("labels", "import", app.write("\n".join(["trace_id,outcome", *verdicts]).encode()))
    app.run(path)
    [result] = json.loads(app("check", path, "--max-increase", "cost_per_outcome_usd=20%", "--json").out)
    assert max(map(abs, result["causes_usd_per_month"].values())) < 1e-5


def test_a_runs_own_verdicts_decide(app):
    traces = many(100, [usage()], "rag")
    path = app.write(traces)

    def gate(rows):
        verdicts = app.write("\n".join(["trace_id,outcome", *rows]).encode())
        return app("check", path, "--labels", verdicts, "--max", "failure_rate=0.2").code

    right = [f"{id_of(request)},pass" for request in traces]
    half_wrong = [*right[:50], *(row.replace("pass", "fail") for row in right[50:])]
    assert [gate(rows) for rows in (right, half_wrong, [f"{'a' * 32},pass"], [*right, "x,pass"])] == [0, 1, 4, 4]


def test_a_canary_is_judged_on_its_first_day(app):
    def release(version, number, calls, days_ago):
        return many(number, [usage()] * calls, "rag", at=END - days_ago * DAY, resource={"service.version": version})

    app.configure(rule("faq", service="rag"))
    app.run(release("1.4", 100, 1, 3), release("1.4", 100, 1, 0.5), release("1.5", 40, 2, 0.5))
    assert "1.4: it is cheaper per success" in app("compare", "1.5", "1.4", "--workload", "faq").text
    assert app("compare", "1.4", "1.6", "--workload", "faq").code == 2


@pytest.mark.slow
def test_the_docs_recipe_comments_and_then_fails_under_bash_e(new_app, app):
    production, recent = new_app(), time.time() - DAY
    production.run([own for n in range(60) for own in many(1, [usage(1000 + n)], "rag", at=recent)], as_of="latest")
    app.write([own for n in range(60) for own in many(1, [usage(3000 + n)], "rag")], "ci-traces/a.jsonl")
    app.write(b'#!/bin/sh\ncp "$4" posted.md', "bin/gh").chmod(0o755)
    [recipe] = [
        own
        for page in (ROOT / "docs").rglob("*.md")
        for own in re.findall(r"```shell\n([^`]*gh pr[^`]*)", page.read_text())
    ]
    token = production("token", "create", "--scope", "read").out.strip()
    with serving(production) as client:
        path = f"{app.folder / 'bin'}:{Path(sys.executable).parent}:{app.env['PATH']}"
        env = app.env | {"PATH": path, "CALLSHAPE_URL": str(client.base_url).rstrip("/"), "CALLSHAPE_TOKEN": token}
        done = subprocess.run(["bash", "-e", "-c", recipe], cwd=app.folder, env=env)
    assert (done.returncode, "BREACHED" in (app.folder / "posted.md").read_text()) == (1, True)
