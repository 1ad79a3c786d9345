"""The report's words and links, the demo's made-up company, and results as JSON."""

import html
import json
import re
from datetime import UTC, datetime
from unittest import mock

import pytest
from company import CONFIG, company, dollars, openai_costs
from otlp import DAY, END, id_of, many, usage, when
from processes import serving
from stored import receive

from callshape.cli.main import cli
from callshape_pipeline import steps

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


def test_the_report_answers_in_order_and_a_team_gets_its_own(app):
    requests, tokens = company(cache_breaks=-7)
    app.configure(CONFIG + '[[budgets]]\nname = "all"\nmonthly_usd = 1')
    untraced = {(day, "gpt-4o", 0): 100_000 for day in range(-21, 0)}
    app("bills", "import", app.write(openai_costs(tokens | untraced)))
    app.run(requests)
    page = report(app)
    parts = [
        "the estimator is sent its error rag ● measured",
        "Each pattern's figures rag ● measured",
        f"What did we pay? Traced, 1 March to 30 March ${dollars(tokens):.2f} ● measured",
        f"${dollars(tokens) + 5.25:.2f} ${dollars(tokens):.2f} traced, $5.25 untraced",
        "The bills of 21 days, 10 March to 30 March, come to",
        "9 March: no traces 10 March: $",
        "What will we pay? The 30 days from 31 March",
        "Budget all has passed",
        "cache hits fell from 80% to 0%",
        "a month (shown). support/handle: Restore the cache hits",
        "Teams",
        "support/handle rag",
    ]
    assert [part for part in parts if part not in page] == []
    assert sorted(parts, key=page.index) == parts
    assert [noise for noise in ("Spread of turns", "context growth", "+0%", "+$0.00") if noise in page] == []
    own = report(app, "--where", "team=search")
    assert "LLM spend: team search" in own
    assert f"${dollars(tokens, 'gpt-4.1-mini'):.2f} ● measured" in own
    assert [other for other in ("support", "Budget all", "gpt-4o") if other in own] == []
    assert "did you mean 'team'" in app("report", "--where", "teem=search").text


def test_a_rollback_holds_back_only_the_table(app):
    app.configure('[[budgets]]\nname = "all"\nmonthly_usd = 1')
    app.run(many(10, [usage()], "rag"))
    assert app.attempt(many(20, [usage()], "rag"), app.write(b'{"resourceSpans": 7}\n')).code == 3
    assert app("rollback", 1).code == 0
    page = report(app)
    assert [
        text in page for text in ("rolled back to version 1", "could not be read", "$0.0840 so far", "10 units")
    ] == [True] * 4


def test_the_first_screen_and_its_tick_claim_no_more_than_is_so(app, monkeypatch):
    def run(number, turns):
        app.run(many(number, [usage()] * turns, "rag", at=NOW - 3600), as_of=None)
        return report(app)

    assert "guess 20 of 30 nothing: it keeps its priors" in run(20, 3)
    page = run(20, 5)
    assert ("✓" in page, "3 turns: 20 units 5 turns: 20 units" in page, "1 turn: 0" in page) == (True, True, False)
    assert "What did we pay" not in report(app, "--version", 1)
    app("rollback", 1)
    assert "✓" not in report(app, "--version", 2)
    app("rollback", "--release")
    with monkeypatch.context() as interrupted:
        interrupted.setattr(steps, "derive_calls", mock.Mock(side_effect=KeyboardInterrupt))
        app.attempt()
    assert ("✓" in (page := report(app)), "it was cancelled" in page) == (False, True)
    assert app.attempt("--config", app.write(b"floor = 'x'", "bad.toml")).code == 2
    assert "bad.toml" in report(app)


@pytest.mark.slow
def test_a_healthy_pipeline_and_a_broken_one_look_different(app):
    app.run(many(3, [usage()], "rag", at=NOW - 3600), as_of=None)
    assert "Up to date" in report(app)
    assert app.attempt("missing").code == 2
    failed = report(app)
    assert ("A run failed" in failed, "missing" in failed.split("The cause:")[1][:99], "Up to date" in failed) == (
        True,
        True,
        False,
    )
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
        assert ("35 units" in words(page), "rag went from a guess to measured" in words(page)) == (True, True)
        assert "days old" in words(page)
        week, earlier = (words(client.get(f"/{link}").text) for link in re.findall(r'href="(\?[^"]*)"', page))
        assert ("The 7 days" in week, "10 units" in earlier, "earlier version" in earlier) == (True, True, True)
        assert ("What did we pay" in page, "What did we pay" in earlier, "35 units" in earlier) == (True, False, False)
        assert "Open the current one" in client.get("/?version=99", headers={"accept": "text/html"}).text
        assert ("Open the current one" in earlier, "whole number" in client.get("/?version=abc").text) == (True, True)
        assert "LLM spend: model gpt*" in client.get("/?where=model=gpt*").text
        assert client.get("/").headers["cache-control"] == "private, no-cache"
        app.configure('windows = [30, 7]\n[[budgets]]\nname = "new"\nmonthly_usd = 5')
        app.run(as_of=when(END + 2 * DAY))
        assert "Budget new is within" in words(client.get("/").text)
        token = app("token", "create", "--scope", "ingest").out.strip()
        for status, auth in ((401, None), (403, ("me", token))):
            answer = client.get("/", headers={"accept": "text/html"}, auth=auth)
            assert (answer.status_code, "token create --scope read" in answer.text) == (status, True)


