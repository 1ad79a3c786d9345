"""How often the intervals hold, and how well a table forecasts runs that it has not seen."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.made_up_units import figure_of, made_up_traffic
from callshape.pipeline.calibrate.evidence import weigh_evidence
from callshape.pipeline.calibrate.units import Traffic
from callshape.pipeline.calibrate.usage import usage
from callshape.pipeline.pricing.formula import estimator_cost, mean_output, usage_cost
from callshape.pipeline.publish.cost_matching import cost_matched_shape
from callshape.schemas.priors import COST_FIGURE, PRIORS, SHAPE_FIGURES, Shape
from callshape.schemas.table import Rates
from callshape.schemas.thresholds import FLOOR

RUNS_VARIABLE = "CALLSHAPE_BENCHMARK_RUNS"
_RESAMPLES, _SPLITS = 2000, 200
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
    """Calibrates on a random half of the runs, and forecasts the other half's cost per success."""
    for name, (units, lines), rates in _populations():
        ways = ("estimate", "cost-matched feed", "plain feed", "bounded-agent priors", "autonomous-agent priors")
        errors: dict[str, list[float]] = {way: [] for way in ways}
        for seed in range(_SPLITS):
            halves = np.array_split(np.random.default_rng(seed).permutation(len(units)), 2)
            seen, unseen = (Traffic(units[np.sort(half)], lines) for half in halves)
            used = usage(weigh_evidence(seen, FLOOR), lambda *_: None, FLOOR)
            bill = figure_of(unseen, COST_FIGURE).observed
            assert used and bill
            used = used.model_copy(update={"rates": rates})
            shape = Shape(*(figure_of(seen, figure).observed or 0 for figure in SHAPE_FIGURES))
            shapes = (cost_matched_shape(shape, used), shape, PRIORS["bounded-agent"], PRIORS["autonomous-agent"])
            costs = [
                usage_cost(used, rates),
                *(estimator_cost(s, used.first_input_tokens, mean_output(used), rates) for s in shapes),
            ]
            for found, cost in zip(errors.values(), costs, strict=True):
                found.append(abs(cost / bill - 1))
        yield f"{name}, median error: " + ", ".join(f"{way} {np.median(found):.0%}" for way, found in errors.items())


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
        last_input=inputs.last(),
        max_input=inputs.max(),
        success=pl.col("success").first(),
    )
    units = units.with_columns(
        cost_usd=((inputs - cached) * rates.input + cached * rates.cache_read + outputs * rates.output) / 1e6,
        cache_reads=cached,
    )
    return made_up_traffic(**{column.name: column.to_numpy() for column in units})
