"""The estimator's formula, on the feed, gives what a success really cost."""

import math
import random
from pathlib import Path
from statistics import fmean

import pytest
from otlp import DAY, END, REFUSED, growing, many, rule, trace, usage, when

from callshape_pipeline.calibrate.feed_fit import figures_to_send
from callshape_schemas.priors import FIGURES
from callshape_schemas.table import Amount, Figure, ModelUsage, Rates, Row, Usage

INPUT, CACHED, OUTPUT = (f"gen_ai.usage.{name}_tokens" for name in ("input", "cache_read.input", "output"))
WIRE = ["turnsPerOutcome", "contextGrowthPerTurn", "failureRate", "retriesPerFailure", "cacheHitRate"]
GPT, OTHER = (2, 0.5, 8), (1.25, 0.125, 10)  # dollars a million: input, cache read, output


def usd(tokens, hit_rate, output, rates):
    return (tokens * ((1 - hit_rate) * rates[0] + hit_rate * rates[1]) + output * rates[2]) / 1e6


def estimator(shape, first, output, rates=GPT):
    turns, growth, failure, retries, hit_rate = shape
    attempt = sum(usd(first + growth * turn, hit_rate, output, rates) for turn in range(math.ceil(max(1, turns))))
    return attempt * (1 + min(failure, 0.95) * retries) / (1 - min(failure, 0.95))


def error(sent, units, rates=GPT):
    answered = [turns for calls, _ in units if (turns := [call for call in calls if call is not REFUSED])]
    calls = [call for turns in answered for call in turns]
    truth = sum(usd(call[INPUT], call[CACHED] / call[INPUT], call[OUTPUT], rates) for call in calls)
    entered = fmean(turns[0][INPUT] for turns in answered), fmean(call[OUTPUT] for call in calls)
    return estimator([sent[key] for key in WIRE], *entered, rates) * sum(not failed for _, failed in units) / truth - 1


def published(app, worlds):
    rows = app.run([trace(calls, name, failed=failed) for name, units in worlds.items() for calls, failed in units])
    feed = app.json("feed")
    return rows, feed, {row["pattern"]: row for row in feed["patterns"]}


def test_ordinary_work_is_sent_as_measured_and_the_table_keeps_what_was_observed(app):
    rng = random.Random(5)
    worlds = {
        "rag": [([usage(300), usage(6000)], n < 2) for n in range(40)],
        "classifier": [(growing(2 if n == 0 else 1), False) for n in range(50)],
        "llm-single-shot": [([REFUSED] * 3, True)] + [([REFUSED, usage()], False)] * 10 + [([usage()], False)] * 39,
        "autonomous-agent": [(growing(int(rng.lognormvariate(2, 0.8)) + 1, cached=600), n < 12) for n in range(50)],
    }
    rows, feed, sent = published(app, worlds)
    assert feed["basis"] == "measured"
    assert [rows[name]["sent"]["fit"] for name in worlds] == ["observed", *["whole turns"] * 3]
    for name, units in worlds.items():
        row = rows[name]
        assert abs(error(sent[name], units)) < 0.05 and abs(error(sent[name], units, OTHER)) < 0.05
        assert row["sent"]["error"] == pytest.approx(error(sent[name], units), abs=1e-4)
        observed = dict(zip(WIRE, (row[figure]["value"] for figure in FIGURES), strict=False))
        assert row["plain_feed_error"] == pytest.approx(error(observed, units), abs=1e-4)
        assert [sent[name][key] for key in WIRE[2::2]] == [observed[key] for key in WIRE[2::2]]
    assert (rows["classifier"]["turns_per_outcome"]["value"], sent["classifier"]["turnsPerOutcome"]) == (1.02, 1)
    assert (rows["llm-single-shot"]["retries_per_failure"]["value"], sent["llm-single-shot"]["retriesPerFailure"]) == (
        12,
        0,
    )

    shown = app("show").text
    assert "turns per outcome measured 1.02 1 " in shown
    assert (
        "For 1,000 tokens in and 100 out, its cost is then 3% too low; on the observed figures, 123% too high." in shown
    )
    assert app("report").code == 0 and "its cost is then 3% too low" in Path("callshape-report.html").read_text()
    query = "select value, sent, sent_basis, round(feed_error, 2) from calibration where is_current"
    query += " and figure = 'turns_per_outcome'"
    assert app.rows(f"{query} and pattern in ('classifier', 'llm-workflow') order by pattern") == [
        (1.02, 1, "measured", -0.03),
        (3, None, None, None),
    ]


