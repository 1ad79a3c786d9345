"""Untidy traces, each shape a service of its own in one run: what its units really did."""

import json
import random
from pathlib import Path

import pytest
from known_counts import assert_counts, cases, load_each
from otlp import DAY, REFUSED, START, id_of, in_turn, many, protobuf, span, spans_in, trace, tree, usage
from stored import change_store

from callshape_pipeline.core.home import Home
from callshape_pipeline.review import explain
from callshape_pipeline.snapshot import read_snapshot
from callshape_pipeline.store.catalog import load_table

pytestmark = pytest.mark.xdist_group("shapes")

AGENT, TOOL = ({"gen_ai.operation.name": name} for name in ("invoke_agent", "execute_tool"))
SERVER, CLIENT = 2, 3
PAUSE = {"error.type": "GraphInterrupt"}
OK, FAILED = "success", "failure"


def calls(*inputs, start=0, **more):
    return in_turn([own if isinstance(own, dict) else usage(own, **more) for own in inputs], start)


def over(name, values, *children, **more):
    """A span that just covers its children."""
    ends = min(own["start"] for own in children) - 0.01, max(own["end"] for own in children) + 0.01
    return span(name, *ends, values, *children, **more)


def agent(*children, name="helper", **more):
    return over(name, AGENT, *children, **more)


def run(*children, root=None, **more):
    return tree(over("handle", root, *children, **more))


def link_to(request, name):
    [found] = [own for own in spans_in(request) if own["name"] == name]
    return [{"traceId": found["traceId"], "spanId": found["spanId"]}]


def finished(tokens, reason):
    return usage(tokens, **{"gen_ai.response.finish_reason": reason})


def sent(*failures):
    """A call, with the HTTP client's span for each time that it was sent."""
    tries = [span("POST", 0.1 * n, 0.1 * n + 0.05, error=bool(own), scope="http") for n, own in enumerate(failures)]
    return span("call", 0, 0.9, REFUSED if failures[-1] else usage(), *tries)


def linked(target, name="sub", start=1.5, values=AGENT, first=None):
    """A run with a tool, a message and an agent; and another trace that links to one of them."""
    steps = span("tool", 0.92, 0.95, TOOL), span("publish", 0.96, 0.97)
    first = first or run(agent(*calls(1000, 1500), *steps))
    return [first, tree(over(name, values, *calls(9000, 9100, 9200, start=start), links=link_to(first, target)))]


def in_session(*runs, key="s"):
    return [run(*children, root={"session.id": key}) for children in runs]


def requests(kind=SERVER, times=(10, 20)):
    return [over("request", None, *calls(1000, 1500, start=at), kind=kind, error=at == 20) for at in times]


def after_a_tool_request(reason):
    first = finished(1000, reason) | {"gen_ai.response.id": reason}
    return [run(*calls(first)), run(*calls(usage(1500, **{"gen_ai.request.previous_response.id": reason}), start=9))]


