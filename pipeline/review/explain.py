"""The units behind a row of the table, and the calls of a trace."""

from typing import NamedTuple

from callshape.pipeline.calibrate.window import window_of
from callshape.pipeline.store.database import Database, fetch
from callshape.schemas.table import Table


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


def unit_groups(db: Database, table: Table, pattern: str) -> list[UnitGroup]:
    return fetch(db, UnitGroup, "review/left_out", **window_of(table).parameters, pattern=pattern)


def costliest_units(db: Database, table: Table, pattern: str) -> list[CostlyUnit]:
    return fetch(db, CostlyUnit, "review/costliest_units", **window_of(table).parameters, pattern=pattern)


def turns(db: Database, table: Table) -> list[Turn]:
    return fetch(db, Turn, "review/turns", **window_of(table).parameters)


def trace_units(db: Database, org: str, trace_id: str) -> list[TraceUnit]:
    return fetch(db, TraceUnit, "review/trace", org=org, trace_id=trace_id)


def trace_calls(db: Database, org: str, trace_id: str) -> list[TraceCall]:
    return fetch(db, TraceCall, "review/trace_calls", org=org, trace_id=trace_id)
