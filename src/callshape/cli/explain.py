"""`explain`: the units behind a row of the table, or the calls of a trace."""

import re
from collections import Counter
from typing import TYPE_CHECKING

import click

from callshape.cli.options import json_option, row_of, table_of, table_options, workload_option
from callshape.cli.terminal import grid, print_json, say
from callshape_pipeline.core.errors import UsageError
from callshape_pipeline.core.home import find_home
from callshape_pipeline.wording import amounts, calibration
from callshape_pipeline.wording.amounts import count
from callshape_schemas.names import unknown_name
from callshape_schemas.priors import PATTERNS

if TYPE_CHECKING:
    from callshape_schemas.diagnosis import RowExplanation, TraceCall, TraceExplanation
    from callshape_schemas.table import Row

_CALLS_SHOWN, _UNITS_SHOWN, _MODELS_SHOWN = 24, 3, 4
_END_CALLS = 5  # at each end of a longer trace


@click.command()
@click.argument("subject", required=False, metavar="[PATTERN|TRACE_ID]")
@workload_option
@click.option("--all", "shows_all", is_flag=True, help="Print every call of a long trace.")
@json_option
@table_options
def explain(
    subject: str | None,
    workload: str | None,
    shows_all: bool,
    as_json: bool,
    version: int | None,
    window_days: int | None,
    org: str,
) -> None:
    """Show the units behind a row, or a trace's attempts and threads.

    A row is a pattern or a workload. The first four or more digits of a trace's id will do.

    \b
      callshape explain bounded-agent
      callshape explain 4bf92f35
    """
    from callshape_pipeline.ingest.formats.ids import parse_trace_id
    from callshape_pipeline.review import explain as review
    from callshape_pipeline.snapshot import read_snapshot
    from callshape_schemas.diagnosis import RowExplanation, TraceExplanation

    if (subject is None) == (workload is None):
        raise UsageError("give a pattern, a trace id, or --workload")
    if subject is None or subject in PATTERNS:
        table = table_of(org, version, window_days)
        row = row_of(table, subject, workload)
        with read_snapshot(find_home()) as db:
            groups, costliest = review.unit_groups(db, table, row), review.costliest_units(db, table, row)
        of_row = RowExplanation(
            row=row.title, version=table.version, basis=row.basis, groups=groups, costliest=costliest
        )
        return print_json(of_row) if as_json else _print_row(of_row, row)
    if not (start := subject.lower() if re.fullmatch("[0-9a-fA-F]{4,32}", subject) else parse_trace_id(subject)):
        raise UsageError(
            f"give a trace id or its first digits, or a pattern; {unknown_name('pattern', subject, PATTERNS)}"
        )
    with read_snapshot(find_home()) as db:
        trace_id = review.whole_trace_id(db, org, start)
        units, calls = review.trace_units(db, org, trace_id), review.trace_calls(db, org, trace_id)
    of_trace = TraceExplanation(trace_id=trace_id, units=units, calls=calls)
    return print_json(of_trace) if as_json else _print_trace(of_trace, shows_all=shows_all)


def _print_row(found: "RowExplanation", row: "Row") -> None:
    say(f"{row.title} is {row.basis} in version {found.version}, on {count(row.traces, 'unit')}.", bold=True)
    if (now := sum(group.number for group in found.groups if group.cause == "counted")) != row.traces:
        say(f"The store has changed since: the lists below are of the {now:,} that its window holds now.")
    if found.groups:
        say(
            " ".join(
                [
                    f"Outcomes: {calibration.outcome_sources(row.outcome_sources)}.",
                    *calibration.outliers(row),
                    *row.notes,
                ]
            )
        )
        say()
        grid(
            ["counted, or why not", "workload", "units", "for example"],
            ([g.cause, g.workload, g.number, g.example] for g in found.groups),
        )
    if row.spend:
        say()
        say(calibration.spend(row))
    if found.costliest:
        say()
        grid(
            ["costliest units", "workload", "outcome", "turns", "cost"],
            (
                [u.trace_id, u.workload, u.outcome, amounts.number(u.turns), amounts.dollars(u.cost_usd)]
                for u in found.costliest
            ),
        )


def _print_trace(found: "TraceExplanation", *, shows_all: bool) -> None:
    if not found.units:
        say(f"Trace {found.trace_id} is no unit: its calls are reported in another trace too, and count there.")
    for unit in found.units if shows_all else found.units[:_UNITS_SHOWN]:
        say(f"Unit {unit.unit_id} of {unit.workload}", bold=True)
        pattern = f"{unit.pattern} ({unit.pattern_source})" if unit.pattern else "No pattern"
        outcome = unit.outcome + (f" (from {unit.outcome_source})" if unit.outcome_source else "")
        growth = "" if unit.growth is None else f"growth: {amounts.number(round(unit.growth))}; "
        say(
            f"{pattern}; {outcome}; turns: {amounts.number(unit.turns)}; retries: {unit.retries}; {growth}"
            f"cost: {amounts.dollars(unit.cost_usd)}; "
            + (f"left out: {unit.left_out}" if unit.left_out else count(unit.trace_count, "trace")),
            indent=2,
        )
        _print_attempts([call for call in found.calls if call.unit_id == unit.unit_id], shows_all=shows_all)
    if not shows_all and (others := found.units[_UNITS_SHOWN:]):
        say(f"And {count(len(others), 'more unit')}: --all")


def _print_attempts(calls: list["TraceCall"], *, shows_all: bool) -> None:
    """Each attempt's calls in order, with those that are not of its main thread as branches."""
    attempts = sorted({call.attempt for call in calls})
    for attempt in attempts:
        own = [call for call in calls if call.attempt == attempt]
        say()
        if attempts != [1]:
            say(f"Attempt {attempt}", indent=2, bold=True)
        rows = list(map(_call_cells, own))
        if not shows_all and len(rows) > _CALLS_SHOWN:
            rows[_END_CALLS:-_END_CALLS] = [["...", "", "", f"({len(rows) - 2 * _END_CALLS:,} more: --all)"]]
            _print_models(own)
        grid(["turn", "thread", "kind", "model", "input", "cache read", "output", "cost", "spans"], rows, indent=2)


def _print_models(calls: list["TraceCall"]) -> None:
    for model, number in Counter(call.model for call in calls).most_common(_MODELS_SHOWN):
        costs = [call.cost_usd for call in calls if call.model == model]
        usd = amounts.dollars(None if None in costs else sum(cost or 0 for cost in costs))
        say(f"{count(number, 'call')} to {model or 'an unknown model'}: {usd}", indent=2)


def _call_cells(call: "TraceCall") -> list[object]:
    tokens = (call.input_tokens, call.cache_read_tokens, call.output_tokens)
    counts = ("-" if call.kind == "refused" else amounts.number(number) for number in tokens)
    return [
        call.turn or "-",
        call.thread if call.thread == "main" else f"└─ {call.thread}",
        call.kind + (f", sent {call.resends + 1} times" if call.resends else ""),
        call.model or amounts.UNKNOWN,
        *counts,
        amounts.dollars(call.cost_usd),
        call.span_count,
    ]
