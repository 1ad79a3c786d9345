"""Lends shape figures from other orgs to one that is below the floor."""

from dataclasses import fields, replace

import numpy as np

from callshape_pipeline.calibrate import ladder
from callshape_pipeline.calibrate.evidence import EVIDENCE_ARRAYS, Evidence
from callshape_pipeline.calibrate.figures import DEFINITIONS
from callshape_pipeline.calibrate.spread import Spread
from callshape_pipeline.calibrate.units import Names, Summaries
from callshape_schemas.priors import Pattern
from callshape_schemas.table import Figure
from callshape_schemas.thresholds import MIN_POOLED_ORGS


def pooled_figure(name: str, pattern: Pattern, own: Figure, lenders: list[Evidence], floor: int) -> Figure | None:
    """The figure over the lenders' declared units, if enough of them show it. It names none of their workloads."""
    lent = []
    for evidence in lenders:
        units = evidence.units
        shows = np.isfinite(np.add(*DEFINITIONS[name].terms(evidence)))
        if (chosen := units.pattern.is_in(pattern) & units.is_counted & ~units.is_inferred & shows).any():
            lent.append(evidence[chosen])
    if len(lent) < MIN_POOLED_ORGS or sum(evidence.units.number() for evidence in lent) < floor:
        return None
    found = ladder.calibrated_figure(_anonymously_joined(lent), None, name, pattern, floor)
    reason = f"pooled from other orgs; of your own: {own.reason}"
    return found.model_copy(
        update={
            "basis": "calibrated",
            "coverage": None,
            "reason": reason,
            "reasons": [reason],
            "flags": [*found.flags, "pooled"],
        }
    )


def _anonymously_joined(lent: list[Evidence]) -> Evidence:
    def joined(holders: list[Summaries] | list[Evidence], name: str) -> object:
        columns = [getattr(holder, name) for holder in holders]
        if isinstance(columns[0], Names):
            return Names(np.zeros(sum(len(column.codes) for column in columns), int), [None])
        return Spread.joined(columns) if isinstance(columns[0], Spread) else np.concatenate(columns)

    units = Summaries(**{field.name: joined([e.units for e in lent], field.name) for field in fields(Summaries)})  # type: ignore[arg-type]
    arrays = {name: joined(lent, name) for name in EVIDENCE_ARRAYS}
    return replace(lent[0], units=units, doubts={}, **arrays)  # type: ignore[arg-type]
