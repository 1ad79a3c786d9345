"""Six made-up weeks of a company's traffic up to now, and the bill for them.

Its triage doubled, its search left the priority tier, its research lost its cache, and one run of that looped.
"""

import json
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

DAYS = 42
VOLUME_DOUBLES, PRIORITY_ENDS, CACHE_BREAKS, LOOPS = -17, -12, -9, -3  # days from today
_KEPT = 1 / 256  # of the traces, as by a sampler; so a few thousand stand for a company
_RATES = {
    "gpt-4.1": (2, 0.5, 8),
    "gpt-4.1-mini": (0.4, 0.1, 1.6),
    "gpt-4o": (2.5,),
    "gpt-5": (1.25, 0.125, 10),
}  # input, cached input, output
_BILL_LAG_SECONDS = 3 * 3600  # so that the real traces, which are not on it, lie after it
_PRIORITY_FACTOR, _DISCOUNT = 2, 0.1

Call = tuple[str, int, int, int]  # its model, input, cached input and output


class _Unit(NamedTuple):
    service: str
    team: str
    calls: list[Call]
    tier: str = "default"
    kept: float = _KEPT


def _units(day: int, is_weekend: bool, rng: random.Random) -> Iterator[_Unit]:
    """Those that the sampler kept."""
    busy = (0.6 if is_weekend else 1) * rng.gauss(1, 0.04)
    for _ in range(round(20 * busy)):
        sizes = [3000 + 600 * turn for turn in range(rng.randint(4, 8))]
        hits = 0 if day >= CACHE_BREAKS else 0.85
        yield _Unit(
            "made-up-research", "product", [("gpt-4.1", n, round(n * hits), rng.randint(80, 250)) for n in sizes]
        )
    for _ in range(round(40 * busy * (2 if day >= VOLUME_DOUBLES else 1))):
        yield _Unit("made-up-triage", "care", [("gpt-4.1-mini", rng.randint(9000, 14_000), 0, rng.randint(2, 8))])
    for _ in range(round(15 * busy)):
        call = ("gpt-5", rng.randint(4000, 6000), 0, rng.randint(150, 250))
        yield _Unit("made-up-search", "care", [call], "priority" if day < PRIORITY_ENDS else "default")
    if day == LOOPS:
        yield _Unit(
            "made-up-research", "product", [("gpt-4.1", 3000 + 600 * turn, 0, 100) for turn in range(400)], kept=1
        )


def _attributes(values: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"key": key, "value": {"stringValue": str(value)}} for key, value in values.items()]


def _trace(rng: random.Random, second: int, resource: dict[str, Any], unit: _Unit) -> str:
    calls = unit.calls
    ids = {"traceId": rng.randbytes(16).hex(), "traceState": "ot=th:ff" if unit.kept < 1 else "ot=th:0"}

    def span(name: str, start: int, end: int, **fields: object) -> dict[str, object]:
        times = {"startTimeUnixNano": start * 10**9, "endTimeUnixNano": end * 10**9}
        return {**ids, "spanId": rng.randbytes(8).hex(), "name": name, **times, **fields}

    spans = [span("handle", second, second + len(calls), status={"code": 2 * (rng.random() < 0.05)})]
    for turn, (model, *counts) in enumerate(calls):
        usage = zip(("input_tokens", "cache_read.input_tokens", "output_tokens"), counts, strict=True)
        values = _attributes(
            {f"gen_ai.usage.{name}": number for name, number in usage} | {"openai.response.service_tier": unit.tier}
        )
        spans.append(
            span(f"chat {model}", second + turn, second + turn + 1, parentSpanId=spans[0]["spanId"], attributes=values)
        )
    group = {
        "resource": {"attributes": _attributes(resource)},
        "scopeSpans": [{"scope": {"name": "made-up"}, "spans": spans}],
    }
    return json.dumps({"resourceSpans": [group]})


def write_made_up(traces: Path, bill: Path, now: int) -> None:
    """`now` is in seconds."""
    rng, lines, billed = random.Random(0), [], Counter[tuple[int, str, int, str]]()
    for ago in range(-DAYS, 1):
        day = now // 86_400 + ago
        for unit in _units(ago, (day + 3) % 7 >= 5, rng):
            if (second := day * 86_400 + rng.randrange(86_380 - len(unit.calls))) + len(unit.calls) < now:
                release = "2.0" if unit.service == "made-up-research" and ago >= CACHE_BREAKS else "1.9"
                resource = {"service.name": unit.service, "service.version": release, "team": unit.team}
                lines.append(_trace(rng, second, resource, unit))
                for model, tokens, cached, output in unit.calls:
                    for kind, number in enumerate((tokens - cached, cached, output)):
                        billed[day, model, kind, unit.tier] += round(number / unit.kept)
        billed[day, "gpt-4o", 0, "default"] = 12_000_000  # a job that nobody traces
    traces.write_text("\n".join(lines) + "\n")
    rows = [
        _bill_line(*item, tokens) for item, tokens in billed.items() if item[0] < (now - _BILL_LAG_SECONDS) // 86_400
    ]
    bill.write_text("\n".join(["start_time,end_time,amount_value,amount_currency,quantity,line_item", *rows, ""]))


def _bill_line(day: int, model: str, kind: int, tier: str, tokens: int) -> str:
    factor, prefix = (_PRIORITY_FACTOR, "priority | ") if tier == "priority" else (1, "")
    usd, item = tokens * _RATES[model][kind] * factor * (1 - _DISCOUNT) / 1e6, ("input", "cached input", "output")[kind]
    return f'{day * 86_400},{(day + 1) * 86_400},{usd:.6f},usd,{tokens},"{prefix}{model}, {item}"'
