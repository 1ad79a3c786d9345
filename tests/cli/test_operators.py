"""SQL, saved queries, history, gates, labels and the report."""

import csv
import io
import json

import polars as pl
import pytest
from otlp import DAY, END, START, growing, id_of, json_lines, many, rule, trace, usage, when

from callshape_pipeline.review.query import saved_queries

HOSTILE = '=1+<img src=x onerror="alert(1)">\x1b[2J[bold]'

pytestmark = pytest.mark.xdist_group("operators")


@pytest.fixture(scope="module")
def desk(new_app):
    app = new_app()
    tool = {"gen_ai.operation.name": "execute_tool"}
    app.configure(
        rule("cheap", service="cheap", pattern="rag", models=["gpt-4.1"], tools=["look*"], latency_bound_seconds=3)
        + rule("dear", service="dear", pattern="rag", max_turns=10)
    )
    calls = [usage(cached=500), tool | {"gen_ai.tool.name": "lookup"}, tool | {"gen_ai.tool.name": "delete"}]
    app.cheap = many(50, calls, service="cheap", failures=5) + many(50, calls, service="cheap", at=START - 7 * DAY)
    app.runaway = trace(growing(12, model="mystery"), service="dear")
    app.run(
        app.cheap
        + many(99, [usage(model="gpt-4o")], service="dear", failures=5)
        + [app.runaway]
        + many(5, [usage()], "classifier", service=HOSTILE)
    )
    return app


@pytest.mark.parametrize(
    "query",
    [
        "drop view spans",
        "select 1; select 2",
        "copy (select 1) to 'out.csv'",
        "explain analyze copy (select 1) to 'out.csv'",
        f"from read_text('{__file__}')",
        "set enable_external_access = true",
        "install httpfs",
        "selec 1",
        "select error('late') from range(1)",
        "spnd",
    ],
)
def test_sql_refuses_all_but_reading(desk, query):
    done = desk("sql", query)
    assert (done.code, done.out, done.err[:7]) == (2, "", "error: ")


def test_sql_formats_keep_text_as_text(desk):
    query = "select distinct service, -1 as number, null as nothing from spans where service like '=%'"
    assert list(csv.reader(io.StringIO(desk("sql", query, "--format", "csv").out)))[1] == [f"'{HOSTILE}", "-1", ""]
    assert desk.sql(query) == [{"service": HOSTILE, "number": -1, "nothing": None}]
    desk("sql", desk.write(query.encode(), "q.sql"), "--format", "parquet", "--out", desk.folder / "q.parquet")
    assert pl.read_parquet(desk.folder / "q.parquet")["service"].to_list() == [HOSTILE]
    assert len(desk.sql("from range(25000)")) == 25_000
    for args in (["sql", query], ["show"], ["workloads"], ["doctor"], ["explain", "classifier"]):
        done = desk(*args)
        assert "\x1b" not in done.out
        assert "<img" in done.out


ANSWERS = {
    "progress": ("pattern = 'classifier' and figure = 'failure_rate'", {"n": 5, "still_needed": 25}),
    "drift": ("figure = 'failure_rate'", {"prior": 0.08, "value": 0.05, "drift": -0.375}),
    "history": ("pattern = 'rag' and figure = 'failure_rate'", {"version": 1, "value": 0.05}),
    "spend": ("model = 'mystery'", {"day": "2026-03-29", "priced_usd": None, "unpriced_calls": 12}),
    "failure-spend": ("workload = 'cheap'", {"failed_units": 5, "failures_usd": 0.01025, "share_of_spend": 0.05}),
    "runaways": ("true", {"turns": 12, "median_turns": 1}),
    "cache-savings": ("workload = 'cheap'", {"hit_rate": 0.5, "saved_usd": 0.075}),
    "unpriced": ("true", {"model": "mystery", "calls": 12}),
    "columns": (
        "view = 'calls' and name = 'input_tokens'",
        {"type": "bigint", "meaning": "Includes cache reads and writes."},
    ),
    "ingest-health": ("true", {"spans": 621, "traces": 205, "files": 1, "problems": 0}),
}