WAITS = [*calls(1000, 1500), span("approve", 2, 3, TOOL | PAUSE)]
BIG = {"model": "gpt-4.1-mini", "start": 1}
TWO_REQUESTS = [(2, 500, 0, OK), (2, 500, 0, FAILED)]
# By name: its traces; and of each unit in order the turns, growth, retries and outcome.
SHAPES = {
    "a title at the end": ([run(*calls(1000, 1500, 2000, 300))], [(4, 500, 0, OK)]),
    "a guard between turns": ([run(*calls(1000, 200, 1500, 200, 2000))], [(5, 500, 0, OK)]),
    "a second step that is shorter": ([run(*calls(1000, 300))], [(2, -700, 0, OK)]),
    "a loop's second round": ([run(*calls(1000, 1600, 1000, 1600))], [(4, 200, 0, OK)]),
    "compacted in silence": ([run(*calls(1000, 4000, 7000, 2000, 3000, 4000))], [(6, 1000, 0, OK)]),
    "compacted, and then judged": (
        [run(*calls(1000, 5000, usage(3000, **{"gen_ai.conversation.compacted": True}), 500))],
        [(4, 2000, 0, OK)],
    ),
    "a turn without usage": ([run(*calls(1000, usage(None, None, None), 2000))], [(3, 500, 0, OK)]),
    "a guardrail first": (
        [run(over("check", {"openinference.span.kind": "GUARDRAIL"}, *calls(900)), *calls(1000, 1500, start=1))],
        [(3, 500, 0, OK)],
    ),
    "a judge by name": ([run(*calls(1000, 1500), over("llm_judge", None, *calls(2900, start=2)))], [(3, 500, 0, OK)]),
    "a worker under a tool": (
        [run(*calls(1000), over("search", TOOL, *calls(9000, 9900, **BIG)), *calls(1500, start=3))],
        [(4, 500, 0, OK)],
    ),
    "a nested agent": (
        [run(agent(*calls(1000), agent(*calls(9000, 9900, start=1), name="sub"), *calls(1500, start=3)))],
        [(4, 500, 0, OK)],
    ),
    "a router over its agent": (
        [run(agent(*calls(5000), agent(*calls(1000, 1500, start=1), name="sub")))],
        [(3, 500, 0, OK)],
    ),
    "agents that hand one context on": (
        [run(agent(*calls(1000)), agent(*calls(1500, 2600, start=1), name="expert"))],
        [(3, 700, 0, OK)],
    ),
    "agents with a context each": (
        [run(agent(*calls(200)), agent(*calls(1500, 2600, start=1), name="expert"))],
        [(3, 1100, 0, OK)],
    ),
    "dies on its last call": ([run(*calls(1000, 1500, REFUSED))], [(2, 500, 0, FAILED)]),
    "falls back on another model": (
        [run(*calls(1000, 1500, REFUSED, usage(2000, model="gpt-4o")))],
        [(3, 500, 0, OK)],
    ),
    "only its title fails": (
        [run(*calls(1000, 1500, REFUSED | {"gen_ai.request.model": "gpt-4.1-mini"}))],
        [(2, 500, 0, OK)],
    ),
    "dies in a tool": ([run(*calls(1000), span("tool", 1, 2, TOOL, error=True))], [(1, None, 0, FAILED)]),
    "recovers from a tool": ([run(*calls(1000, 1500), span("tool", 0.92, 1, TOOL, error=True))], [(2, 500, 0, OK)]),
    "is filtered": ([run(*calls(finished(1000, "content_filter")))], [(1, None, 0, FAILED)]),
    "finishes in error": ([run(*calls(finished(1000, "ERROR")))], [(1, None, 0, FAILED)]),
    "is cut at its length": ([run(*calls(finished(1000, "length")))], [(1, None, 0, OK)]),
    "refused twice first": ([run(*calls(REFUSED, REFUSED, 1000, REFUSED, 1500))], [(2, 500, 2, OK)]),
    "sent three times": ([run(sent(1, 1, 0))], [(1, None, 2, OK)]),
    "sent twice in vain": ([run(sent(1, 1))], [(1, None, 1, FAILED)]),
    "started over": (
        [run(agent(*calls(1000, 1500), error=True), agent(*calls(1000, 1500, 2000, start=5)))],
        [(5, 500, 1, OK)],
    ),
    "started over with no mark": (
        [run(over("job", None, *calls(1000, 1500, REFUSED)), over("job", None, *calls(1000, 1500, start=5)))],
        [(4, 500, 1, OK)],
    ),
    "started over before any call": (
        [run(span("helper", 0, 1, AGENT, error=True), agent(*calls(1000, start=5)))],
        [(1, None, 1, OK)],
    ),
    "a step fails, and the next goes on": (
        [run(over("step", None, *calls(1000), error=True), over("step", None, *calls(1100, start=1)))],
        [(2, 100, 0, OK)],
    ),
    "a later step is tried again": (
        [run(*(agent(*calls(own, start=n), error=n == 1) for n, own in enumerate((1000, REFUSED, 1500))))],
        [(2, 500, 0, OK)],
    ),
    "several roots": ([tree(*requests(kind=0))], TWO_REQUESTS),
    "requests under a span that is never sent": ([tree(*requests(), rootless=True)], TWO_REQUESTS),
    "requests under the start-up": ([tree(span("main", 0, 1, None, *requests()))], TWO_REQUESTS),
    "two calls of a client": ([run(over("rpc", None, *requests(), kind=CLIENT))], [(4, 166.67, 0, OK)]),
    "requests under a worker's loop": (
        [tree(over("loop", None, *(agent(*calls(1000, 1500, start=at), error=at > 0) for at in (0, 900))))],
        TWO_REQUESTS,
    ),
    "plain spans hours apart, and no root": ([tree(*requests(kind=0, times=(-9000, 20)), rootless=True)], TWO_REQUESTS),
    "busy steps, and no root": (
        [tree(*(span("step", at, at + 400, None, *calls(1000 + at, start=at)) for at in (0, 500, 1000, 1500)), rootless=True)],
        [(4, 500, 0, "unknown")],
    ),
    "a call that is named as a judge": ([run(*calls(1000, 1500), span("llm-judge", 3, 4, usage(2900)))], [(3, 500, 0, OK)]),
    "a call that names another agent": (
        [run(*calls(usage(200, **{"gen_ai.agent.name": "router"}), 1000, 1500))],
        [(3, 500, 0, OK)],
    ),
    "a client at the root": ([tree(over("rpc", None, *requests(), kind=CLIENT))], [(4, 166.67, 0, OK)]),
    "a fork from a tool": (linked("tool", start=60), [(5, 500, 0, OK)]),
    "a fork from a running agent": (linked("helper"), [(5, 500, 0, OK)]),
    "the next message links to the agent": (linked("helper", start=60), [(2, 500, 0, OK), (3, 100, 0, OK)]),
    "a link to a message": (linked("publish"), [(2, 500, 0, OK), (3, 100, 0, OK)]),
    "a link from a judge": (linked("tool", "judge", values=None), [(2, 500, 0, OK), (3, 100, 0, OK)]),
    "resumed": (in_session(WAITS, calls(2000, start=DAY), calls(900, start=DAY + 9)), [(3, 500, 0, OK), (1, None, 0, OK)]),
    "resumed by a link": (linked("approve", start=DAY, first=run(*WAITS)), [(5, 2480, 0, OK)]),
    "the client runs the tool": (after_a_tool_request("tool_calls"), [(2, 500, 0, OK)]),
    "the user goes on": (after_a_tool_request("stop"), [(1, None, 0, OK), (1, None, 0, OK)]),
    "retried in the next trace": (
        in_session(calls(1000, 1500, REFUSED), calls(1000, 1500, start=30)),
        [(4, 500, 1, OK)],
    ),
    "asks something else after a failure": (
        in_session(calls(1000, REFUSED), calls(1200, start=30), calls(1200, REFUSED, start=60), calls(1200, start=9000)),
        [(1, None, 0, FAILED), (1, None, 0, OK)] * 2,
    ),
    "blocks of one message": (
        [run(*calls(1000), span("call", 0.91, 0.914, usage()), *calls(1000, start=1))],
        [(2, 0, 0, OK)],
    ),
    "a second report with other counts": (
        [run(span("outer", 0, 3, usage(990, output=90), span("inner", 0.01, 2.99, usage(), scope="sdk")))],
        [(1, None, 0, OK)],
    ),
    "start, success and finish": (
        [run(*(span(f"chat.{name}-1", n, 3, usage() if n == 1 else usage(None, None, None)) for n, name in enumerate(("start", "success", "finish"))))],
        [(1, None, 0, OK)],
    ),
    "a handler typed as a call": (
        [tree(over("handle", {"langfuse.observation.type": "generation"}, agent(*calls(1000, 1500))))],
        [(2, 500, 0, OK)],
    ),
}  # fmt: skip
UNITS = "select service, turns, round(growth, 2), retries, outcome from units join derived.workloads using (org, workload), unnest(services) as named(service) order by started_at"


