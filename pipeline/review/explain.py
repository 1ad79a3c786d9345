"""The units behind a row of the table, and the calls of a trace."""

from typing import NamedTuple

import polars as pl

from callshape.pipeline.calibrate.window import window_of
from callshape.pipeline.core.clock import nanoseconds
from callshape.pipeline.store.database import Database, Inputs, fetch
from callshape.schemas.causes import left_out_by
from callshape.schemas.table import Row, Table, WorkloadRow


class UnitGroup(NamedTuple):
    cause: str  # "counted", or why these units are not
    workload: str
    number: int
    example: str  # a trace id


class CostlyUnit(NamedTuple):
    trace_id: str
    workload: str
    outcome: str
    turns: int | None
    cost_usd: float | None


class TraceUnit(NamedTuple):
    unit_id: str
    workload: str
    pattern: str | None
    pattern_source: str | None
    outcome: str
    outcome_source: str | None
    left_out: str | None
    turns: int | None
    cost_usd: float | None
    trace_count: int


class TraceCall(NamedTuple):
    turn: int | None
    kind: str
    model: str | None
    input_tokens: int | None
    cache_read_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    span_count: int


class Turn(NamedTuple):
    pattern: str
    turn: int
    units: int  # that take this many turns in all
    mean_input: float | None  # at this turn


def unit_groups(db: Database, table: Table, row: Row) -> list[UnitGroup]:
    return fetch(db, UnitGroup, "review/left_out", _periods(table), **window_of(table).parameters, **_subject(row))


def costliest_units(db: Database, table: Table, row: Row) -> list[CostlyUnit]:
    parameters = window_of(table).parameters | _subject(row)
    return fetch(db, CostlyUnit, "review/costliest_units", _periods(table), **parameters)


def turns(db: Database, table: Table) -> list[Turn]:
    return fetch(db, Turn, "review/turns", _periods(table), **window_of(table).parameters)


def trace_units(db: Database, org: str, trace_id: str) -> list[TraceUnit]:
    return fetch(db, TraceUnit, "review/trace", org=org, trace_id=trace_id)


def trace_calls(db: Database, org: str, trace_id: str) -> list[TraceCall]:
    return fetch(db, TraceCall, "review/trace_calls", org=org, trace_id=trace_id)


def _subject(row: Row) -> dict[str, object]:
    if isinstance(row, WorkloadRow):
        return {"pattern": None, "workload": row.name}
    return {"pattern": row.pattern, "workload": None}


def _periods(table: Table) -> Inputs:
    """From when on each workload's units count in this table."""
    periods = [
        (row.name, nanoseconds(row.period.since), str(left_out_by(row.period.cause)))
        for row in table.workloads
        if row.period and row.period.units >= table.floor
    ]
    return {"periods": pl.DataFrame(periods, {"workload": str, "since_ns": int, "cause": str}, orient="row")}