@pytest.mark.parametrize("name", saved_queries())
def test_saved_queries(desk, name):
    where, expected = ANSWERS[name]
    [row] = pl.DataFrame(desk.sql(name), infer_schema_length=None).sql(f"select * from self where {where}").to_dicts()
    assert {key: row[key] for key in expected} == expected
    assert name in desk("sql").out


def test_explain(desk):
    assert "counted cheap 100" in desk("explain", "rag").text
    lines = desk("explain", id_of(desk.runaway).upper()).out.splitlines()
    assert lines[-1].split() == ["12", "main", "chat", "mystery", "5,400", "0", "100", "unknown", "1"]
    assert desk("explain", "1" * 32).code == 2


@pytest.mark.parametrize(
    ("pattern", "limit", "code"),
    [
        ("rag", "failure_rate=0.1", 0),
        ("rag", "failure_rate=1%", 1),
        ("rag", "failure_rate=0.06", 4),
        ("classifier", "failure_rate=0.9", 4),
        ("rag", "failure_rate=10", 2),
        ("rag", "failure_rate=nan", 2),
        ("rag", "failures=0.1", 2),
    ],
)
def test_check(desk, pattern, limit, code):
    done = desk("check", "--pattern", pattern, "--max", limit)
    assert (done.code, "NOT enforced" in done.out) == (code, code == 4)


def test_a_gate_is_not_enforced_on_thin_coverage(app):
    app.run(many(40, [usage()], "rag") + many(10, [usage()], "rag", rootless=True))
    assert "covers only 80%" in app("check", "--pattern", "rag", "--max", "failure_rate=0.9").text


def test_compare(desk, app):
    assert "which has no price" in desk("compare", "dear", "cheap").text
    app.configure(rule("cheap", service="cheap") + rule("dear", service="dear"))
    cheap = many(100, [usage(cached=500)], "rag", service="cheap", failures=5)
    app.run(cheap + many(100, [usage(model="gpt-4o")], "rag", service="dear", failures=5))
    done = app("compare", "dear", "cheap")
    assert (done.code, "cheap: it is cheaper per success" in done.text) == (0, True)
    assert "no randomised trial" in done.text
    assert "they share no workload" in app("compare", "gpt-4o", "gpt-4.1").text
    done = app("compare", "dear", "cheap", "--max-failure-rate", 0.06)
    assert (done.code, "more units" in done.text) == (4, True)
    assert app("compare", "dear", "cheap", "--max-failure-rate", 0.001).code == 1


def test_workload_health(desk):
    rows = [f"{id_of(r)},{'correct' if n >= 10 else 'incorrect'},model jury" for n, r in enumerate(desk.cheap[50:90])]
    rows += [f"{id_of(desk.cheap[99])},correct,Deterministic check"]
    assert desk("labels", "import", desk.write("\n".join(["trace_id,outcome,method", *rows]).encode())).code == 0
    health = desk.rows(
        "select metric, detail, value, basis, n, reference from workload_health where workload = 'cheap'"
    )
    assert {row[:2]: row[2:] for row in health if row[0] != "tokens_per_success"} == {
        ("accuracy", "model jury"): (0.75, "measured", 40, None),
        ("accuracy", "deterministic check"): (None, "unknown", 1, None),
        ("latency_p95_seconds", None): (4, "measured", 100, 3),
        ("latency_p99_seconds", None): (4, "measured", 100, 3),
        ("week_to_week_change", None): (0, "measured", 50, None),
        ("undeclared_model_share", None): (0, "measured", 100, None),
        ("undeclared_tool_share", None): (0.5, "measured", 100, None),
    }
    assert desk.one("select basis from workload_health where workload = 'dear' and metric = 'accuracy'") == "unknown"


def test_the_report_escapes_names(desk):
    assert desk("report", "--out", desk.folder / "r.html").code == 0
    page = (desk.folder / "r.html").read_text()
    assert "&lt;img src=x" in page
    assert "<img" not in page
    assert "http" not in page.replace("http-equiv", "")


