"""Output on a real terminal and into a real pipe, and the config that `workloads` prints."""

import json
import os
import pty
import subprocess

import pytest
from otlp import many, usage
from processes import CALLSHAPE

ESCAPES = "a\x1b[2J\x9b2J\u202eb"


def on_a_terminal(app, *args):
    ours, theirs = pty.openpty()
    process = subprocess.Popen([*CALLSHAPE, *args], env=app.env, stdout=theirs)
    os.close(theirs)
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as screen, pytest.raises(OSError, match="Input/output"):
        while True:
            shown += screen.read(1 << 16)
    assert process.wait() == 0
    return shown.decode()


@pytest.mark.slow
def test_csv_and_json_pass_no_escape_to_a_terminal(app):
    app.run(many(1, [usage()], "rag", service=ESCAPES))
    query = ["sql", "select service from spans", "--format"]
    as_csv, as_json, table = (on_a_terminal(app, *a) for a in ([*query, "csv"], [*query, "json"], ["show", "--json"]))
    assert not set("\x1b\x9b\u202e") & set(as_csv + as_json + table)
    assert json.loads(as_json)[0]["service"] == ESCAPES
    assert json.loads(table)["patterns"][3]["workloads"][0]["name"] == f"{ESCAPES}/handle"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("args", "code"),
    [
        *((["sql", "from range(200000)", "--format", form], 0) for form in ("table", "csv", "json")),
        (["check", "--pattern", "rag", "--max", "failure_rate=0.5"], 4),
    ],
)
def test_a_reader_that_leaves_changes_no_exit_code(app, args, code):
    app.run()
    with subprocess.Popen([*CALLSHAPE, *args], env=app.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", code)


@pytest.mark.slow
def test_pasted_rules_take_the_same_traces(app):
    requests = many(5, [usage()], name="GET /v*/chat") + many(4, [usage()], name="GET /vip/chat")
    requests += many(6, [usage()], name="GET /vip/chat", root={"gen_ai.agent.name": "triage"})
    requests += many(3, [usage()], name="*") + many(2, [usage()], "rag", service="app", name="declared")
    requests += many(7, [usage()], service="a?p", name="") + many(1, [usage()], service="amp", name="")
    app.run(requests)
    query = "select workload, pattern, count(*) from units group by all order by all"
    before = app.rows(query)
    app.configure(app("workloads", "--toml").out)
    app.run()
    assert (len(before), app.rows(query)) == (7, before)
    assert app.one("select count(*) from units where pattern_source = 'inferred'") == 0
