"""Workload rows, periods, labels, side calls and hidden units: what `measured` means in production traffic."""

import random
from statistics import fmean

import polars as pl
import pytest
from otlp import CAPTURES, DAY, END, REFUSED, growing, id_of, many, rule, span, trace, tree, usage, when

COST, FAILURE, TURNS = "cost_per_outcome_usd", "failure_rate", "turns_per_outcome"
NO_USAGE = usage(None, None, None)


def spread(number, days=28):
    """Times of that many traces, evenly over the days before the window's end."""
    return [END - DAY * days * (1 - (n + 0.5) / number) for n in range(number)]


def own(app, name):
    row = next(row for row in app.table["workloads"] if row["name"] == f"{name}/handle")
    return row | row["figures"]


def import_labels(app, outcomes, *flags):
    rows = [f"{id_of(request)},{'pass' if is_right else 'fail'}" for request, is_right in outcomes]
    assert app("labels", "import", app.write("\n".join(["trace_id,outcome", *rows]).encode()), *flags).code == 0


def test_a_pattern_is_the_mix_of_its_workloads_as_they_run_now(app):
    def model(at):
        return "gpt-4.1" if at < END - 7 * DAY else "gpt-4o"

    long = [trace(growing(9, model=model(at)), "bounded-agent", service="long", at=at) for at in spread(180)]
    short = [trace(growing(1), "bounded-agent", service="short", at=at) for at in spread(60)]
    row = app.run(long + short)["bounded-agent"]
    assert (row[TURNS]["value"], row[TURNS]["basis"], row["left_out"]) == (7, "measured", {"earlier model": 135})
    assert (own(app, "long")["traces"], own(app, "long")["period"]["after"]) == (45, "gpt-4o")
    assert "short/handle differs widely" in app("show").text

    assert app.json("show", "--workload", "short/handle", "--json")["figures"][TURNS]["value"] == 1
    gate = ["check", "--max", f"{TURNS}=8"]
    assert app(*gate, "--workload", "long/handle").code == 1
    assert "long/handle alone is past this limit" in app(*gate, "--pattern", "bounded-agent").text
    assert "earlier model long/handle 135" in app("explain", "--workload", "long/handle").text
    assert "did you mean 'long/handle'" in app("show", "--workload", "long/handel").text
    in_sql = app.rows(f"select workload, value from workload_calibration where figure = '{TURNS}' order by all")
    in_file = pl.read_parquet(app.home / "tables/default/v1/workloads.parquet").filter(figure=TURNS)
    assert in_sql == in_file.select("workload", "value").sort("workload").rows()
    assert in_sql == [("long/handle", 9), ("short/handle", 1)]


def test_tiny_workloads_count_in_their_pattern_and_have_no_rows(app):
    row = app.run([trace([usage()], "rag", service=f"s{n}") for n in range(200)])["rag"]
    assert (row["traces"], len(app.table["workloads"]), app.table["workloads_omitted"]) == (200, 20, 180)


def test_a_broken_cache_starts_a_period_and_old_evidence_is_named(app):
    def calls(at):
        return [usage(8000, 7000 if at < END - 12 * DAY else 0)]

    broken = [trace(calls(at), "rag", at=at) for at in spread(280)]
    rows = app.run(broken + many(30, [usage()], "classifier", at=END - 9 * DAY))
    assert (rows["rag"]["cache_hit_rate"]["value"], rows["rag"]["cache_hit_rate"]["basis"]) == (0, "measured")
    assert own(app, "rag")["period"]["since"].startswith(when(END - 12 * DAY)[:10])
    assert (
        f"classifier/handle is old: its newest unit is of {when(END - 9 * DAY)[:10]}" in rows["classifier"]["notes"][-1]
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("labelled", "flags", "rate", "basis"),
    [
        (range(40), [], 0.3, "calibrated"),
        ([n for n in range(200) if n % 50 < 10], ["--sample"], 0.3, "measured"),
        (range(0, 200, 10), [], 0.1, "measured"),
        (range(180), [], 0.3, "measured"),
    ],
    ids=["some", "a random sample", "corrections", "nearly all"],
)
def test_labels_stand_for_the_unjudged_units(app, labelled, flags, rate, basis):
    traces = [trace([usage()], "rag", at=at) for at in spread(200)]
    import_labels(app, [(traces[n], n % 10 >= 3) for n in labelled], *flags)
    row = app.run(traces)["rag"]
    assert (row[FAILURE]["value"], row[FAILURE]["basis"]) == (pytest.approx(rate), basis)
    assert row[COST]["value"] == pytest.approx(0.0028 / (1 - rate))
    assert app("check", "--pattern", "rag", "--max", f"{FAILURE}=0.6").code == (
        0 if (rate, basis) == (0.3, "measured") else 4
    )