def test_a_row_that_has_to_be_fitted_is_never_sent_as_measured(app):
    worlds = {"llm-single-shot": [([usage(500, output=900)] * (1 + (n < 16)), False) for n in range(40)]}
    rows, feed, sent = published(app, worlds)
    assert (feed["basis"], rows["llm-single-shot"]["basis"]) == ("calibrated", "measured")
    assert error(sent["llm-single-shot"], worlds["llm-single-shot"], OTHER) == pytest.approx(0, abs=1e-4)
    assert sent["llm-single-shot"]["failureRate"] == 0.0625
    assert "llm-single-shot" not in app("feed", "--basis", "measured").out

    _, feed, sent = published(app, {"rag": [([usage()], False)] * 30})
    assert (feed["basis"], "llm-single-shot" in sent) == ("measured", False)
    assert "this row has to be fitted to give its cost" in app("show").text
    assert app.rows("select distinct pattern from calibration where is_current and sent is not null") == [("rag",)]

    app.configure('[server]\nbasis = "calibrated"')
    assert "The estimator is sent: llm-single-shot, rag" in app.attempt().text
    assert app.json("feed") == app.json("feed", "--basis", "calibrated") != feed
    assert "this row has to be fitted to give its cost" not in app("show").text


def test_side_calls_and_cache_writes_count_at_what_they_cost(app):
    guarded = [usage(3000, model="gpt-4.1-nano"), *(usage(4000 + 1000 * turn) for turn in range(4))]
    write = "gen_ai.usage.cache_write.input_tokens"
    writing = [usage(9000 + 900 * turn, model="claude-sonnet-4-5", **{write: 9000}) for turn in range(3)]
    two_models = many(30, [usage()], "rag") + many(29, [usage(model="gpt-4.1-nano")], "rag", service="other")
    rows = app.run(many(30, guarded, "bounded-agent") + many(30, writing, "llm-workflow") + two_models)
    sent = {row["pattern"]: [row[key] for key in WIRE] for row in app.json("feed")["patterns"]}
    for name, first, rates in [("bounded-agent", 4000, GPT), ("llm-workflow", 9000, (3, 0.3, 15))]:
        cost = rows[name]["cost_per_outcome_usd"]["value"]
        assert estimator(sent[name], first, 100, rates) == pytest.approx(cost, rel=0.02)
    assert (rows["rag"]["sent"]["fit"], rows["rag"]["sent"]["error"]) == ("observed", 0)  # its user names the model


def row_of(shape, calls=None, inputs=0, first=1000):
    """A measured row of which one success takes so many calls and input tokens, with 100 tokens out of each call."""
    unknown = dict.fromkeys(["coverage", "prior", "low", "high", "reason"])
    figures = [Figure(value=own, observed=own, basis="measured", n=30, support=30, **unknown) for own in (*shape, None)]
    used = calls and Usage(
        **{
            name: Amount(value=amount, low=None, high=None)
            for name, amount in (("calls", calls), ("input_tokens", inputs), ("output_tokens", 100 * calls))
        },
        **dict.fromkeys(["carried_tokens", "mean_depth", "max_input_tokens", "cache_write_share", "embedding_usd"], 0),
        basis="measured",
        n=30,
        first_input_tokens=first,
        success_rate=1 - shape[2],
        cache_read_share=shape[4],
        rates=(rates := Rates(entry="gpt", input=2, cache_read=0.5, cache_write=2, output=8)),
        by_model=[
            ModelUsage(
                model="gpt",
                is_main=True,
                above_tokens=0,
                calls=calls,
                input_tokens=inputs,
                output_tokens=100 * calls,
                cache_read_tokens=inputs * shape[4],
                cache_write_tokens=0,
                cost_usd=None,
                rates=rates,
            )
        ],
    )
    named = dict(zip(FIGURES, figures, strict=True))
    return Row(pattern="rag", basis="measured", traces=30, p95_turns=None, figures=named, usage=used)


