"""A store that is kept up piece by piece holds exactly what one built from nothing does."""

import gzip
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import duckdb
import pytest
from company import company, openai_costs
from otlp import AS_OF, DAY, REFUSED, START, id_of, json_lines, many, one_by_one, rule, span, trace, tree, usage
from relations import uuid
from stored import change_store

from callshape_flows.order import run_steps
from callshape_pipeline.cluster import decoding, waves
from callshape_pipeline.core.clock import DAY_NS
from callshape_pipeline.core.home import Home
from callshape_pipeline.ingest import read_files
from callshape_pipeline.make_job import make_job
from callshape_pipeline.store import write_allowance
from callshape_pipeline.store.database import execute
from callshape_pipeline.transform import build, chunks
from callshape_sql import without_comments

TABLES = [
    "merged_calls",
    "trace_parts",
    "twin_calls",
    "emitter_habits",
    "joined_parts",
    "assigned_parts",
    "part_attempts",
    "side_calls",
    "hourly_usage",
    "unit_models",
    "units",
    "workloads",
]
CONFIG = rule("keyed", service="keyed", unit_key="session.id")


def derived_rows(app):
    with duckdb.connect(app.home / "callshape.duckdb", read_only=True) as db:
        return {name: db.sql(f"from derived.{name} order by all").fetchall() for name in TABLES}


def rebuilt_rows(app):
    change_store(app, "delete from store.metadata where key = 'derived'")
    assert app("ingest", "--no-prefect").code == 0
    return derived_rows(app)


def ripples():
    """Pairs of traffic: the second changes what the first is, though it has no span in the first's traces."""
    no_cache, later = usage(cached=None), {"at": START + DAY}
    guard, lost = usage(300, model="gpt-4.1-mini"), usage(None, None, None)
    twin = usage(**{"gen_ai.response.id": "one"})
    return [
        (many(2, [no_cache], service="habit"), [trace([usage(100, 5000)], service="habit", **later)]),
        (many(2, [usage()], service="orphan", rootless=True), [trace([usage()], service="orphan", name=n, **later) for n in "ab"]),
        (many(2, [], service="callless"), [trace([usage()], service="callless", **later)]),
        (many(2, [usage()], resource={"deployment.environment": "dev"}), [trace([usage()], resource={"deployment.environment": "prod"}, **later)]),
        ([tree(span("sdk", 0.1, 0.9, twin, scope="sdk"), service="twin")], [trace([twin], service="twin")]),
        ([trace([REFUSED], service="keyed", failed=True, root={"session.id": "s"})], [trace([usage()], service="keyed", root={"session.id": "s"}, **later)]),
        ([trace([guard, lost], service="usual")], [trace([usage(9000)], service="usual", **later)]),
        ([trace([usage()], service="rare", name=chr(97 + n)) for n in range(20)], [trace([usage()], service="rare", name="z", **later)]),
    ]  # fmt: skip


@pytest.mark.slow
def test_traces_that_depend_on_new_ones_are_brought_up_to_date(app):
    pairs = ripples()
    app.configure(CONFIG)
    app.run([request for first, _ in pairs for request in first])
    before = derived_rows(app)
    app.run([request for _, second in pairs for request in second])
    after = derived_rows(app)
    assert after == rebuilt_rows(app)
    assert not set(before["units"]) & set(after["units"])


@pytest.mark.slow
def test_small_batches_of_units_give_what_one_does(new_app, monkeypatch):
    def everything(app):
        app.configure(CONFIG)
        return [(app.run(requests), derived_rows(app)) for requests in loads]

    loads = [[request for requests in side for request in requests] for side in zip(*ripples(), strict=True)]
    whole, planned = everything(new_app()), []
    monkeypatch.setattr(build, "BATCH_UNITS", 7)
    monkeypatch.setattr(build, "_plan_batches", partial(_noting_batches, build._plan_batches, planned))
    assert everything(new_app()) == whole
    assert min(planned) > 3


def _noting_batches(plan, sizes, db):
    sizes.append(len(batches := plan(db)))
    return batches


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_any_order_of_spans_labels_bills_rules_and_expiry(app, seed):
    rng, (requests, tokens) = random.Random(seed), company(range(-3, 0))
    requests += [request for pair in ripples() for side in pair for request in side]
    pieces = [piece for request in requests for piece in one_by_one(request)]
    rng.shuffle(pieces)
    labels = "trace_id,outcome\n" + "".join(f"{id_of(request)},fail\n" for request in rng.sample(requests, 30))

    def expire():
        change_store(app, "update store.spans set arrived_at = '2020-01-01' where hash(trace_id) % 5 = 0")
        return app.attempt()

    def reconfigure():
        app.configure(CONFIG + 'cache = "none"\n[[prices]]\nmodel = "*-mini"\ndiscount = 0.5')
        return app.attempt()

    steps = [partial(app.attempt, pieces[n::3]) for n in (1, 2)] + [expire, reconfigure]
    steps += [partial(app, "labels", "import", app.write(labels.encode()))]
    steps += [partial(app, "bills", "import", app.write(openai_costs(tokens, 0.1)))]
    rng.shuffle(steps)
    app.configure(CONFIG)
    app.run(pieces[::3])
    assert [step().code for step in steps] == [0] * len(steps)
    assert derived_rows(app) == rebuilt_rows(app)