def test_crashes_before_any_call_fail_and_embedding_jobs_are_no_units(app):
    embed = usage(500, None, None, "text-embedding-3-small") | {"gen_ai.operation.name": "embeddings"}
    crashes = many(8, [], "rag", failures=8)
    row = app.run(many(92, [usage()], "rag") + crashes + many(50, [embed], "rag", name="index"))["rag"]
    assert (row[FAILURE]["value"], row[FAILURE]["basis"], row["left_out"]) == (0.08, "measured", {"only embeds": 50})


def test_side_calls_cost_but_do_not_grow_the_context_or_recover_an_agent(app):
    guard, agent = usage(200, model="gpt-4.1-mini"), {"gen_ai.operation.name": "invoke_agent"}
    failing = span("agent", 1, 3, agent, span("call", 1, 2, usage()), error=True)
    failed = tree(span("handle", 0, 5, {"callshape.pattern": "bounded-agent"}, failing, span("call", 4, 5, guard)))
    row = app.run([*many(39, [guard, *growing(3), guard], "bounded-agent", service="app"), failed])["bounded-agent"]
    assert (row["context_growth_per_turn"]["value"], row[FAILURE]["value"]) == (400, 1 / 40)

    as_it_runs, swapped = (
        app.json("estimate", "--workload", "app/handle", *model, "--json")[COST]["value"]
        for model in ([], ["--model", "gpt-4.1-mini"])
    )
    side = 79 * (200 * 0.4 + 100 * 1.6) / 1e6 / 39
    assert as_it_runs == pytest.approx(row[COST]["value"])
    assert swapped == pytest.approx(side + (as_it_runs - side) / 5)


def test_estimate_prices_the_cache_writes_of_a_new_provider(app):
    app.run(many(30, [usage(10_000, 8000)], "rag"))
    found = app.json("estimate", "--pattern", "rag", "--model", "claude-haiku-4-5", "--json")
    assert found[COST]["value"] == pytest.approx((8000 * 0.1 + 2000 * 1.25 + 100 * 5) / 1e6)


def test_long_runs_that_lose_usage_are_judged_by_what_they_show(app):
    billed = {"callshape.cost_usd": 0.01}
    whole = [trace(growing(2 + n % 2, **billed), "bounded-agent") for n in range(95)]
    cost = app.run(whole + many(5, [*growing(39, **billed), NO_USAGE], "bounded-agent"))["bounded-agent"][COST]
    assert (cost["basis"], "hidden units" in cost["flags"]) == ("calibrated", True)
    assert cost["low"] < (237 + 5 * 40) * 0.01 / 100 < cost["high"]


@pytest.mark.slow
def test_sampled_conversations_are_fragments_unless_kept_whole(app):
    traces = [trace([usage()], "rag", root={"session.id": n}, state="ot=th:c") for n in range(30)]
    app.configure(rule("chat", unit_key="session.id"))
    assert app.run(traces)["rag"]["basis"] == "calibrated"
    app.configure(rule("chat", unit_key="session.id", sampling="{ whole_units = true }"))
    assert app.run()["rag"]["basis"] == "measured"


def test_models_are_compared_only_on_the_work_that_they_share(app):
    def shared(model):
        return [trace([usage(1000 + n, model=model)], "rag", service="both", at=at) for n, at in enumerate(spread(40))]

    app.run(shared("gpt-4.1") + shared("gpt-4o") + many(200, [usage(50_000)], "rag", service="huge"))
    done = app("compare", "gpt-4.1", "gpt-4o")
    assert (done.code, "same mix: both/handle." in done.text, "gpt-4.1: it is cheaper" in done.text) == (0, True, True)


@pytest.mark.slow
def test_unpriced_successes_are_not_told_as_failures(app):
    app.run(CAPTURES / "otel-openai-v2/traces.pb.gz", as_of="latest")
    app("report", "--out", app.folder / "report.html")
    said = (app.folder / "report.html").read_text() + app("show").text
    assert "nothing succeeded" not in said
    assert "$0.00 " not in said


