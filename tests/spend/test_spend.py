"""What was spent, what will be, why it moved, and who hears of it."""

from collections import Counter

import numpy as np
import pytest
from company import CONFIG, company, dollars, openai_costs
from otlp import DAY, END, many, rule, span, trace, tree, usage
from processes import webhook

from benchmarks.spend import forecast_and_actual
from callshape.server.metrics import spend_metrics
from callshape_pipeline.core.home import Home

pytestmark = pytest.mark.xdist_group("spend")
BUDGETS = """
[[budgets]]
name = "care"
monthly_usd = 3
where = { team = "care" }
[[budgets]]
name = "small models"
monthly_usd = 3.7
where = { model = "*-mini", environment = "staging" }
[[budgets]]
name = "everything"
monthly_usd = 1000
"""
COST = "cost_per_outcome_usd"


@pytest.fixture(scope="module")
def broken(new_app):
    """The cache broke six days ago. The webhook is down for the first run, and takes the second and the third."""
    app = new_app()
    requests, app.tokens = company(cache_breaks=-6)
    app.configure(CONFIG + BUDGETS + '[schedule]\nwebhook = "http://127.0.0.1:1/"')
    app.run(requests)
    with webhook() as (url, app.events):
        app.configure(CONFIG + BUDGETS + f'[schedule]\nwebhook = "{url}"')
        app.run()
        app.run()
    return app


def test_every_way_of_asking_gives_the_same_dollars(broken):
    total = pytest.approx(dollars(broken.tokens))
    for by in ("workload", "model", "provider", "environment", "day", "team", "service.version"):
        found = broken.json("spend", "--by", by, "--json")
        assert (found["total_usd"], sum(row["usd"] for row in found["rows"]), found["basis"]) == (
            total,
            total,
            "calibrated",
        )
    assert sum(row["priced_usd"] for row in broken.sql("spend")) == total
    assert broken.one("select sum(cost_usd * weight) from calls") == total
    search = pytest.approx(dollars(broken.tokens, "gpt-4.1-mini"))
    assert broken.one("select sum(usd) from daily_spend where dimensions['team'] = 'search'") == search
    last_week = Counter({key: count for key, count in broken.tokens.items() if key[0] >= -7})
    assert broken.json("spend", "--days", 7, "--json")["total_usd"] == pytest.approx(dollars(last_week))
    assert "did you mean 'team'" in broken("spend", "--by", "teams").text


def test_the_forecast_is_of_how_it_runs_now(broken):
    forecast, truth = broken.json("spend", "--json")["forecast"], dollars(company(range(30), cache_breaks=-6)[1])
    assert forecast["low"] < truth < forecast["high"]
    assert (forecast["value"], forecast["basis"]) == (pytest.approx(truth, rel=0.01), "calibrated")
    trials = broken.json("backtest", "--spend", "--json")
    assert [round(trial["actual_usd"] / trial["forecast"]["value"], 1) for trial in trials] == [1, 1.6]


def test_a_change_has_its_cause_dollars_and_release_and_adds_up(broken):
    [change] = broken.json("changes", "--json")
    assert (change["since"], change["cause"], change["release"]) == ("2026-03-25", "cache", "2.0")
    assert change["usd_per_month"] == pytest.approx(30 * 20 * 8000 * 1.5 / 1e6, rel=0.02)
    assert broken.rows("select cause, usd_per_month from changes") == [("cache", change["usd_per_month"])]
    rate = broken.json("spend", "--json")["run_rate"]
    assert rate["changes_usd"] == change["usd_per_month"]
    assert abs(rate["unexplained_usd"]) < 0.01 * rate["now_usd"]
    assert "cache hits fell from 80% to 0% on 25 March, with service.version 2.0: +$7.2" in broken("changes").text


def test_alerts_outlast_a_dead_webhook_and_come_once(broken):
    *events, promotion = broken.events
    assert promotion["event"] == "promotion"
    told = [(event["event"], event.get("state") or event["cause"]) for event in events]
    assert told == [("budget", "passed"), ("budget", "forecast to pass"), ("change", "cache")]
    assert events[0]["spent_usd"] == pytest.approx(dollars(broken.tokens, "gpt-4.1"))
    assert events[0]["text"].startswith("callshape: Budget care has passed March's $3.00: ")


