"""The report's words and links, the demo's made-up company, and results as JSON."""

import html
import json
import re
from datetime import UTC, datetime

import pytest
from company import CONFIG, company, dollars, openai_costs
from otlp import DAY, END, id_of, many, usage, when
from processes import serving

NOW = int(datetime.now(UTC).timestamp())


def words(page):
    return " ".join(html.unescape(re.sub(r"<style.*?</style>|<[^>]*>", " ", page, flags=re.DOTALL)).split())


def report(app, *options):
    assert app("report", "--out", app.folder / "report.html", *options).code == 0
    return words((app.folder / "report.html").read_text())


@pytest.fixture(scope="module")
def demo(new_app):
    app = new_app()
    app.printed = app("demo", "--home", app.home, "--no-prefect").out
    del app.env["CALLSHAPE_CONFIG"]
    return app


@pytest.mark.slow
def test_the_first_screen_answers_a_finance_lead(app):
    requests, tokens = company(cache_breaks=-7)
    app.configure(CONFIG + '[[budgets]]\nname = "all"\nmonthly_usd = 1')
    untraced = {(day, "gpt-4o", 0): 100_000 for day in range(-21, 0)}
    app("bills", "import", app.write(openai_costs(tokens | untraced)))
    app.run(requests)
    first, rest = report(app).split("Daily spend")
    assert f"${dollars(tokens):.2f} ● measured" in first
    assert f"{dollars(tokens) / (dollars(tokens) + 21 * 0.25):.0%} is traced" in first
    assert re.search(
        r"Next 30 days \$[\d.]+ ◧ calibrated .* Budget all has passed .* cache hits fell from 80% to 0%", first
    )
    assert re.search(r"gpt-4o \$5.25 .* rag ● measured .* support/handle", rest)
    assert [
        noise
        for noise in ("Spread of turns", "context growth", "+0%", "+$0.00", "forecast the next")
        if noise in first + rest
    ] == []


@pytest.mark.slow
def test_a_healthy_pipeline_and_a_broken_one_look_different(app):
    app.run(many(3, [usage()], "rag", at=NOW - 3600), as_of=None)
    assert "Up to date" in report(app)
    assert app.attempt("missing").code == 2
    assert ("A run failed" in (failed := report(app)), "Up to date" in failed) == (True, False)
    assert app.attempt(app.write(b'{"resourceSpans": 7}\n'), as_of=None).code == 3
    damaged = report(app)
    assert ("could not be read" in damaged, "A run failed" in damaged, "Up to date" in damaged) == (True, False, False)


@pytest.mark.slow
def test_a_served_page_is_of_one_version_and_links_to_the_others(app):
    app.configure("windows = [30, 7]")
    with serving(app) as client:
        assert "callshape run PATH" in words(client.get("/").text)
        app.run(many(10, [usage()], "rag", at=END - DAY))
        app.run(many(25, [usage()], "rag", at=END + DAY), as_of=when(END + 2 * DAY))
        page = client.get("/").text
        assert ("35 units" in words(page), "rag went from heuristic to measured" in words(page)) == (True, True)
        assert "days old" in words(page)
        week, earlier = (words(client.get(f"/{link}").text) for link in re.findall(r'href="(\?[^"]*)"', page))
        assert ("The 7 days" in week, "10 units" in earlier, "earlier version" in earlier) == (True, True, True)
        assert ("$0.0280" in earlier, "35" in earlier.split("Other versions")[1].split("Made by")[0]) == (True, False)
        assert "Open the current one" in client.get("/?version=99", headers={"accept": "text/html"}).text
        app.configure('windows = [30, 7]\n[[budgets]]\nname = "new"\nmonthly_usd = 5')
        app.run(as_of=when(END + 2 * DAY))
        assert "Budget new is within" in words(client.get("/").text)
        token = app("token", "create", "--scope", "ingest").out.strip()
        for status, auth in ((401, None), (403, ("me", token))):
            answer = client.get("/", headers={"accept": "text/html"}, auth=auth)
            assert (answer.status_code, "token create --scope read" in answer.text) == (status, True)


@pytest.mark.xdist_group("demo")
def test_the_demo_has_two_changes_and_a_bill_and_says_that_they_are_made_up(demo):
    assert ("made-up" in demo.printed, len(demo.printed.splitlines()) < 48) == (True, True)
    changes = demo.json("changes", "--json")
    assert [(change["workload"], change["cause"]) for change in changes] == [
        ("made-up-research", "cache"),
        ("made-up-triage", "volume"),
    ]
    assert demo.json("reconcile", "--json")["untraced_usd"] == pytest.approx(42 * 12 * 2.5 * 0.9)


@pytest.mark.xdist_group("demo")
@pytest.mark.parametrize(
    "command",
    [
        *("show", "spend", "changes", "reconcile", "workloads", "doctor", "versions", "backtest --spend", "feed"),
        *("token list", "sql spend", "explain rag", "estimate --pattern rag", "diff 1 1"),
        *("compare made-up-triage made-up-research", "check --pattern bounded-agent --max turns_per_outcome=9"),
    ],
)
def test_every_result_can_be_json(demo, command):
    assert isinstance(json.loads(demo(*command.split(), "--json").out), dict | list)


def test_explain_takes_the_start_of_an_id_unless_two_traces_share_it(app):
    requests = many(2, [usage()], "rag")
    text = "\n".join(map(json.dumps, requests))
    ids = ["abcd1" + "0" * 27, "abcd2" + "0" * 27]
    for request, trace_id in zip(requests, ids, strict=True):
        text = text.replace(id_of(request), trace_id)
    app.run(app.write(text.encode()))
    assert app.json("explain", "ABCD2", "--json")["trace_id"] == ids[1]
    shared, unknown = app("explain", "abcd"), app("explain", "ffff")
    assert (shared.code, unknown.code, "abcd1" in shared.err, "abcd2" in shared.err) == (2, 2, True, True)


def test_a_routes_default_name_is_shown_without_its_double_slash_and_found_by_either(app):
    text = "\n".join(map(json.dumps, many(2, [usage()], "rag", service="docs"))).replace('"handle"', '"/ask"')
    app.run(app.write(text.encode()))
    assert [row["name"] for row in app.table["workloads"]] == ["docs//ask"]
    assert ("docs /ask" in (shown := app("spend").out), "//" in shown) == (True, False)
    assert app.json("show", "--workload", "docs /ask", "--json") == app.json(
        "show", "--workload", "docs//ask", "--json"
    )