@pytest.mark.slow
def test_workers_that_decode_and_merge_give_the_same_rows(new_app, monkeypatch):
    requests = company(range(-3, 0))[0] + [request for pair in ripples() for side in pair for request in side]
    early, *late = one_by_one(requests[0])
    alone, app = new_app(), new_app()
    large, small = (
        alone.write(json_lines(late + requests[1:100]) + b"{cut\n" + json_lines(requests[100:110])),
        alone.write(gzip.compress(json_lines(requests[90:]))),
    )
    for own in (alone, app):
        own.configure(CONFIG + '[dask]\nscheduler = "unused"\nstaging = "unused"')
        own.run([early])
    assert alone.attempt(large, small).code == 3

    for module, name, number in (
        (decoding, "SHARE_BYTES", 20_000),
        (read_files, "BATCH_BYTES", 8000),
        (waves, "SHARES_A_ROUND", 4),
    ):
        monkeypatch.setattr(module, name, number)
    job, merged_here = make_job([large, small], as_of=AS_OF, home=app.home, config=app.folder / "callshape.toml"), []
    with ThreadPoolExecutor(1, "worker") as pool:
        monkeypatch.setattr(chunks, "find_plain_traces", partial(_noting_traces, chunks.find_plain_traces, merged_here))
        decoder = partial(
            waves.decode_and_merge, lambda f, arguments: pool.submit(f, **arguments), job, str(app.folder / "staging")
        )
        [problem] = run_steps(job, decoder=decoder).loaded.problems
    assert problem.place.startswith("byte ")
    assert derived_rows(app) == derived_rows(alone)
    assert 1 <= merged_here[-1] <= 21  # the trace that it had a part of, and those in two rounds
    assert not list((app.folder / "staging").rglob("*.parquet"))


def _noting_traces(find, sizes, db):
    times = find(db)
    sizes.append(len(db.table("stale_trace_sums")))
    return times


@pytest.mark.slow
def test_a_rollback_only_moves_the_pointer_and_outlasts_the_next_write(app):
    app.run(many(1, [usage()]))
    app.run(many(1, [usage()]))
    files = {path: path.stat().st_mtime_ns for path in app.home.rglob("*.duckdb")}
    app("rollback", 1, "--reason", "why")
    assert files == {path: path.stat().st_mtime_ns for path in app.home.rglob("*.duckdb")}
    for _ in range(2):
        assert app.rows(
            "select version, reason from rollbacks join versions using (org, version) where is_current"
        ) == [(1, "why")]
        app.run()


@pytest.mark.slow
def test_the_home_shrinks_when_traces_and_their_units_expire(app):
    app.run(many(1, [usage()]))
    change_store(
        app,
        "insert into store.spans select spans.* replace (uuid() as trace_id, start_ns + hash(n) % 1e8 as start_ns) "
        "from (from store.spans where parent_id is null) as spans, range(150000) as numbers(n); "
        "insert into store.stale_traces select org, trace_id from store.spans",
    )
    app.run()
    change_store(app, "update store.spans set arrived_at = '2020-01-01'")
    app.run()
    with duckdb.connect(app.home / "callshape.duckdb", read_only=True) as db:
        assert db.sql("select count(*) from derived.units").fetchall() == [(0,)]
        assert db.sql("select free_blocks < used_blocks / 4 from pragma_database_size()").fetchall() == [(True,)]


@pytest.mark.parametrize("megabytes", [5, 120, 2000])
def test_a_days_scheduled_loads_stay_within_their_allowance(tmp_path, megabytes):
    home, size = Home(tmp_path), megabytes << 20
    with home.store.open("wb") as store:
        store.truncate(size)
    loads = sum(write_allowance.may_snapshot(home, 1 + minutes * 60) for minutes in range(0, 1440, 5))
    assert loads >= 3
    assert (loads + 1) * (size + min(size, 100 << 20)) <= max(5 * size, 10**9)


def test_a_trace_marks_each_day_that_it_touches(with_rows):
    part = {"start_ns": DAY_NS + 1, "end_ns": 3 * DAY_NS + 1}
    with with_rows(trace_parts=[part], merged_calls=[{"day": 5, "end_day": 6}]) as db:
        execute(db, "changed/mark_days")
        assert db.sql("select list(day order by day) from derived.changed_days").fetchall() == [([1, 2, 3, 5, 6],)]


def test_a_changed_comment_is_not_changed_sql():
    text = "-- What it is.\nselect '--a' as x,  -- why\n    2 as y;"
    assert without_comments(text) == without_comments("select '--a' as x,\n    2 as y;  -- moved")
    assert without_comments(text) != without_comments(text.replace("--a", "--b"))


@pytest.mark.parametrize(
    ("marks", "altered"),
    [
        ("after_billed_rates", "0 as day, 'p' as endpoint, 'm' as model"),
        ("after_usual_inputs", "'w' as workload, 'm' as family"),
    ],
)
def test_a_new_rate_or_usual_input_marks_the_units_that_rest_on_it(with_rows, marks, altered):
    lines = [
        {"unit_id": uuid(n), "endpoint": "p", "model": m, "family": m, "workload": "w", "calls": 0}
        for n, m in ((77, "m"), (78, "x"))
    ]
    with with_rows(unit_models=lines) as db:
        db.execute(
            f"truncate derived.changed_units; create or replace temp table altered as select 'o' as org, {altered}"
        )
        execute(db, f"changed/{marks}")
        assert db.sql("select derived.hex(unit_id) from derived.changed_units").fetchall() == [(uuid(77),)]