def test_metrics_are_of_one_org(broken):
    labels = {"org": "default", "budget": "care"}
    assert spend_metrics(Home(broken.home), "default").get_sample_value("callshape_budget_usd", labels) == 3
    assert not list(spend_metrics(Home(broken.home), "acme").collect())


@pytest.mark.parametrize(("size", "number", "code"), [(10_000, 40, 0), (15_000, 40, 1), (15_000, 10, 4)])
def test_the_gate_holds_a_ci_run_against_the_table(broken, size, number, code):
    ci = [
        trace([usage(size + n, 0, 200)], "rag", service="support", resource={"deployment.environment": "ci"})
        for n in range(number)
    ]
    before = (broken.home / "current.json").read_text()
    done = broken("check", broken.write(ci), "--max-increase", f"{COST}=20%", "--format", "markdown")
    assert done.code == code
    assert "| support/handle | cost per outcome |" in done.out
    assert (broken.home / "current.json").read_text() == before


def test_the_gate_takes_a_saved_table_and_passes_no_new_workload(broken, app):
    baseline = app.write(broken("show", "--json").out.encode())
    done = app("check", app.write(many(30, [usage()], "rag")), "--max-increase", f"{COST}=0.2", "--baseline", baseline)
    assert (done.code, "the baseline has no row" in done.text, app.home.exists()) == (4, True, False)


def test_unknown_spend_is_not_zero_and_a_short_history_is_a_guess(app):
    app.run(many(3, [usage(model="our-own")]))
    found = app.json("spend", "--json")
    assert (found["total_usd"], found["unpriced_calls"], found["forecast"]["value"]) == (None, 3, None)
    app.run(company(range(-3, 0))[0])
    forecast = app.json("spend", "--json")["forecast"]
    assert (forecast["basis"], forecast["low"]) == ("heuristic", None)
    assert "(guess): there are only 3 whole days of traces" in app("spend").text


def test_a_new_workload_is_a_change_and_a_one_off_job_is_not(app):
    new = [trace([usage(50_000)], service="new", at=END - 3600 * n - 60) for n in range(4 * 24)]
    app.run(company()[0] + new + many(50, [usage()], service="once", at=END - 5 * 86_400))
    [change] = app.json("changes", "--json")
    assert (change["workload"], change["before"], change["since"]) == ("new/handle", 0, "2026-03-27")
    assert change["usd_per_month"] == pytest.approx(30 * 24 * 0.1008)


def test_a_dimension_is_the_calls_own_or_its_nearest_ancestors(app):
    app.configure(CONFIG)
    calls = [span("call", 1, 2, usage(n, **own)) for n, own in ((1, {"team": "own"}), (2, {}), (3, {}))]
    varied = span("job", 0, 9, {"team": "root"}, span("item", 1, 3, {"team": 'a "b"'}, *calls[:2]), calls[2])
    uniform = span("job", 0, 9, {}, span("call", 1, 2, usage(4)), span("beside", 3, 4, {"team": "x=y"}))
    app.run([tree(varied), tree(uniform), tree(span("call", 1, 2, usage(5)))])
    teams = app.rows("select dimensions['team'] from calls order by input_tokens")
    assert teams == [("own",), ('a "b"',), ("root",), ("x=y",), (None,)]


def test_spend_by_month_and_keys_under_a_filter_and_as_csv(broken):
    care = pytest.approx(dollars(broken.tokens, "gpt-4.1"))
    found = broken.json(
        "spend", "--month", "2026-03", "--by", "team,model", "--by", "month", "--where", "team=C*", "--json"
    )
    [row] = found["rows"]
    assert (row["keys"], row["usd"], row["is_partial"]) == (
        {"team": "care", "model": "gpt-4.1", "month": "2026-03"},
        care,
        True,
    )
    assert (found["total_usd"], found["days"], found["untraced_usd"]) == (care, 31, None)
    assert broken.json("spend", "--month", "2026-02", "--json")["rows"] == []
    header, first, _ = broken("spend", "--by", "team,provider", "--format", "csv").out.splitlines()
    assert header == "team,provider,usd,calls,unpriced_calls,is_partial"
    assert (first.split(",")[:2], float(first.split(",")[2])) == (["care", "openai"], care)
    assert "The traces cover no whole day before" in broken("spend", "--month", "2026-03").text
    assert "The traces cover no whole day before" not in broken("spend").text
    assert "2026-03* $" in broken("spend", "--by", "month").text


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--month", "May"], "give a month as YYYY-MM"),
        (["--month", "2026-03", "--days", 3], "not both"),
        (["--where", "team"], "is not KEY=VALUE"),
        (["--where", "teem=care"], "did you mean 'team'"),
        (["--where", "team=a", "--where", "team=b"], "given twice"),
    ],
)
def test_a_mistyped_question_names_its_cause(broken, flags, cause):
    done = broken("spend", *flags)
    assert (done.code, cause in done.text) == (2, True)


