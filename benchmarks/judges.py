"""The audit of a judge on real verdicts, beside people's labels alone and beside ppi-python, if that is installed."""

import os
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.made_up_units import figure_of, made_up_traffic
from callshape_pipeline.core.clock import DAY_NS
from callshape_pipeline.stats.intervals import wilson

VERDICTS_VARIABLE = "CALLSHAPE_BENCHMARK_VERDICTS"
_DRAWS, _DAYS = 1000, 28


def on_real_verdicts(scratch: Path) -> Iterator[str]:
    """The CSV has the columns set, human and judge, where 1 is a pass. The answers are dealt over four weeks."""
    if not (path := os.environ.get(VERDICTS_VARIABLE)):
        yield "skipped: give --verdicts"
        return
    ppi = import_module("ppi_py") if find_spec("ppi_py") else None
    rng = np.random.default_rng(1)
    for (name,), verdicts in pl.read_csv(path).group_by("set", maintain_order=True):
        for size in (30, 100):
            found: dict[str, list[tuple[float, float, float]]] = {"ours": [], "people": [], "ppi-python": []}
            for _ in range(_DRAWS):
                human, judge = verdicts.select("human", "judge").to_numpy()[rng.permutation(len(verdicts))].T * 1.0
                drawn = rng.permutation(len(human)) < size
                labels = {"is_labelled": True, "is_audit": drawn, "judge_success": judge, "own_success": 1}
                times = np.linspace(0, _DAYS * DAY_NS, len(human)).astype(np.int64)
                units = made_up_traffic(
                    np.ones(len(human)), success=np.where(drawn, human, judge), start_ns=times, **labels
                )
                ours = figure_of(units, "failure_rate")
                found["ours"].append((ours.value or 0, ours.low or 0, ours.high or 0))
                found["people"].append((rate := 1 - human[drawn].mean(), *wilson(rate, size)))
                if ppi:
                    given = 1 - human[drawn], 1 - judge[drawn], 1 - judge[~drawn]
                    ends = ppi.ppi_mean_ci(*given, alpha=0.05)
                    found["ppi-python"].append(
                        (ppi.ppi_mean_pointestimate(*given).item(), *(end.item() for end in ends))
                    )
            truth = 1 - human.mean()
            yield f"{name}, {size} labels; the judge is off by {human.mean() - judge.mean():+.2f}"
            for who, (value, low, high) in ((who, np.array(own).T) for who, own in found.items() if own):
                held = ((low <= truth) & (truth <= high)).mean()
                yield f"  {who}: bias {value.mean() - truth:+.3f}, width {(high - low).mean():.3f}, holds {held:.0%}"
