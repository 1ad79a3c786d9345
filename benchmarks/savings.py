"""How near the predicted savings come to the real ones, on real sessions and real agent runs."""

import json
import os
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.forecasts import RUNS_VARIABLE
from benchmarks.measure import ask, run_job

SESSIONS_VARIABLE = "CALLSHAPE_BENCHMARK_SESSIONS"
_START_SECONDS, _DAYS, _SPLITS = 1_790_035_200, 30, 10
_COUNTS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_read_tokens": "cache_read.input_tokens",
    "written": "cache_creation.input_tokens",
    "written_1h": "cache_write.1h.input_tokens",
}


def _request(workload: str, calls: pl.DataFrame, start: float, rng: random.Random) -> str:
    """One unit. `calls` have a model, `seconds` and some of _COUNTS, and may have `success`."""
    trace_id, root_id = rng.randbytes(16).hex(), rng.randbytes(8).hex()

    def span(span_id: str, first: float, last: float, values: dict[str, Any]) -> dict[str, Any]:
        times = {"startTimeUnixNano": int((start + first) * 1e9), "endTimeUnixNano": int((start + last) * 1e9)}
        pairs = [
            {"key": key, "value": {"stringValue": str(value)}} for key, value in values.items() if value is not None
        ]
        parent = "" if span_id == root_id else root_id
        return {
            "traceId": trace_id,
            "spanId": span_id,
            "parentSpanId": parent,
            "name": "step",
            "attributes": pairs,
        } | times

    spans = []
    for place, call in enumerate(calls.to_dicts()):
        usage = {f"gen_ai.usage.{key}": call.get(name) for name, key in _COUNTS.items()}
        usage |= {"gen_ai.operation.name": "chat", "gen_ai.request.model": call["model"]}
        spans.append(span(rng.randbytes(8).hex(), (second := call["seconds"] + place / 1000), second + 0.5, usage))
    spans.append(
        span(root_id, 0, second + 1, {"callshape.outcome": "success" if call.get("success", 1) else "failure"})
    )
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": workload}}]}
    return json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]})


def _home_with(folder: Path, workloads: dict[str, list[pl.DataFrame]]) -> Path:
    """Each workload's units are spread evenly over 30 days."""
    rng = random.Random(0)
    lines = [
        _request(name, unit, _START_SECONDS + 86_400 * _DAYS * place / len(units), rng)
        for name, units in workloads.items()
        for place, unit in enumerate(units)
    ]
    folder.mkdir()
    (folder / "traces").write_text("\n".join(lines))
    run_job(folder / "home", folder / "traces", days=2 * _DAYS)
    return folder / "home"


def on_real_sessions(scratch: Path) -> Iterator[str]:
    """Each session is priced without a cache, and as a cache of each lifetime would really have served its prompts."""
    if not (path := os.environ.get(SESSIONS_VARIABLE)):
        yield "give --sessions FILE"
        return
    sessions, written = (
        pl.read_csv(path, infer_schema_length=None),
        pl.col("input_tokens") - pl.col("cache_read_tokens"),
    )
    ways = {
        "none": sessions.with_columns(cache_read_tokens=0, written=0),
        "short": sessions.with_columns(cache_read_tokens="read_5m").with_columns(written=written),
        "hour": sessions.with_columns(cache_read_tokens="read_1h").with_columns(written=written, written_1h=written),
    }
    home = _home_with(
        scratch / "sessions",
        {name: random.Random(0).sample(own := calls.partition_by("session"), len(own)) for name, calls in ways.items()},
    )
    costs = pl.DataFrame(
        ask(home, "sql", "select workload, model, sum(cost_usd) as usd from calls group by all", "--json")
    )
    for way, lever, better in (("none", "cache", "short"), ("short", "cache_lifetime", "hour")):
        [row] = [
            r for r in ask(home, "savings", "--json")["rows"] if (r["workload"], r["lever"]) == (f"{way}/step", lever)
        ]
        named = costs.filter(pl.col("model").is_in(row["action"].replace(",", "").split()))
        before, after = (float(named.filter(workload=f"{name}/step")["usd"].sum()) for name in (way, better))
        truth = (before - after) / float(costs.filter(workload=f"{way}/step")["usd"].sum())
        yield f"{lever}: predicted {row['share']:.1%} of spend, saved {truth:.1%}: {row['share'] / truth - 1:+.1%}"


def on_real_runs(scratch: Path) -> Iterator[str]:
    """The cap that is proposed on a random half of the runs is applied to the other half."""
    if not (folder := os.environ.get(RUNS_VARIABLE)):
        yield "give --runs FOLDER"
        return
    for path in sorted(Path(folder).glob("*.csv*")):
        calls = pl.read_csv(path, schema_overrides={"cache_read_tokens": pl.Int64})
        model = calls["model"][0] if "gemini" in calls["model"][0] else "gpt-4.1"
        calls = calls.with_columns(
            pl.col("cache_read_tokens").fill_null(0), model=pl.lit(model), seconds=pl.int_range(pl.len()).over("run")
        )
        runs = calls.partition_by("run")
        orders = [random.Random(seed).sample(runs, len(runs)) for seed in range(_SPLITS)]
        home = _home_with(scratch / path.name, {f"split-{chr(97 + n)}": order[::2] for n, order in enumerate(orders)})
        results = []
        for row in (row for row in ask(home, "savings", "--json")["rows"] if row["lever"] == "turn_cap"):
            cap, unseen = int(row["action"].split()[-2]), orders[ord(row["workload"][6]) - 97][1::2]
            results.append(
                (
                    row["share"],
                    row["successes_lost"],
                    *_effect_of_cap(pl.concat(unseen), cap),
                    row["certainty"] == "exact",
                )
            )
        line = f"{path.name.partition('.')[0]}: a cap is proposed in {len(results)} of {_SPLITS} splits"
        if results:
            share, lost, real_share, real_lost, is_firm = np.array(results).T
            miss = 100 * np.median(abs(share - real_share))
            line += f", and counts in {is_firm.sum():.0f}; predicted {share.mean():.0%} a success, "
            line += f"saved {real_share.mean():.0%}, median miss {miss:.0f} points; "
            line += f"predicted to lose {lost.mean():.1%} of successes, lost {real_lost.mean():.1%}"
        yield line


def _effect_of_cap(calls: pl.DataFrame, cap: int) -> tuple[float, float]:
    """The shares of the cost per success that it saves, and of the successes lost. Output weighs four inputs."""
    cost = pl.col("input_tokens") - 0.75 * pl.col("cache_read_tokens") + 4 * pl.col("output_tokens")
    runs = calls.group_by("run").agg(
        pl.first("success"), usd=cost.sum(), kept=cost.head(cap).sum(), is_whole=pl.len() <= cap
    )
    usd, kept, success, is_whole = (runs[name].to_numpy() for name in ("usd", "kept", "success", "is_whole"))
    kept_successes = (success * is_whole).sum() / success.sum()
    return 1 - kept.sum() / usd.sum() / kept_successes, 1 - kept_successes