def traffic():
    for name, (found, _) in SHAPES.items():
        for request in found:
            request["resourceSpans"][0]["resource"]["attributes"][0]["value"]["stringValue"] = name
            yield request


@pytest.fixture(scope="module")
def shaped(new_app):
    (app := new_app()).run(list(traffic()))
    app.units = app.rows(UNITS)
    return app


@pytest.mark.parametrize("name", SHAPES)
def test_what_a_unit_did(shaped, name):
    assert [row[1:] for row in shaped.units if row[0] == name] == SHAPES[name][1]


def test_explain_draws_attempts_and_threads(shaped):
    restarted = shaped("explain", id_of(SHAPES["started over"][0][0])).text
    assert ("retries: 1; growth: 500" in restarted, "Attempt 2 turn thread" in restarted) == (True, True)
    first, fork = SHAPES["a fork from a tool"][0]
    drawn = shaped.json("explain", id_of(fork), "--json")
    assert [call["thread"] for call in drawn["calls"]] == ["main"] * 2 + [f"fork {id_of(fork)[:8]}"] * 3
    assert drawn["units"][0]["unit_id"] == id_of(first)
    assert "chat, sent 3 times" in shaped("explain", id_of(SHAPES["sent three times"][0][0])).text
    assert "└─ side: search" in shaped("explain", id_of(SHAPES["a worker under a tool"][0][0])).text