@pytest.mark.slow
def test_diff_explains_tripled_turns_as_just_that_and_rollback_holds(app):
    def month(at, factor):
        steady = [trace(growing(2 + n % 3), "bounded-agent", service="steady", at=at, failed=n < 4) for n in range(40)]
        return steady + [
            trace(growing(factor * (2 + n % 3)), "bounded-agent", service="looping", at=at, failed=n < 4)
            for n in range(40)
        ]

    later = when(END + 30 * DAY)
    app.run(month(START, 1))
    app.run(month(START + 30 * DAY, 3), as_of=later)
    [change] = app.json("diff", 1, 2, "--json")
    moved = {move["figure"]: move["workload"] for move in change["moves"]}
    assert moved == {"turns_per_outcome": "looping/handle", "cost_per_outcome_usd": "looping/handle"}
    rise = change["cost_after_usd"] - change["cost_before_usd"]
    assert change["causes_usd"] == pytest.approx(
        {"turns": rise, "tokens": 0, "cache": 0, "failures": 0, "price": 0, "mix": 0}, abs=1e-7
    )
    assert "That +204% is turns +204%." in app("diff", 1, 2).text

    assert app("rollback", 1, "--reason", "a loop").code == 0
    app.run(many(1, [usage()], "rag", at=END + DAY), as_of=later)
    assert (app.table["version"], app.json("show", "--json")["version"]) == (3, 1)
    assert "(rollback)" in app("versions").out
    assert "Released. Version 3 is served" in app("rollback", "--release").text
    assert app.rows("select version, reason, released_at is not null from rollbacks") == [(1, "a loop", True)]


@pytest.mark.slow
def test_diff_names_each_other_cause(app):
    changes = {"rag": usage(3000), "classifier": usage(cached=900), "llm-single-shot": usage(model="gpt-4o")}
    app.run([t for pattern in [*changes, "llm-workflow"] for t in many(30, [usage()], pattern)])
    later = [t for pattern, call in changes.items() for t in many(30, [call], pattern, at=END + DAY)]
    app.run(later + many(30, [usage()], "llm-workflow", failures=15, at=END + DAY), as_of=when(END + 30 * DAY))
    causes = {
        c["pattern"]: [k for k, usd in c["causes_usd"].items() if abs(usd) > 1e-9]
        for c in app.json("diff", 1, 2, "--json")
    }
    assert causes == {
        "rag": ["tokens"],
        "classifier": ["cache"],
        "llm-single-shot": ["mix"],
        "llm-workflow": ["failures"],
    }


@pytest.mark.slow
def test_labels_in_many_spellings_may_come_before_their_traces(app):
    traces = many(6, [usage()], "rag")
    a, b, c, d, e, f = map(id_of, traces)
    files = [
        f'\ufeffEval export\r\n\r\nTrace ID;Note;Correct?\r\n{a.upper()};"x;\r\ny";FALSE\r\n;;\r\n'.encode(),
        f"outcome\ttrace_id\nEscalated \t0x{b}\n".encode("utf-16"),
        json_lines([{"traceId": c, "correct": False}, {"trace_id": d, "outcome": "abandoned"}]),
        json.dumps([{"trace_id": e, "score": 0, "method": m} for m in ("LLM judge", "heuristic")], indent=2).encode(),
        f"trace_id,outcome,method\n{e},correct,human\n".encode(),
    ]
    results = [app("labels", "import", app.write(content)) for content in files]
    assert [done.code for done in results] == [0] * 5
    assert "1 label (line 4) matched no stored trace" in results[0].text
    assert app.run(traces)["rag"]["outcome_sources"] == {"label": 5, "status": 1}
    outcomes = dict(app.rows("select trace_id, outcome from traces"))
    assert [outcomes[i] for i in (a, b, c, d, e, f)] == [
        "failure",
        "escalated",
        "failure",
        "abandoned",
        "success",
        "success",
    ]


def test_bad_label_rows_are_named_and_cost_only_themselves(app):
    a, b, c = ("a" * 32, "b" * 32, "c" * 32)
    text = f"trace_id,outcome\n{a},success\n{a},failure\n1.2E+31,success\n{b},0.7\n{c},correct\n"
    done = app("labels", "import", app.write(text.encode(), "labels.csv"))
    assert done.code == 3
    assert all(f"labels.csv, line {line}: " in done.err for line in (2, 3, 4, 5))
    assert app.rows("select trace_id, outcome from labels") == [(c, "success")]
    assert "no heading row" in app("labels", "import", app.write(b"a,b\n1,2")).text
