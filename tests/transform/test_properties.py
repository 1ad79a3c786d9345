"""The table against a plain calculation of the definitions, however the spans arrive."""

import math
import random
from statistics import fmean
from typing import NamedTuple

import pytest
from otlp import REFUSED, SHAPE, START, in_turn, one_by_one, protobuf, rule, span, trace, tree, usage

CONFIG = (
    rule("plain", service="plain", pattern="bounded-agent")
    + rule("keyed", service="keyed", pattern="llm-workflow", unit_key="job.id")
    + rule("batch", service="batch", pattern="rag", unit_span="item")
)


class Unit(NamedTuple):
    calls: list
    outcome: str
    reruns: int = 0

    @property
    def turns(self):
        return [call for call in self.calls if call is not REFUSED]


def random_calls(rng):
    def call():
        if rng.random() < 0.15:
            return REFUSED
        tokens = rng.randrange(500, 9000)
        return (
            usage(None, None, None)
            if rng.random() < 0.02
            else usage(tokens, rng.randrange(tokens), rng.randrange(1, 500))
        )

    return [call() for _ in range(rng.randrange(1, 6))]


def random_world(rng):
    requests, units = [], {"bounded-agent": [], "llm-workflow": [], "rag": []}
    for n in range(45):
        calls, outcome = random_calls(rng), rng.choice(["success"] * 5 + ["failure", "escalated", "unknown"])
        reruns = rng.choice([0, 0, 0, 2]) if outcome != "unknown" else 0
        root = {"callshape.retries": reruns or None, "callshape.outcome": outcome if outcome == "escalated" else None}
        requests.append(
            trace(calls, service="plain", root=root, failed=outcome == "failure", rootless=outcome == "unknown")
        )
        units["bounded-agent"].append(Unit(calls, outcome, reruns))

        tries = [(random_calls(rng), rng.random() < 0.3) for _ in range(rng.randrange(1, 4))]
        for place, (calls, failed) in enumerate(tries):
            requests.append(trace(calls, service="keyed", failed=failed, root={"job.id": n}, at=START + 60 * place))
        reruns = sum(all(failed for _, failed in tries[:place]) for place in range(1, len(tries)))
        every_call = [call for calls, _ in tries for call in calls]
        units["llm-workflow"].append(Unit(every_call, "failure" if tries[-1][1] else "success", reruns))
    for _ in range(8):
        items = [Unit(random_calls(rng), rng.choice(["success"] * 4 + ["failure"])) for _ in range(5)]
        spans = [span("item", 0, 9, {}, *in_turn(item.calls), error=item.outcome == "failure") for item in items]
        requests.append(tree(span("batch", 0, 10, {}, *spans), service="batch"))
        units["rag"] += items
    return requests, units


def by_definition(units):
    def tokens(call, kind="input_tokens"):
        return call[f"gen_ai.usage.{kind}"]

    def retries(unit):
        return unit.reruns or sum(all(c is REFUSED for c in unit.calls[:n]) for n in range(1, len(unit.calls)))

    def cost(call):
        cached = tokens(call, "cache_read.input_tokens")
        return ((tokens(call) - cached) * 2 + cached * 0.5 + tokens(call, "output_tokens") * 8) / 1e6

    judged = [u for u in units if u.outcome != "unknown"]
    failed = [u for u in judged if u.outcome != "success"]
    ends_known = [u for u in units if not u.turns or (tokens(u.turns[0]) and tokens(u.turns[-1]))]
    grown = [u.turns for u in ends_known if len(u.turns) > 1 and not u.reruns]
    complete = [u for u in units if all(map(tokens, u.turns))]
    every_turn = [call for u in complete for call in u.turns]
    priced = [u for u in complete if u.outcome != "unknown"]

    def n(shown):
        """While over a tenth are hidden, units that show a figure only because they used nothing do not count."""
        return len(shown) if len(shown) >= 0.9 * len(units) else sum(bool(u.turns) for u in shown)

    turns = sorted(max(1, len(u.turns)) for u in units)
    return turns[math.floor(0.95 * len(turns))], [
        (sum(turns) / (len(units) + sum(u.reruns for u in units) * bool(failed)), len(units)),
        (fmean((tokens(t[-1]) - tokens(t[0])) / (len(t) - 1) for t in grown), n(ends_known)),
        (len(failed) / len(judged), len(judged)),
        (sum(map(retries, judged)) / len(failed), len(judged)),
        (sum(tokens(c, "cache_read.input_tokens") for c in every_turn) / sum(map(tokens, every_turn)), n(complete)),
        (sum(cost(c) for u in priced for c in u.turns) / sum(u.outcome == "success" for u in priced), n(priced)),
    ]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3))])
def test_the_table_is_the_definitions_in_any_order_splitting_and_repetition(new_app, seed):
    rng = random.Random(seed)
    requests, units = random_world(rng)
    at_once, piecemeal = new_app(), new_app()
    at_once.configure(CONFIG)
    rows = at_once.run(requests)
    for pattern, own in units.items():
        p95, figures = by_definition(own)
        assert rows[pattern]["p95_turns"] == p95
        for name, (value, n) in zip([*SHAPE, "cost_per_outcome_usd"], figures, strict=True):
            assert (rows[pattern][name]["observed"], rows[pattern][name]["n"]) == (pytest.approx(value), n), name

    pieces = [piece for request in requests for piece in one_by_one(request)]
    pieces += rng.sample(pieces, len(pieces) // 3)
    rng.shuffle(pieces)
    cuts = sorted(rng.sample(range(len(pieces)), 2))
    piecemeal.configure(CONFIG)
    piecemeal.run(pieces[: cuts[0]])
    piecemeal.run(piecemeal.write(b"".join(map(protobuf, pieces[cuts[0] : cuts[1]]))))
    assert piecemeal.run(pieces[cuts[1] :]) == rows