@pytest.mark.slow
def test_any_order_of_arrival_gives_the_same_units_and_a_fork_outlives_its_unit(shaped, app):
    found = list(traffic())
    random.Random(1).shuffle(found)
    forks = [SHAPES[name][0][1] for name in ("a fork from a tool", "resumed by a link")]
    heads = [SHAPES[name][0][0] for name in ("a fork from a running agent", "resumed")]
    app.run([*forks, *heads, *found[::2]])
    app.run(*(app.write(protobuf(request), f"late/{n}.pb").parent for n, request in enumerate(found)))
    assert sorted(app.rows(UNITS), key=str) == sorted(shaped.units, key=str)

    change_store(app, f"update store.spans set arrived_at = '2020-01-01' where trace_id = '{id_of(heads[0])}'")
    app.run()
    assert [row[1:] for row in app.rows(UNITS) if row[0] == "a fork from a running agent"] == [(3, 100, 0, OK)]


def verdict(request, label, response):
    values = {
        "gen_ai.evaluation.name": "correctness",
        "gen_ai.evaluation.score.label": label,
        "gen_ai.response.id": response,
    }
    attributes = [{"key": key, "value": {"stringValue": text}} for key, text in values.items()]
    spans_in(request)[-1]["events"] = [{"name": "gen_ai.evaluation.result", "attributes": attributes}]
    return request


