"""Summaries give the figures that their units would one by one."""

import random

import pytest
from otlp import DAY, END, REFUSED, id_of, rule, trace, usage, when
from stored import change_store

from callshape_pipeline.calibrate import evidence, summaries, summarise

CONFIG = "windows = [30, 3]\n" + rule("keyed", service="keyed", unit_key="session.id", pattern="rag")


def messy_traffic(rng):
    """Twelve days with failures, sampling, side calls, gaps, lost roots, conversations, and a cache that breaks."""
    for number in range(900):
        at, service = END - int(rng.uniform(0, 12) * DAY), rng.choice(["plain", "plain", "gaps", "keyed"])
        has_cache = service != "plain" or at < END - 2.6 * DAY
        sizes = sorted(rng.randrange(3000, 9000) for _ in range(rng.choice([1, 2, 2, 3, 9])))
        calls = [usage(size, rng.randrange(2000, 3000) * has_cache, rng.randrange(200)) for size in sizes]
        calls += [usage(300, model="gpt-4.1-mini")] * (number % 3 == 0)
        if service == "gaps" and number % 7 == 0:
            calls[0] = rng.choice([usage(cached=None), usage(None, None, None), REFUSED, usage(model="our-own")])
        options = {"failed": rng.random() < 0.15, "rootless": service == "gaps" and number % 20 == 0}
        options |= {
            "state": "ot=th:c" * (number % 5 == 0 and service != "keyed"),
            "root": {"session.id": f"{at // 50_000}"},
        }
        yield trace(calls, "bounded-agent", service=service, at=at, **options)


def flat(value, path=""):
    """The leaves by their paths, to eight digits."""
    if isinstance(value, dict | list):
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        return {key: leaf for name, own in pairs for key, leaf in flat(own, f"{path}/{name}").items()}
    return {path: float(f"{value:.8g}") if isinstance(value, float) else value}


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_figures_intervals_and_changes_are_those_of_the_units(app, monkeypatch, seed):
    def tables():
        app.run(as_of=when(END - 4000))
        shown = [app.json("show", "--json", "--window-days", days) for days in (30, 3)]
        return flat([[table["patterns"], table["workloads"]] for table in shown])

    rng = random.Random(seed)
    requests = list(messy_traffic(rng))
    app.configure(CONFIG)
    labels = "".join(f"{id_of(request)},{rng.choice(['pass', 'pass', 'fail'])}\n" for request in requests[::4])
    app("labels", "import", app.write(f"trace_id,outcome\n{labels}".encode()), "--sample")
    app("ingest", "--no-prefect", app.write(requests))
    monkeypatch.setattr(summaries, "BATCH_UNITS", 400)
    summed = tables()
    assert "cache" in summed.values()
    assert app.one("select max(count) from derived.unit_summaries") > 5

    monkeypatch.setattr(summaries, "summarise", lambda *rows, **_: summarise.summarise(*rows, one_by_one=True))
    change_store(app, "insert into derived.unsummarised_days select distinct org, day from derived.unit_summaries")
    assert summed == tables()


@pytest.mark.slow
def test_large_days_are_sliced_and_their_percentiles_are_within_a_percent(new_app, monkeypatch):
    def row(app):
        return app.run(requests)["rag"]

    rng = random.Random(0)
    requests = [trace([usage(rng.randrange(1000, 90_000))], "rag", at=END - DAY + n) for n in range(900)]
    with monkeypatch.context() as patch:
        patch.setattr(summarise, "MAX_EXACT_UNITS", 999)
        exact = row(new_app())
    monkeypatch.setattr(summaries, "BATCH_UNITS", 400)
    sliced = row(new_app())
    assert flat(sliced["figures"]) == flat(exact["figures"])
    assert sliced["spend"] == pytest.approx(exact["spend"], rel=0.01)


def test_a_reader_sees_units_that_no_run_has_summarised(app):
    app.run([trace([usage()], "rag", at=END - DAY)], as_of=when(END - DAY + 9))
    app("ingest", "--no-prefect", app.write([trace([usage(3000)], "rag", at=END - DAY + 60)]))
    [trial] = app.json("backtest", "--json")
    assert (trial["actual_n"], trial["actual_usd"]) == (1, 0.0068)


def test_units_that_differ_only_in_what_is_unknown_or_zero_stay_apart(app):
    kinds = ([usage()], [usage(output=None, **{"callshape.cost_usd": 0.1})], [usage(0, 0, 100)])
    app.run([trace(calls, "rag") for calls in kinds * 2])
    assert app.rows("select count from derived.unit_summaries") == [(2,)] * 3


def test_units_are_read_for_a_switch_of_model_and_not_for_a_steady_mix(app, monkeypatch):
    def units(service, models, days=3.2):
        """By default spread over four days, the last of which is a part of one."""
        times = (END - 4 * DAY + int(days * DAY * number / len(models)) for number in range(len(models)))
        return [trace([usage(model=m)], "rag", service=service, at=at) for m, at in zip(models, times, strict=True)]

    def load_units(db, window, workload, *more):
        read.add(workload)
        return summaries.load_units(db, window, workload, *more)

    read, mostly_old, mostly_new = set(), ["gpt-4.1"] * 7 + ["o3"], ["o3"] * 7 + ["gpt-4.1"]
    monkeypatch.setattr(evidence, "load_units", load_units)
    requests = units("steady", ["gpt-4.1", "o3"] * 128)
    requests += units("clean", ["gpt-4.1"] * 246 + ["o3"] * 10)
    requests += units("partly", mostly_old * 30 + mostly_new * 2)
    requests += units("least", ["gpt-4.1"] * 10 + ["o3"] * 10, days=0.5)
    requests += units("stray", ["gpt-4.1"] * 30 + ["o3"] * 2 + ["gpt-4.1"] * 30, days=0.5)
    app.run(requests, as_of=when(END - 0.7 * DAY))
    changes = {row["name"]: [c["after"] for c in row["changes"]] for row in app.json("show", "--json")["workloads"]}
    switched = {f"{name}/handle": ["o3"] for name in ("clean", "partly", "least")}
    assert changes == {"steady/handle": [], "stray/handle": []} | switched
    assert read == set(switched)
