"""Keeps the summaries of each day's units, and reads a window from them. Only its ragged days are read unit by unit."""

import math
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

import polars as pl

from callshape_pipeline.calibrate.summarise import summarise
from callshape_pipeline.calibrate.units import Traffic
from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.clock import DAY_NS, TimeRange
from callshape_pipeline.store.database import Database, Inputs, execute, query, transaction

BATCH_UNITS = 100_000  # that are in memory at once

Cuts = Mapping[str, int]  # by workload, a time that no summary may span


class Batch(NamedTuple):
    """One of so many slices of the units of some days."""

    days: list[int]
    slice: int
    slices: int


def refresh_summaries(db: Database, org: str) -> None:
    """Summarises the days whose units have changed. Until then those are ragged, so no reader gets old figures."""
    changed = query(db, "summaries/list_unsummarised", org=org)
    for days, batches in groupby(batches_of(changed, BATCH_UNITS), lambda batch: batch.days):
        with transaction(db):  # not one for all: DuckDB keeps each input in memory until its transaction ends
            execute(db, "summaries/clear_days", org=org, days=days)
            for batch in batches:
                units = query(db, "summaries/list_units", org=org, **batch_parameters(batch))
                if not units.is_empty():
                    execute(db, "summaries/add_summaries", {"made": _summarised(db, org, units)}, org=org)


def load_traffic(db: Database, window: Window, cuts: Cuts | None = None, since_ns: int = 0) -> Traffic:
    """The window's summaries; with `since_ns`, only those of its units that start from then on."""
    period = window.range._replace(start_ns=max(since_ns, window.range.start_ns))
    given, bounds = _cuts(cuts or {}), {"org": window.org, **period._asdict()}
    ragged = query(db, "summaries/list_ragged", given, **bounds)
    given = {**given, "ragged": ragged}
    frames = [query(db, "summaries/list_summaries", given, **bounds)]
    for batch in batches_of(ragged.group_by("day").agg(pl.sum("units")).sort("day"), BATCH_UNITS):
        units = query(db, "summaries/list_window_units", given, **bounds, **batch_parameters(batch, period))
        frames += [] if units.is_empty() else [_summarised(db, window.org, units)]
    return Traffic.of(pl.concat(frames, how="diagonal_relaxed"))


def load_units(db: Database, window: Window, workload: str, period: TimeRange, number: float) -> Traffic | None:
    """About `number` units of one workload, each as a summary of its own. Of more than a batch, a fair sample."""
    days = list(period.touched_days)
    given = {**_cuts({}), "ragged": pl.DataFrame({"workload": workload, "day": days})}
    batch = Batch(days, 0, max(1, math.ceil(number / BATCH_UNITS)))
    units = query(db, "summaries/list_window_units", given, **window.parameters, **batch_parameters(batch, period))
    return None if units.is_empty() else Traffic.of(_summarised(db, window.org, units, one_by_one=True))


def batches_of(days: pl.DataFrame, size: int) -> Iterator[Batch]:
    """Small days go together, and a large one is sliced."""
    waiting, total = list[int](), 0
    for day, units in days["day", "units"].iter_rows():
        if waiting and total + units > size:
            yield Batch(waiting, 0, 1)
            waiting, total = [], 0
        if (slices := math.ceil(units / size)) > 1:
            yield from (Batch([day], number, slices) for number in range(slices))
        else:
            waiting, total = [*waiting, day], total + units
    if waiting:
        yield Batch(waiting, 0, 1)


def batch_parameters(batch: Batch, within: TimeRange | None = None) -> dict[str, object]:
    from_ns, to_ns = batch.days[0] * DAY_NS, (batch.days[-1] + 1) * DAY_NS
    if within:
        from_ns, to_ns = max(from_ns, within.start_ns), min(to_ns, within.end_ns)
    return batch._asdict() | {"from_ns": from_ns, "to_ns": to_ns}


def _cuts(cuts: Cuts) -> Inputs:
    return {"cuts": pl.DataFrame(list(cuts.items()), {"workload": str, "cut_ns": int}, orient="row")}


def _summarised(db: Database, org: str, units: pl.DataFrame, *, one_by_one: bool = False) -> pl.DataFrame:
    units = units.with_row_index("position")
    listed = {"listed": units["unit_id", "position", "main_family"]}
    first_day, last_day = units["first_call_day"].min() or 0, units["last_call_day"].max() or 0
    lines = query(db, "summaries/list_unit_models", listed, org=org, first_day=first_day, last_day=last_day)
    return summarise(units, lines, one_by_one=one_by_one)