@pytest.mark.xdist_group("demo")
def test_the_demo_is_of_today_and_has_changes_a_saving_and_a_proof(demo):
    assert ("made-up" in demo.printed, len(demo.printed.splitlines()) < 50) == (True, True)
    changes = demo.json("changes", "--json")
    assert [(change["workload"], change["cause"]) for change in changes] == [
        ("made-up-research", "cache"),
        ("made-up-triage", "volume"),
        ("made-up-search", "price"),
        ("made-up-research", "runaway"),
    ]
    bill, found = demo.json("reconcile", "--json"), demo.json("savings", "--json")
    assert bill["untraced_usd"] == pytest.approx(len({row["day"] for row in bill["rows"]}) * 12 * 2.5 * 0.9)
    assert (found["rows"][0]["certainty"], [proof["lever"] for proof in found["proofs"]]) == ("shown", ["tier"])
    assert "Up to date" in report(demo)


@pytest.mark.xdist_group("demo")
def test_the_demo_shows_a_guess_become_a_measurement_and_the_cost_come_right(demo):
    text = " ".join(demo.printed.split())
    assert "with 29 units with 30 units basis heuristic, a guess measured" in text
    guessed, measured = map(int, re.findall(r"\(([-+]\d+)%\)", text.split("cost of a success")[1])[:2])
    assert (abs(guessed) > 50, abs(measured) <= 5, len(demo.printed.splitlines()) < 30) == (True, True, True)


@pytest.mark.xdist_group("demo")
def test_a_run_fits_a_screen_and_leads_with_the_calibration_as_the_help_does(demo):
    assert "Next: `callshape doctor`" in (printed := demo("run", "--no-prefect").out)
    assert ("traffic stopped" in printed, len(printed.splitlines()) < 30) == (False, True)
    assert printed.index("The calibration table") < printed.index("Traced in the 30 days")
    listed = re.findall(r"(?m)^  ([a-z]+)  ", demo("--help").out)
    assert (sorted(listed), listed.index("serve") < listed.index("spend")) == (sorted(cli.commands), True)
    assert demo("doctor").err.count("using the config") == 1
    assert demo("sql", "select range as n from range(5000)").out.count("n") == 1


@pytest.mark.xdist_group("demo")
@pytest.mark.parametrize(
    "command",
    [
        *("show", "spend", "changes", "reconcile", "workloads", "doctor", "versions", "backtest --spend", "feed"),
        *("token list", "sql spend", "explain rag", "estimate --pattern rag", "diff 1 2", "forecast", "savings"),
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


def test_a_routes_default_name_has_one_spelling(app):
    text = "\n".join(map(json.dumps, many(2, [usage()], "rag", service="docs"))).replace('"handle"', '"/ask"')
    app.run(app.write(text.encode()))
    assert [row["name"] for row in app.table["workloads"]] == ["docs//ask"]
    for shown in (app("spend").out, app("workloads").out, app("show", "--workload", "docs//ask").out, report(app)):
        assert ("docs//ask" in shown, "docs /ask" in shown) == (True, False)


def test_a_team_without_prices_has_no_forecast_of_zero(app):
    app.configure(CONFIG)
    app.run(company(range(-8, 0))[0] + many(3, [usage(model="our-own")], service="lab", resource={"team": "lab"}))
    assert ("$0.00 " in report(app, "--where", "team=lab"), "lab/handle unknown" in report(app)) == (False, True)


def test_a_served_page_follows_the_servers_basis_and_only_its_own_orgs_inbox(app):
    receive(app, many(1, [usage()]), org="default.eu")
    with serving(app, "--basis", "calibrated") as client:
        assert "have arrived" not in client.get("/").text
        app.run(many(30, [usage()], "rag") + many(30, [usage(output=5)]))
        assert "--basis calibrated" in report(app)
        assert "--basis calibrated" not in client.get("/").text