def test_every_reader_knows_of_a_bill_at_once(app):
    requests, tokens = company(range(-8, 0))
    app.run(requests)
    at_list_prices = app.json("spend", "--json")["forecast"]["value"]
    app("bills", "import", app.write(openai_costs(tokens, 0.5)))
    forecast = app.json("spend", "--json")["forecast"]
    labels = {"org": "default", "basis": forecast["basis"]}
    in_metrics = spend_metrics(Home(app.home), "default").get_sample_value("callshape_spend_forecast_usd", labels)
    assert in_metrics == forecast["value"] == pytest.approx(at_list_prices / 2)


def test_long_sessions_move_no_forecast(app):
    app.configure(rule("chat", unit_key="session.id"))
    days = [(start + day, start, n) for start in range(-24, 0) for n in range(4) for day in range(6)]
    app.run(
        [
            trace([usage(500_000, output=0)], at=END + day * DAY + 60 + 28_000 * n, root={"session.id": f"{start} {n}"})
            for day, start, n in days
            if -18 <= day < 0
        ]
    )
    assert app.json("spend", "--json")["forecast"]["value"] == pytest.approx(30 * 24)
    assert app.json("changes", "--json") == []


@pytest.mark.slow
def test_the_forecast_is_near_and_its_range_holds():
    rng = np.random.default_rng(1)
    low, value, high, actual = np.array([forecast_and_actual(rng, with_change=n % 2) for n in range(40)]).T
    assert np.median(abs(value / actual - 1)) < 0.05
    assert np.mean((low <= actual) & (actual <= high)) >= 0.9
    assert np.median(high / value) < 1.35


@pytest.mark.slow
def test_the_end_of_a_discount_is_a_change_of_price(app):
    requests, tokens = company(range(-12, 0))
    recent = Counter({key: count for key, count in tokens.items() if key[0] >= -3})
    untraced = Counter({(-2, "gpt-4o", 0): 1_000_000})
    app("bills", "import", app.write(openai_costs(tokens - recent, 0.2)), app.write(openai_costs(recent + untraced)))
    app.run(requests)
    changes, spend = app.json("changes", "--json"), app.json("spend", "--json")
    assert {(c["cause"], c["since"], c["before"], c["after"]) for c in changes} == {("price", "2026-03-28", 0.8, 1)}
    month = dollars(tokens) * 30 / 12
    assert (len(changes), sum(c["usd_per_month"] for c in changes)) == (2, pytest.approx(0.2 * month, rel=0.01))
    assert (spend["forecast"]["value"], spend["run_rate"]["unexplained_usd"]) == (pytest.approx(month, rel=0.01), 0)
    assert "the billed rates rose from 80% to 100% of list prices" in app("changes").text
    assert "The bills have $2.50 more that is in no trace" in app("spend").text


def test_a_costly_workload_of_two_days_makes_the_forecast_a_guess(app):
    new = [trace([usage(50_000)], service="new", at=END - 3600 * n - 60) for n in range(2 * 24)]
    app.run(company(range(-9, 0))[0] + new)
    forecast = app.json("spend", "--json")["forecast"]
    assert (forecast["basis"], "began only in the last 2 days" in forecast["reason"]) == ("heuristic", True)


def test_unpriced_calls_keep_no_budget_and_are_not_traced_at_zero(app):
    app.configure('[[budgets]]\nname = "all"\nmonthly_usd = 100\ncovers = "traced"')
    app("bills", "import", app.write(b"day,model,usd\n2026-03-29,our-own,500"))
    app.run(many(3, [usage(model="our-own")]))
    assert app.json("spend", "--json")["budgets"][0]["state"] == "unknown"
    assert "our-own $500 unknown" in app("reconcile").text
