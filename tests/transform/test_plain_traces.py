"""A plain trace gets the same rows from the one pass as from a chunk, which knows every rule."""

import random
from collections import Counter

import duckdb
import pytest
from otlp import CAPTURES, REFUSED, in_turn, pairs, rule, span, tree, usage
from test_shapes import traffic

from callshape_pipeline.store.database import query
from callshape_pipeline.transform import chunks
from callshape_pipeline.transform.relations import APPENDED

CONFIG = (
    '[dimensions]\nfeature = "app.feature"\ncustomer = "app.customer"\n'
    + rule("cut", service="cut", unit_span="other")
    + rule("fenced", service="fenced", tools=["search"])
    + rule("marked", attributes='{ "app.feature" = "b" }')
    + rule("keyed", service="keyed", unit_key="job.id")
    + rule("named", root="desk")
    + rule("later", root="desk*")
)
OPERATION, ID, FINISH = "gen_ai.operation.name", "gen_ai.response.id", "gen_ai.response.finish_reason"
AGENT, TOOL, ERROR = {OPERATION: "invoke_agent"}, {OPERATION: "execute_tool"}, {"error.type": "Timeout"}
SUMS = [{"gen_ai.usage.input_tokens": n, "gen_ai.usage.output_tokens": n // 10} for n in (0, 1000, 90_000)]
SPRING = {"SCOPE": "org.springframework.boot 3.5"}  # which gives running totals
GATEWAY = {"attributes": pairs({"service.name": "gateway", "service.version": "9"})}
# Each quirk is the spans that it befalls, and what it may do to one: add attributes, or set a key in capitals.
QUIRKS = [
    *(("any", [{key: "a"}, {key: "b"}]) for key in ("app.feature", "session.id", "gen_ai.conversation.id", "job.id")),
    *(("any", [{"error.type": cause}]) for cause in ("Timeout", "CancelledError", "GraphInterrupt")),
    ("any", [{"gen_ai.agent.name": "desk"}, {"gen_ai.agent.name": "judge"}]),
    ("any", [{"app.customer": "c"}, {"callshape.retries": 2}, {"test.case.name": "t"}, {"acme.prompt_tokens": 5}]),
    ("any", [{"http.route": "/ask"}, {"callshape.pattern": "rag"}, {"callshape.outcome": "escalated"}]),
    ("any", [{"NAME": "desk"}, {"NAME": "guardrail"}, {"litellm.cache_hit": True}]),
    ("any", [{"FIELDS": {"traceState": "ot=th:8"}}, {"FIELDS": {"traceState": "ot=th:c"}}]),
    ("any", [{"FIELDS": {"startTimeUnixNano": "0"}}, {"SECONDS": 30}]),
    ("call", [REFUSED, REFUSED | {"operation.cost": 0.01}, REFUSED | {"SECONDS": 0.001}, {FINISH: "content_filter"}]),
    ("call", [usage(None, None, None), usage(0, 0, 0), usage(0, 0, 9), usage(0, 500, 9), usage(-1)]),
    ("call", [usage(9000, model="gpt-5"), {OPERATION: "embeddings", "gen_ai.request.model": "text-embedding-3-small"}]),
    ("call", [{FINISH: "tool_calls"}, {"gen_ai.request.previous_response.id": "r"}, {OPERATION: None}]),
    ("call", [{"operation.cost": 0.0}, {"callshape.cost_usd": 0.01}, {"gen_ai.usage.reasoning.output_tokens": 9000}]),
    *(("call", [change]) for change in ({ID: "same"}, {"SECONDS": 0.001}, {"SCOPE": "sdk"}, {"SCOPE": "gateway"})),
    ("call", [usage(3000, 0, 300) | SPRING, SPRING]),
    ("other", [*SUMS, SUMS[2] | {"SCOPE": "strands.agent"}, {"gen_ai.request.model": "o3"}]),
    *(("other", [{OPERATION: role}]) for role in ("retrieval", "model_step", "user_prompt", "fetch_response")),
    ("other", [{"strands.cancellation.type": "CancelledError"}]),
    *(("other", [change]) for change in (ERROR, ERROR | {"NAME": "POST"}, {"FIELDS": {"kind": 2}})),
    ("other", [AGENT | {"NAME": "helper", "PAUSE": 900}, {"FIELDS": {"kind": 5, "parentSpanId": "e" * 16}}]),
    ("other", [{"FIELDS": {"parentSpanId": ""}}, {"FIELDS": {"flags": 768, "parentSpanId": "e" * 16}}]),
]  # fmt: skip


def random_trace(rng):
    """An agent's trace with up to three quirks, so that many are just plain, and many just not."""
    quirks, clock = rng.sample(QUIRKS, rng.randrange(1, 4)), [0]

    def node(name, values, *children):
        for befalls, changes in quirks:
            if befalls in ("any", "call" if name == "chat" else "other") and rng.random() < 0.6:
                values = values | rng.choice(changes)
        own = {key: value for key, value in values.items() if not key.isupper()}
        clock[0] += values.get("PAUSE", 1)
        times, fields = (clock[0], clock[0] + values.get("SECONDS", 0.9)), values.get("FIELDS", {})
        return span(values.get("NAME", name), *times, own, *children, scope=values.get("SCOPE", "app"), **fields)

    def step(depth=0):
        name, values = rng.choice(
            [*[("chat", usage(**{ID: str(rng.random())}))] * (3 - 2 * depth), ("search", TOOL), ("other", {})]
        )
        return node(name, values, *(step(1) for _ in range(rng.choice([0, 0, 0, 0, 1, 2]) * (not depth))))

    steps = [step() for _ in range(rng.randrange(4))]
    if rng.random() < 0.3:
        steps = [node("agent", AGENT | rng.choice([{}, *SUMS]), *steps)]
    root = node(*rng.choice([("handle", {}), ("handle", {}), ("handle", AGENT), ("chat", usage())]), *steps)
    service = rng.choice([*["app"] * 9, "cut", "fenced", "keyed", None])
    request = tree(root | {"start": 0}, service=service, resource={"service.version": rng.choice([None, "2"])})
    [own] = request["resourceSpans"]
    for scope in own["scopeSpans"]:
        scope["scope"] = dict(zip(("name", "version"), scope["scope"]["name"].split(), strict=False))
    apart = [
        {"resource": GATEWAY if scope["scope"]["name"] == "gateway" else own["resource"], "scopeSpans": [scope]}
        for scope in own["scopeSpans"]
    ]
    return {"resourceSpans": apart}


def several_requests():
    """Traces that hold two requests each, though only one request has a call."""

    def twice(values, first=(), **fields):
        work = [first or [span("search", 1, 2, TOOL)], [span("search", 4000, 4001, TOOL)]]
        return [span("ask", at, at + 2, values, *own, **fields) for at, own in zip((1, 4000), work, strict=True)]

    entries = twice({}, parentSpanId="e" * 16, flags=768)
    return [
        tree(span("main", 0, 5000, {}, *twice({}, in_turn([usage()], 1), kind=2))),
        tree(span("main", 0, 5000, {}, *twice(AGENT, in_turn([usage()], 1)))),
        tree(span("chat", 0, 1, usage(), *entries)),
    ]


def merged_both_ways(app):
    """How many traces are plain, and the rows that the one pass and the chunks each give them."""
    with duckdb.connect(app.home / "writer.duckdb") as db:
        db.execute("insert into store.stale_traces select distinct org, trace_id from store.spans")
        chunks.find_plain_traces(db)
        db.execute(
            "create temp table plain as select trace_id from plain_traces; update stale_trace_sums set is_plain = false"
        )
        query(db, "staging/plan_chunks", chunk_spans=10**9)
        chunks.build_chunk(db, query(db, "staging/list_chunk", chunk=0))

        def rows(source, relation):
            sorted_lists = "replace (list_sort(attributes) as attributes)" * (relation is APPENDED[1])
            found = db.sql(f"select * {sorted_lists} from {source} semi join plain using (trace_id)")
            return found.description, Counter(map(repr, found.fetchall()))

        both = [(rows(own.name, own), rows(f"({chunks.select_of(db, own)})", own)) for own in APPENDED]
        return len(db.table("plain")), both


def assert_same(both):
    for (own_columns, own), (columns, by_chunk) in both:
        assert own_columns == columns
        assert (list(own - by_chunk)[:1], list(by_chunk - own)[:1]) == ([], [])


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))])
def test_random_traces(app, seed):
    rng = random.Random(seed)
    app.configure(CONFIG)
    app(
        "ingest",
        "--no-prefect",
        app.write([*(random_trace(rng) for _ in range(6000)), *several_requests(), *traffic()]),
    )
    plain, both = merged_both_ways(app)
    assert 1000 < plain < 4000
    assert_same(both)


@pytest.mark.slow
def test_real_traces(app):
    app.configure(CONFIG)
    app(
        "ingest",
        "--no-prefect",
        CAPTURES / "*" / "traces.*",
        *(CAPTURES.parent / own / "*.json*" for own in ("reports", "exports")),
    )
    plain, both = merged_both_ways(app)
    assert plain > 100
    assert_same(both)


def test_an_ordinary_trace_needs_no_chunk(app, monkeypatch):
    first, second = in_turn([usage(), usage(1400)])
    request = span("POST", 0.2, 0.8, kind=3)
    agent = span(
        "agent",
        0,
        3,
        AGENT | {"gen_ai.agent.name": "desk"},
        first | {"children": [request]},
        span("search", 1, 1.1, TOOL),
        second,
    )
    app.configure(CONFIG)
    monkeypatch.delattr(chunks, "build_chunk")
    app.run([tree(span("GET /ask", 0, 4, {"app.feature": "a"}, agent, kind=2))])
    assert app.rows("select workload, turns from units") == [("named", 2)]
    assert app.rows("select distinct dimensions['feature'] from calls") == [("a",)]
