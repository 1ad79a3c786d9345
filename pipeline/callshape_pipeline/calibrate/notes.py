"""What a reader of a row should know about the units behind it."""

from collections.abc import Iterator

import numpy as np

from callshape_pipeline.calibrate.evidence import Evidence
from callshape_pipeline.calibrate.label_sample import audit_of
from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.clock import DAY_NS, nanoseconds, start_of
from callshape_pipeline.wording.amounts import count
from callshape_schemas.priors import COST_FIGURE
from callshape_schemas.table import Figure
from callshape_schemas.thresholds import MAX_IDLE_DAYS

_WORKLOADS_NAMED = 3  # for each kind of note, the largest


def notes(evidence: Evidence, figures: dict[str, Figure], window: Window) -> list[str]:
    return [*_of_row(evidence, figures), *_of_workloads(evidence, figures, window)]


def is_sampled(evidence: Evidence) -> bool:
    return bool(((evidence.units.weight != evidence.units.count)[evidence.units.is_counted]).any())


def _of_row(evidence: Evidence, figures: dict[str, Figure]) -> Iterator[str]:
    units, is_counted = evidence.units, evidence.units.is_counted
    inferred = units.number(units.is_inferred & is_counted)
    if inferred and any(figure.basis == "measured" for figure in figures.values()):
        yield f"Measured figures leave out {count(inferred, 'unit')} with an inferred pattern."
    if units.assumes_cache[is_counted].any():
        yield 'The cache hit rate and the cost rest on cache = "none".'
    if (is_counted & evidence.shows_cache & (units.input_without_cache > 0)).any():
        yield "Some input has no cache counts. It is priced as uncached, and the intervals allow for any count."
    if audit := audit_of(units):
        yield (
            f"In a random sample, people passed {audit.people_passed:,} of the {audit.judge_passed:,} units that the "
            f"judge passed, and failed {audit.people_failed:,} of the {audit.judge_failed:,} that it failed."
        )
    if estimated := units.number(evidence.is_estimated & is_counted & ~units.is_labelled):
        yield f"The outcomes of {count(estimated, 'unlabelled unit')} are estimated from the labelled ones."
    if is_sampled(evidence):
        yield "Units are weighted by their sampling rates; n counts real ones."
    tails = {"turns": figures["turns_per_outcome"], "cost": figures[COST_FIGURE]}
    if heavy := [name for name, figure in tails.items() if "heavy tail" in figure.flags]:
        yield f"Heavy tail in {' and '.join(heavy)}: a few units dominate, and the interval may be too narrow."
    if any("short burst" in figure.flags for figure in figures.values()):
        yield "Its units all came within a day, so the intervals do not allow for days that differ."


def _of_workloads(evidence: Evidence, figures: dict[str, Figure], window: Window) -> Iterator[str]:
    is_counted = evidence.units.is_counted
    workload, starts = evidence.units.workload[is_counted], evidence.units.last_start_ns[is_counted]
    sizes = workload.tally(evidence.units.count[is_counted])
    largest = sorted(sizes, key=lambda name: -sizes[name])
    for name in [name for name in largest if name in evidence.periods][:_WORKLOADS_NAMED]:
        period = evidence.periods[name]
        yield f"{name} changed its {period.cause} on {period.since:%Y-%m-%d}, and is described as it has run since."
    said = [reason for figure in figures.values() for reason in figure.reasons]
    unsaid = [
        (name, doubt)
        for name in largest
        for doubt in evidence.doubts.get(name, [])
        if not any(reason.endswith(doubt.reason) for reason in said)
    ]
    for name, doubt in unsaid[:_WORKLOADS_NAMED]:
        yield f"A small part of this row is in doubt. {name}: {doubt.reason}."
    newest = np.zeros(len(workload.names), np.int64)
    np.maximum.at(newest, workload.codes, starts)
    stale_before_ns = nanoseconds(window.as_of) - MAX_IDLE_DAYS * DAY_NS
    last_seen = {
        workload.names[code]: int(newest[code]) for code in np.flatnonzero((newest > 0) & (newest < stale_before_ns))
    }
    for name in [name for name in largest if name in last_seen][:_WORKLOADS_NAMED]:
        yield f"The evidence for {name} is old: its newest unit is of {start_of(last_seen[name]):%Y-%m-%d}."