@pytest.mark.parametrize(
    ("row", "fit", "shape"),
    [
        (row_of((1, 0, 0, 0, 0), 1.05, 1050), "observed", (1, 0, 0, 0, 0)),
        (row_of((1, 0, 0, 0, 0), 1.06, 1060), "fitted", (1, 0, 0.009901, 5, 0)),
        (row_of((3, 500, 0.2, 1.5, 0), 4.875, 9750), "whole turns", (3, 1000, 0.2, 1.5, 0)),  # its retries were paid
        (row_of((3, 1000, 0.2, 4, 0), 4.875, 9750), "whole turns", (3, 1000, 0.2, 1.5, 0)),  # only some of them were
        (row_of((9.6, 0, 0, 0, 0), 9.6, 19_000), "whole turns", (10, 200, 0, 0, 0)),
        (row_of((1.4, 0, 0.2, 0, 0), 1.75, 1750), "fitted", (1, 0, 0.2, 2, 0)),  # the failure rate can stay
        (row_of((1, 0, 0.5, 2, 0), 1, 1000), "fitted", (1, 0, 0, 0, 0)),  # every failure was refused for free
        (row_of((1.02, 0, 0.1, 1, 0)), "whole turns", (1, 0, 0.1, 1, 0)),  # no cost is known
        (row_of((1.6, 0, 0.1, 1, 0)), "observed", (1.6, 0, 0.1, 1, 0)),
    ],
)
def test_figures_are_altered_no_more_than_the_cost_needs(row, fit, shape):
    sent = figures_to_send(row)
    assert (sent.fit, sent.basis) == (fit, "calibrated" if fit == "fitted" else "measured")
    assert sent.shape == pytest.approx(shape, abs=1e-3)


def test_any_usage_of_a_call_or_more_is_met_within_five_percent():
    rng = random.Random(0)
    for _ in range(500):
        turns, failure_rate = 1 + rng.expovariate(0.3), rng.choice([0, rng.random() * 0.98])
        calls = turns * (1 + failure_rate * rng.random()) / (1 - failure_rate)
        shape = (turns, rng.uniform(-200, 900), failure_rate, rng.uniform(0, 4), rng.random())
        inputs = calls * rng.uniform(1000, 9000)
        sent = figures_to_send(row_of(shape, calls, inputs))
        missed = estimator(sent.shape, 1000, 100) / usd(inputs, shape[4], 100 * calls, GPT) - 1
        assert missed == pytest.approx(sent.error, abs=1e-4) and abs(missed) <= 0.05
        assert 0 <= sent.failure_rate <= 1 and sent.retries_per_failure >= 0


def test_backtest_scores_the_estimator_on_the_feed_and_on_its_priors(app):
    app.configure(rule("few", service="few", pattern="rag"))
    app.run(
        many(49, [usage()], "classifier") + many(1, [usage()] * 2, "classifier") + many(5, [usage()], service="few")
    )
    assert app("backtest").code == 4
    later = many(10, [usage(2400)], "classifier", at=END + DAY) + many(5, [usage()], service="few", at=END + DAY)
    app.run(later + many(10, [usage(9000)], "classifier", at=END + 8 * DAY), as_of=when(END + 9 * DAY))
    sent, unsent = app.json("backtest", "--json")
    assert (sent["version"], sent["forecast_basis"], sent["actual_usd"], sent["actual_n"]) == (
        1,
        "measured",
        0.0056,
        10,
    )
    assert [sent["forecast_usd"], sent["rubric_usd"]] == pytest.approx([0.0028, 0.00235 * 1.03 / 0.97])
    assert (unsent["forecast_usd"], unsent["forecast_basis"]) == (None, "heuristic")
    assert "Median error of 1 forecast: 50% on the feed, 55% on the priors." in app("backtest").text
    assert "The 20 units since version 1 cost $0.0122 a success" in app("diff").text


def test_the_key_for_the_old_option_is_refused_in_a_file_and_dropped_from_a_home(app):
    app.run(many(1, [usage()]))
    app.configure("[server]\ncost_matched = true")
    assert "cost_matched is gone: the feed always gives the observed cost. Delete the key" in app("doctor").text
    (app.home / "config.json").write_text('{"config": {"floor": 40, "server": {"cost_matched": true}}}')
    del app.env["CALLSHAPE_CONFIG"]
    app.run()
    assert app.table["floor"] == 40
