"""Six made-up weeks of a company's traffic, with two changes, and the bill for them."""

import json
import random
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

_LAST_DAY = int(datetime(2026, 12, 25, tzinfo=UTC).timestamp()) // 86_400  # that of the real traces
_END_SECONDS, _DAYS = 9 * 3600, 42
_CACHE_BREAKS, _VOLUME_DOUBLES = _LAST_DAY - 9, _LAST_DAY - 17
_KEPT = 1 / 256  # of the traces, as by a sampler; so a few thousand stand for a company
_RATES = {"gpt-4.1": (2, 0.5, 8), "gpt-4.1-mini": (0.4, 0.1, 1.6), "gpt-4o": (2.5,)}  # input, cached input, output
_DISCOUNT = 0.1

Call = tuple[str, int, int, int]  # its model, input, cached input and output


def _units(day: int, rng: random.Random) -> Iterator[tuple[str, str, list[Call]]]:
    """Each kept unit's service, team and calls."""
    busy = (0.6 if (day + 3) % 7 >= 5 else 1) * rng.gauss(1, 0.04)
    for _ in range(round(20 * busy)):
        sizes = [3000 + 600 * turn for turn in range(rng.randint(4, 8))]
        hits = 0 if day >= _CACHE_BREAKS else 0.85
        yield "made-up-research", "product", [("gpt-4.1", n, round(n * hits), rng.randint(80, 250)) for n in sizes]
    for _ in range(round(40 * busy * (2 if day >= _VOLUME_DOUBLES else 1))):
        yield "made-up-triage", "care", [("gpt-4.1-mini", rng.randint(9000, 14_000), 0, rng.randint(2, 8))]


def _attributes(values: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"key": key, "value": {"stringValue": str(value)}} for key, value in values.items()]


def _trace(rng: random.Random, second: int, resource: dict[str, Any], calls: list[Call]) -> str:
    ids = {"traceId": rng.randbytes(16).hex(), "traceState": "ot=th:ff"}

    def span(name: str, start: int, end: int, **fields: object) -> dict[str, object]:
        times = {"startTimeUnixNano": start * 10**9, "endTimeUnixNano": end * 10**9}
        return {**ids, "spanId": rng.randbytes(8).hex(), "name": name, **times, **fields}

    spans = [span("handle", second, second + len(calls), status={"code": 2 * (rng.random() < 0.05)})]
    for turn, (model, *counts) in enumerate(calls):
        usage = zip(("input_tokens", "cache_read.input_tokens", "output_tokens"), counts, strict=True)
        values = _attributes({f"gen_ai.usage.{name}": number for name, number in usage})
        spans.append(
            span(f"chat {model}", second + turn, second + turn + 1, parentSpanId=spans[0]["spanId"], attributes=values)
        )
    group = {
        "resource": {"attributes": _attributes(resource)},
        "scopeSpans": [{"scope": {"name": "made-up"}, "spans": spans}],
    }
    return json.dumps({"resourceSpans": [group]})


def write_made_up(traces: Path, bill: Path) -> None:
    rng, lines, billed = random.Random(0), [], Counter[tuple[int, str, int]]()
    for day in range(_LAST_DAY - _DAYS, _LAST_DAY + 1):
        for service, team, calls in _units(day, rng):
            if (second := rng.randrange(86_380)) < _END_SECONDS or day < _LAST_DAY:
                release = "2.0" if service == "made-up-research" and day >= _CACHE_BREAKS else "1.9"
                resource = {"service.name": service, "service.version": release, "team": team}
                lines.append(_trace(rng, day * 86_400 + second, resource, calls))
                for model, tokens, cached, output in calls:
                    billed.update(
                        {
                            (day, model, kind): round(n / _KEPT)
                            for kind, n in enumerate((tokens - cached, cached, output))
                        }
                    )
        billed[day, "gpt-4o", 0] = 12_000_000  # a job that nobody traces
    traces.write_text("\n".join(lines) + "\n")
    rows = [
        f"{day * 86_400},{(day + 1) * 86_400},{tokens * _RATES[model][kind] * (1 - _DISCOUNT) / 1e6:.6f},usd,{tokens},"
        f'"{model}, {("input", "cached input", "output")[kind]}"'
        for (day, model, kind), tokens in billed.items()
        if day < _LAST_DAY
    ]
    bill.write_text("\n".join(["start_time,end_time,amount_value,amount_currency,quantity,line_item", *rows, ""]))