def simulated_workload(rng, name):
    """Traces of a workload in a random mix of situations, labels for some of them, and the true figures."""
    crashes, wrong, more_turns = rng.choice([0, 0.1]), rng.choice([0, 0.3]), rng.choice([3, 6])
    has_guard, loses_usage, loses_roots, broke, switched = (rng.random() < 0.3 for _ in range(5))
    traces, labels = [], []
    for at in spread(150, days=20):
        is_late = at > END - 8 * DAY
        model = "gpt-4o" if switched and is_late else "gpt-4.1"
        turns = 1 + rng.randint(0, more_turns)
        sizes = [4000 + 500 * turn for turn in range(turns)]
        calls = [usage(size, 0 if broke and is_late else size // 2, model=model) for size in sizes]
        is_long = turns > more_turns and rng.random() < 0.3
        calls[-1] = usage(None, None, None, model) if loses_usage and is_long else calls[-1]
        calls = [usage(1, model="gpt-4.1-mini")] * has_guard + calls
        crashed = rng.random() < crashes
        options = {"service": name, "at": at, "failed": crashed, "rootless": loses_roots and is_long and not crashed}
        traces.append(trace([] if crashed else calls, "bounded-agent", **options))
        if wrong and not crashed and rng.random() < 0.7:
            labels.append((traces[-1], rng.random() > wrong))
    truth = {
        TURNS: (1 - crashes) * (1 + has_guard + more_turns / 2),
        FAILURE: 1 - (1 - crashes) * (1 - wrong),
        "context_growth_per_turn": 500,
        "cache_hit_rate": 0 if broke else 0.5,
    }
    return traces, labels, truth


@pytest.mark.slow
def test_what_is_measured_holds_the_truth_as_often_as_it_claims(app):
    rng = random.Random(14)
    worlds = {f"w{n}": simulated_workload(rng, f"w{n}") for n in range(50)}
    import_labels(app, [label for _, labels, _ in worlds.values() for label in labels], "--sample")
    app.run([request for traces, _, _ in worlds.values() for request in traces])
    holds = [
        figure["low"] - 1e-3 <= true <= figure["high"] + 1e-3
        for name, (_, _, truth) in worlds.items()
        for key, true in truth.items()
        if (figure := own(app, name)[key])["basis"] == "measured"
    ]
    assert len(holds) > 150  # demoting everything is no cure
    assert fmean(holds) > 0.93


@pytest.mark.slow
def test_diff_of_unchanged_traffic_seldom_shows_a_move(app):
    rng = random.Random(1)

    def unit(service, at):
        calls = growing(rng.randint(1, 5), cached=rng.randrange(900))
        return trace(calls, "rag", service=service, at=at, failed=rng.random() < 0.2)

    def month(shift):
        return [unit(f"s{n}", at + shift) for n in range(20) for at in spread(40)]

    app.run(month(0))
    app.run(month(30 * DAY), as_of=when(END + 30 * DAY))
    changes = [change for n in range(20) for change in app.json("diff", 1, 2, "--workload", f"s{n}/handle", "--json")]
    assert len(changes) == 20
    assert sum(bool(change["moves"]) for change in changes) <= 2


@pytest.mark.slow
def test_a_sample_of_labels_does_not_speak_for_other_weeks(app):
    traces = [trace([usage()], "rag", at=at) for at in spread(200)]
    import_labels(app, [(traces[n], n % 10 >= 1) for n in range(40)], "--sample")
    failure = app.run(traces)["rag"][FAILURE]
    assert (failure["basis"], failure["flags"]) == ("calibrated", ["labels not random"])


def test_no_gate_passes_a_cost_that_leaves_out_an_unpriced_model(app):
    row = app.run(many(94, [usage()], "rag") + many(6, [usage(model="our-own")], "rag"))["rag"]
    assert "incomplete" in row[COST]["flags"]
    assert app("check", "--pattern", "rag", "--max", f"{COST}=1").code == 4


@pytest.mark.slow
def test_labels_in_the_baseline_alone_hide_no_rise(app):
    traces = [trace([usage(1000 + n, output=0)], "rag", at=at) for n, at in enumerate(spread(200))]
    import_labels(app, [(request, n % 10 >= 4) for n, request in enumerate(traces)])
    app.run(traces)

    def gate(size, figure=COST):
        ci = [trace([usage(size + n, output=0)], "rag") for n in range(200)]
        return app("check", app.write(ci), "--max-increase", f"{figure}=30%").code

    assert (gate(1000), gate(1700), gate(1000, FAILURE)) == (0, 1, 4)


@pytest.mark.parametrize(
    ("named", "why"),
    [({}, "some failed units name no model"), ({"llm.invocation_parameters": '{"model": "gpt-4.1"}'}, "only it is")],
)
def test_failures_that_name_no_model_do_not_flatter_one(app, named, why):
    def units(call, number, **options):
        return [trace([call], "rag", at=at, **options) for at in spread(number)]

    refused = usage(None, None, None, None) | {"error.type": "429"} | named
    app.run(units(usage(), 60) + units(usage(model="gpt-4o"), 60) + units(refused, 60, failed=True))
    assert why in app("compare", "gpt-4.1", "gpt-4o", "--max-failure-rate", 0.2).text


def test_an_unpriced_model_is_not_told_to_send_more_units(app):
    cost = app.run(many(40, [usage(model="our-own")], "rag"))["rag"][COST]
    assert ("more unit" in cost["reason"], "a price" in cost["reason"]) == (False, True)


@pytest.mark.parametrize(
    ("figure", "hidden", "others"),
    [
        ("context_growth_per_turn", [usage(), usage(None, None)], [usage()]),
        ("cache_hit_rate", [usage(cached=None)], [REFUSED]),
    ],
)
def test_a_figure_is_unknown_and_not_0_where_only_units_without_counts_could_show_it(app, figure, hidden, others):
    rows = app.run(many(57, others, "rag") + many(3, hidden, "rag") + many(60, others, "classifier"))
    unknown, zero = rows["rag"][figure], rows["classifier"][figure]
    assert (unknown["basis"], unknown["observed"], unknown["value"]) == ("heuristic", None, unknown["prior"])
    assert "the only units that could show it" in unknown["reason"]
    assert (zero["basis"], zero["value"]) == ("measured", 0)
