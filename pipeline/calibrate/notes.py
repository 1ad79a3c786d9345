"""What a reader of a row should know about the units behind it."""

from collections.abc import Iterator

import numpy as np

from callshape.pipeline.calibrate.evidence import Evidence
from callshape.pipeline.calibrate.window import Window
from callshape.pipeline.core.clock import DAY_NS, nanoseconds, start_of
from callshape.pipeline.core.text import count
from callshape.schemas.priors import COST_FIGURE
from callshape.schemas.table import Figure

STALE_DAYS = 3  # longer than a weekend
_WORKLOADS_NAMED = 3  # for each kind of note, the largest


def notes(evidence: Evidence, figures: dict[str, Figure], window: Window) -> list[str]:
    units, counts = evidence.units, evidence.units.counts
    tails = {"turns": figures["turns_per_outcome"], "cost": figures[COST_FIGURE]}
    heavy = [name for name, figure in tails.items() if "heavy tail" in figure.flags]
    inferred = int(units.is_inferred[counts].sum()) if any(f.basis == "measured" for f in figures.values()) else 0
    estimated = int(evidence.is_estimated[counts].sum())
    lacks_cache = (counts & evidence.shows_cache & (units.input_without_cache > 0)).any()
    applies = {
        f"Measured figures leave out {count(inferred, 'unit')} with an inferred pattern.": inferred,
        'The cache hit rate and the cost rest on cache = "none".': units.assumes_cache[counts].any(),
        "Some input has no cache counts. It is priced as uncached, and the intervals allow for any count.": lacks_cache,
        f"The outcomes of {count(estimated, 'unlabelled unit')} are estimated from the labelled ones.": estimated,
        "Units are weighted by their sampling rates; n counts real ones.": (units.weight[counts] != 1).any(),
        f"Heavy tail in {' and '.join(heavy)}: a few units dominate, and the interval may be too narrow.": heavy,
        "Its units all came within a day, so the intervals do not allow for days that differ.": any(
            "short burst" in figure.flags for figure in figures.values()
        ),
    }
    return [note for note, is_true in applies.items() if is_true] + list(_of_workloads(evidence, figures, window))


def _of_workloads(evidence: Evidence, figures: dict[str, Figure], window: Window) -> Iterator[str]:
    counts = evidence.units.counts
    workload, starts = evidence.units.workload[counts], evidence.units.start_ns[counts]
    sizes = workload.tally()
    largest = sorted(sizes, key=lambda name: -sizes[name])
    for name in [name for name in largest if name in evidence.periods][:_WORKLOADS_NAMED]:
        period = evidence.periods[name]
        yield f"{name} changed its {period.cause} on {period.since:%Y-%m-%d}, and is described as it has run since."
    said = "; ".join(figure.reason or "" for figure in figures.values())
    unsaid = [(name, doubt) for name in largest for doubt in evidence.doubts.get(name, []) if doubt.reason not in said]
    for name, doubt in unsaid[:_WORKLOADS_NAMED]:
        yield f"A small part of this row is in doubt. {name}: {doubt.reason}."
    newest = np.zeros(len(workload.names), np.int64)
    np.maximum.at(newest, workload.codes, starts)
    stale_before_ns = nanoseconds(window.as_of) - STALE_DAYS * DAY_NS
    last_seen = {
        workload.names[code]: int(newest[code]) for code in np.flatnonzero((newest > 0) & (newest < stale_before_ns))
    }
    for name in [name for name in largest if name in last_seen][:_WORKLOADS_NAMED]:
        yield f"The evidence for {name} is days old: its newest unit is of {start_of(last_seen[name]):%Y-%m-%d}."
