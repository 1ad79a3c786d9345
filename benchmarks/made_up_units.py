"""Units made in memory, for the benchmarks that calibrate thousands of times."""

from dataclasses import fields

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from callshape_pipeline.calibrate import ladder
from callshape_pipeline.calibrate.evidence import weigh_evidence
from callshape_pipeline.calibrate.spread import Spread
from callshape_pipeline.calibrate.units import ModelLines, Names, Summaries, Traffic
from callshape_schemas.table import Figure
from callshape_schemas.thresholds import FLOOR

_BARS = pa.list_(pa.struct({"value": pa.float64(), "share": pa.float64()}))
_NO_SPREAD = {"moments": pa.list_(pa.float64()), "turns_histogram": _BARS, "cost_histogram": _BARS}


def made_up_traffic(turns: ArrayLike, **given: ArrayLike) -> Traffic:
    """One workload's units, on one model. A column that is not given is 0, or follows from `turns`."""
    number = len(np.asarray(turns))
    columns = dict.fromkeys(["turns", "answered", "main_turns", "call_count", "calls"], turns)
    columns |= {"position": np.arange(number), "weight": 1, "success": 1, "is_main": True, "kind": "chat"}
    columns |= {"own_success": given.get("success", 1), "count": 1, "judge_success": np.nan, **given}
    columns |= {"last_start_ns": columns.get("start_ns", 0), "input_with_cache": columns.get("input_tokens", 0)}

    def table(kind: type[Summaries] | type[ModelLines]) -> pa.Table:
        found = {}
        for field in (field for field in fields(kind) if field.type is not Spread):
            values = np.broadcast_to(columns.get(field.name, "any" if field.type is Names else 0), number)
            found[field.name] = values.astype(bool) if field.name.startswith(("is_", "assumes", "needs")) else values
        found |= {name: pa.repeat(pa.scalar([], own), number) for name, own in _NO_SPREAD.items()}
        return pa.table(
            found | dict.fromkeys(["left_out", "unpriced_charge", "fragment"], pa.nulls(number, pa.string()))
        )

    return Traffic(Summaries.of(table(Summaries)), ModelLines.of(table(ModelLines)))


def figure_of(traffic: Traffic, name: str) -> Figure:
    return ladder.calibrated_figure(weigh_evidence(traffic, FLOOR), None, name, "rag", FLOOR)
