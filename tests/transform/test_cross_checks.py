"""On an emitter that we have never seen, a count is right, or it is unknown and `doctor` says why."""

import tomllib
from pathlib import Path

import pytest
from known_counts import assert_counts, cases, load_each
from otlp import START, in_turn, many, pairs, span, trace, tree, usage

REPORTS = Path(__file__).parent.parent / "reports"
AGENT, ID = {"gen_ai.operation.name": "invoke_agent"}, "gen_ai.response.id"

pytestmark = pytest.mark.xdist_group("cross-checks")


@pytest.fixture(scope="module")
def reports(new_app):
    return load_each(new_app(), REPORTS)


@pytest.mark.parametrize("name", cases(REPORTS))
def test_public_bug_reports(reports, name):
    assert_counts(reports[name], cases(REPORTS)[name])


def sums(tokens, output):
    return AGENT | {"gen_ai.usage.input_tokens": tokens, "gen_ai.usage.output_tokens": output}


def around(outer, inner, start):
    return span("chat", start, start + 0.9, outer, span("chat", start + 0.1, start + 0.8, inner, scope="sdk"))


def in_an_event(values):
    return span("chat", 0, 1, usage(None, None, None), events=[{"name": "usage", "attributes": pairs(values)}])


TOTAL, NAMED = "gen_ai.usage.total_tokens", {"gen_ai.request.model": "gpt-4.1"}
# For each, the spans under the root; and the unit's turns, input and output, and whether it has a cost.
CHECKS = {
    "total holds": (in_turn([usage(**{TOTAL: 1108})]), (1, 1000, 100, True)),
    "total contradicts": (in_turn([usage(**{TOTAL: 1109})]), (1, None, None, False)),
    "thinking in total": (in_turn([usage(model="gemini-2.5-pro", **{TOTAL: 1500})]), (1, 1000, 500, True)),
    "cost differs": (in_turn([usage(**{"operation.cost": 0.011})]), (1, 1000, 100, True)),
    "cost contradicts": (in_turn([usage(**{"operation.cost": 0.012})]), (1, None, None, False)),
    "fits the window": (in_turn([usage(128_000, model="gpt-4o")]), (1, 128_000, 100, True)),
    "over the window": (in_turn([usage(150_000, model="gpt-4o")]), (None, 150_000, 100, True)),
    "sum agrees": ([span("a", 0, 3, sums(2000, 200), *in_turn([usage()] * 2))], (2, 2000, 200, True)),
    "sum is more": ([span("a", 0, 3, sums(3000, 300), *in_turn([usage()] * 2))], (None, None, None, False)),
    "running total": (
        [around(usage(), usage(), 0), around(usage(2200, 0, 250), usage(1200, 0, 150), 1)],
        (2, 2200, 250, True),
    ),
    "database span": (
        [span("query", 0, 1, NAMED | {"db.system": "x"}, kind=3), span("get", 0, 1, NAMED, kind=3), *in_turn([usage()], 1)],
        (1, 1000, 100, True),
    ),
    "counts in an event": ([in_an_event(usage())], (1, 1000, 100, True)),
    "unread in an event": ([in_an_event({"acme.prompt_tokens": 5})], (1, None, None, False)),
    "unread cache": (
        in_turn([usage(model="claude-haiku-4-5", **{"acme.cache_creation_tokens": 900, "acme.max_tokens": 9})]),
        (1, 1000, 100, False),
    ),
}  # fmt: skip


@pytest.fixture(scope="module")
def checked(new_app):
    app = new_app()
    app.run([tree(span("r", 0, 9, {}, *spans), service=name) for name, (spans, _) in CHECKS.items()])
    found = app.rows("select workload, turns, input_tokens, output_tokens, cost_usd is not null from units")
    app.units = {workload.removesuffix("/r"): tuple(rest) for workload, *rest in found}
    return app


@pytest.mark.parametrize("name", CHECKS)
def test_a_call_is_held_against_all_else_that_its_spans_say(checked, name):
    assert checked.units[name] == CHECKS[name][1]


def test_doctor_gives_the_advice_that_fits_and_groups_what_is_shared(checked):
    said = checked("doctor").text
    assert said.count("a total or a cost contradicts the counts") == 2
    assert said.count("an agent's sum is more than its calls") == 1
    assert 'input_tokens = "event:acme.prompt_tokens"' in said
    assert 'cache_write_tokens = "acme.cache_creation_tokens"' in said
    assert f"{len(CHECKS)} workloads share a problem" in said
    assert not any(word in said for word in ("max_tokens", "streams", "looked like model calls"))


@pytest.mark.slow
def test_the_config_that_doctor_prints_makes_unread_counts_read(app):
    call = usage(None, None, None) | {"input_tokens": 700, "acme.tokens.out": 70, "acme.token_text": "SECRET"}
    app.run(many(2, [call]))
    printed = [line.strip() for line in app("doctor").out.splitlines() if line.startswith(" " * 6) and line[6] != " "]
    config = "\n".join(printed[printed.index("[attributes]") :][:3])
    assert tomllib.loads(config)["attributes"] == {"input_tokens": "input_tokens", "output_tokens": "acme.tokens.out"}
    app.configure(config)
    app.run()
    assert app.rows("select distinct input_tokens, output_tokens from calls") == [(700, 70)]
    assert "not read" not in app.said


@pytest.mark.slow
def test_one_call_in_two_traces_is_one_call_of_one_unit(app):
    def two_traces(name, ours=None, theirs=None, scope="sdk", delay=0, process="a", service=None):
        framework = span("chat", 0.1, 0.9, usage(cached=None, **(ours or {})))
        sdk = span("create", 0.2, 0.8, usage(cached=800, **(theirs or {})), scope=scope)
        return [
            tree(span("work", 0, 1, {}, framework), service=name, resource={"service.instance.id": "a"}),
            tree(sdk, service=service or name, at=START + delay, resource={"service.instance.id": process}),
        ]

    twins = {
        "counts": two_traces("counts"),
        "parallel": two_traces("parallel") + two_traces("parallel"),
        "id": two_traces("id", {ID: "r1"}, {ID: "r1"}, delay=30, process="b", service="gateway"),
        "id in one scope": two_traces("id in one scope", {ID: "r2"}, {ID: "r2"}, scope="app"),
    }
    apart = {
        "one scope": two_traces("one scope", scope="app"),
        "later": two_traces("later", delay=1),
        "two processes": two_traces("two processes", process="b"),
        "two ids": two_traces("two ids", {ID: "r3"}, {ID: "r4"}),
        "replayed id": two_traces("replayed id", {ID: "r5"}, {ID: "r5"}, scope="app", delay=5),
    }
    requests = [request for pair in (twins | apart).values() for request in pair]
    app.run(requests[1::2])
    app.run(requests[::2])
    found = app.rows("select workload, count(*), sum(cache_read_tokens) from calls group by all")
    assert {workload: tuple(rest) for workload, *rest in found if workload.split("/")[0] in twins} == {
        f"{name}/work": (len(pair) // 2, 400 * len(pair)) for name, pair in twins.items()
    }
    assert app.one("select count(*) from calls") == app.one("select count(*) from units") == 5 + 2 * len(apart)
    assert "gateway" not in app("workloads").out


def test_a_cancelled_run_is_abandoned_and_a_scope_may_be_an_attribute(app):
    call = usage(cached=None, **{"otel.scope.name": "opentelemetry.util.genai.handler"})
    app.run([trace([call], root={"error.type": "asyncio.CancelledError"})])
    assert app.rows("select outcome, cache_read_tokens from units") == [("abandoned", 0)]