def test_what_spans_say_of_a_whole_workload(app):
    stated = [trace([usage()], "rag", root={"callshape.outcome": FAILED if n % 4 else OK}) for n in range(40)]
    sampled = many(30, [usage()], "classifier", root={"SampleRate": 9}) + many(
        30, [usage()], "classifier", failures=30, resource={"sampler.param": 0.5}
    )
    tested = many(3, [usage()] * 9, "llm-workflow", root={"langfuse.experiment.id": "x"})
    tested += many(3, [usage()] * 9, "llm-workflow", resource={"deployment.environment": "sdk-experiment"})
    steps = [
        tree(own, service="loose", resource={"callshape.pattern": "bounded-agent"})
        for own in [*calls(1000), span("tool", 1, 2, TOOL)] * 30
    ]
    answer = trace([usage(**{"gen_ai.response.id": "answer"})], service="answers")
    judges = [
        verdict(trace([usage(**{"gen_ai.response.id": f"own {named}"})], service="judges"), "incorrect", named)
        for named in ("answer", "lost")
    ]
    paused = [
        tree(over("handle", None, *WAITS), service="paused", resource={"callshape.pattern": "autonomous-agent"})
        for _ in range(30)
    ]
    silent = many(40, [usage()], "rag") + many(3, [usage()], "llm-workflow")
    rows = app.run([*stated, *silent, *sampled, *tested, *steps, answer, *judges, *paused])

    def figure(pattern, name):
        return rows[pattern][name]["basis"], pytest.approx(rows[pattern][name]["observed"])

    assert figure("rag", "failure_rate") == ("calibrated", 0.75)
    assert figure("classifier", "failure_rate")[1] == 60 / 330
    assert (rows["llm-workflow"]["left_out"], rows["llm-workflow"]["traces"]) == ({"environment": 6}, 3)
    assert figure("bounded-agent", "turns_per_outcome") == ("calibrated", 1)
    assert figure("autonomous-agent", "turns_per_outcome") == ("calibrated", 2)
    assert ("30 calls without a root span" in app.said, "30 units paused" in app.said) == (True, True)
    assert app.rows("select trace_id from labels") == [(id_of(answer),)]


def test_nested_rows_monocle_and_the_conventions_lists_are_read(app):
    def row(number, parent, attributes, *children):
        ids = {"trace_id": "a" * 32, "span_id": f"{number:016x}", "parent_span_id": parent and f"{parent:016x}"}
        times = {"timestamp": "2026-03-29T10:00:00Z", "duration": "PT1M2.5S", "service_name": "nested"}
        return ids | times | {"span_name": "step", "span_attributes": attributes, "child_spans": children}

    deep = row(9, 8, usage(700))
    for number in range(8, 0, -1):
        deep = row(number, number - 1 or None, {}, deep)
    monocle = trace([{"span.type": "inference", "entity.2.type": "model.llm.gpt-4.1"}], service="monocle")
    counts = [{"key": f"{kind}_tokens", "value": {"intValue": 50}} for kind in ("prompt", "completion")]
    spans_in(monocle)[0]["events"] = [{"name": "metadata", "attributes": counts}]
    filtered = [trace([usage()], service=name, at=START + 9) for name in ("json", "protobuf")]
    for request in filtered:
        reasons = {"arrayValue": {"values": [{"stringValue": "content_filter"}]}}
        spans_in(request)[0]["attributes"].append({"key": "gen_ai.response.finish_reasons", "value": reasons})
    nested = json.dumps({"trace_id": "a" * 32, "spans": [deep]}).encode()
    app.run(app.write(nested), [monocle, filtered[0]], app.write(protobuf(filtered[1])))
    assert app.rows("select workload, input_tokens, outcome, epoch(ended_at - started_at) from units order by 1") == [
        ("json/handle", 1000, FAILED, 2),
        ("monocle/handle", 50, OK, 2),
        ("nested/step", 700, OK, 62.5),
        ("protobuf/handle", 1000, FAILED, 2),
    ]


def test_usage_that_is_repeated_counts_once(app):
    folder = Path(__file__).parents[1] / "repeats"
    for names, found in load_each(app, folder).items():
        assert_counts(found, cases(folder)[names])


def test_the_chart_of_context_follows_the_main_thread_beneath_a_router(app):
    app.run(SHAPES["a router over its agent"][0])
    with read_snapshot(home := Home(app.home)) as db:
        charted = explain.turns(db, load_table(home, "default"))
    assert [(own.turn, own.mean_input) for own in charted if own.mean_input] == [(1, 1000), (2, 1500)]
