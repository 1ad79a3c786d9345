"""How often the intervals hold, and how well a table forecasts runs that it has not seen."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.made_up_units import figure_of, made_up_traffic
from callshape_pipeline.calibrate.evidence import weigh_evidence
from callshape_pipeline.calibrate.feed_fit import feed_error, figures_to_send
from callshape_pipeline.calibrate.units import Traffic
from callshape_pipeline.calibrate.usage import usage
from callshape_pipeline.pricing.formula import usage_cost
from callshape_pipeline.review.backtest import estimators_cost
from callshape_schemas.priors import COST_FIGURE, FIGURES, PRIORS, Pattern
from callshape_schemas.table import Rates, Row
from callshape_schemas.thresholds import FLOOR

RUNS_VARIABLE = "CALLSHAPE_BENCHMARK_RUNS"
_RESAMPLES, _SPLITS = 2000, 200
_AGENTS: list[Pattern] = ["bounded-agent", "autonomous-agent"]
_GPT = Rates(entry="gpt-4.1", input=2, cache_read=0.5, cache_write=2, output=8)
_GEMINI = Rates(entry="gemini-3-pro", input=2, cache_read=0.2, cache_write=2, output=12)


def interval_coverage(scratch: Path) -> Iterator[str]:
    rng = np.random.default_rng(0)
    for name, (units, lines), _ in _populations():
        for figure in ("turns_per_outcome", COST_FIGURE):
            truth, shares = figure_of(Traffic(units, lines), figure).observed or 0, []
            for n in (30, 100, 1000):
                samples = (Traffic(units[rng.integers(0, len(units), n)], lines) for _ in range(_RESAMPLES))
                found = (figure_of(sample, figure) for sample in samples)
                holds = [f.low <= truth <= f.high for f in found if f.low is not None and f.high is not None]
                shares.append(f"{np.mean(holds):.1%} at {n}")
            yield f"{name}, {figure}: {', '.join(shares)}"


def held_out_error(scratch: Path) -> Iterator[str]:
    """Calibrates on a random half of the runs, and sets the estimator's forecasts beside the other half's cost."""
    for name, (units, lines), rates in _populations():
        whole = _row_of(Traffic(units, lines), rates)
        assert whole.sent
        yield f"{name}, on its own runs: the feed {whole.sent.error:+.1%}, observed {whole.plain_feed_error:+.1%}"
        errors = defaultdict(list)
        for seed in range(_SPLITS):
            halves = np.array_split(np.random.default_rng(seed).permutation(len(units)), 2)
            seen, unseen = (Traffic(units[np.sort(half)], lines) for half in halves)
            row, bill = _row_of(seen, rates), figure_of(unseen, COST_FIGURE).observed
            assert row.usage and bill
            shapes = {"the feed": row.sent_shape, "observed figures": row.shape}
            shapes |= {f"{pattern} priors": PRIORS[pattern] for pattern in _AGENTS}
            costs = {way: estimators_cost(row, shape) or 0 for way, shape in shapes.items()}
            for way, cost in (costs | {"estimate": usage_cost(row.usage, rates)}).items():
                errors[way].append(abs(cost / bill - 1))
        yield f"{name}, median error: " + ", ".join(f"{way} {np.median(found):.0%}" for way, found in errors.items())


def _row_of(traffic: Traffic, rates: Rates) -> Row:
    used = usage(weigh_evidence(traffic, FLOOR), lambda *_: rates, FLOOR)
    assert used
    figures = {name: figure_of(traffic, name) for name in FIGURES}
    row = Row(pattern="autonomous-agent", basis="measured", traces=used.n, p95_turns=None, figures=figures, usage=used)
    return row.model_copy(update={"sent": figures_to_send(row), "plain_feed_error": feed_error(row.shape, used)})


def _populations() -> Iterator[tuple[str, Traffic, Rates]]:
    if not (folder := os.environ.get(RUNS_VARIABLE)):
        yield "made-up runs", _units(_made_up_calls(), _GPT), _GPT
        return
    for path in sorted(Path(folder).glob("*.csv*")):
        calls = pl.read_csv(path, schema_overrides={"cache_read_tokens": pl.Int64})
        rates = _GEMINI if "gemini" in calls["model"][0] else _GPT
        yield path.name.partition(".")[0], _units(calls, rates), rates


def _made_up_calls() -> pl.DataFrame:
    rng = np.random.default_rng(1)
    runs = zip(rng.lognormal(2.5, 0.6, 500).astype(int) + 1, rng.random(500) < 0.75, strict=True)
    calls = [(run, int(ok), 2000 + 600 * t, 500 * t, 200) for run, (turns, ok) in enumerate(runs) for t in range(turns)]
    return pl.DataFrame(calls, ["run", "success", "input_tokens", "cache_read_tokens", "output_tokens"], orient="row")


def _units(calls: pl.DataFrame, rates: Rates) -> Traffic:
    """One unit a run."""
    inputs, cached, outputs = (pl.col(f"{kind}_tokens") for kind in ("input", "cache_read", "output"))
    units = calls.group_by("run", maintain_order=True).agg(
        inputs.sum(),
        cached.sum(),
        outputs.sum(),
        turns=pl.len().cast(pl.Int64),
        first_input=inputs.first(),
        max_input=inputs.max(),
        success=pl.col("success").first(),
    )
    units = units.with_columns(
        cost_usd=((inputs - cached) * rates.input + cached * rates.cache_read + outputs * rates.output) / 1e6,
        cache_reads=cached,
        growth=(inputs - pl.col("turns") * pl.col("first_input"))
        / (pl.col("turns") * (pl.col("turns") - 1) / 2).clip(1),
    )
    return made_up_traffic(**{column.name: column.to_numpy() for column in units})
