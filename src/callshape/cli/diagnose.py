"""Commands that say what was counted and why: workloads, doctor, explain."""

import json
import sys
from typing import TYPE_CHECKING

import click

from callshape import wording
from callshape.cli.load import SET_ASIDE
from callshape.cli.options import current_config, org_options, row_of, table_of, table_options, workload_option
from callshape.cli.terminal import echo, grid, say
from callshape.pipeline.core.errors import UsageError
from callshape.pipeline.core.home import find_home
from callshape.pipeline.core.text import count, printable
from callshape.schemas.names import unknown_name
from callshape.schemas.priors import PATTERNS

if TYPE_CHECKING:
    from callshape.pipeline.review.workloads import WorkloadTally
    from callshape.schemas.table import Row, Table

_SOURCES = {
    "rule": "declared by a config rule",
    "attribute": "declared by callshape.pattern",
    "flag": "declared by --pattern",
}


@click.command()
@click.option("--toml", "only_config", is_flag=True, help="Print only the config.")
@org_options
def workloads(only_config: bool, org: str) -> None:
    """List workloads and their patterns, with config to paste.

    \b
      callshape workloads --toml >> callshape.toml
    """
    from callshape.cli.doctor_view import warn_if_behind
    from callshape.pipeline.review.workloads import workload_tallies
    from callshape.pipeline.snapshot import read_snapshot

    with read_snapshot(find_home()) as db:
        warn_if_behind(db, find_home(), current_config())
        found = workload_tallies(db, org)
    if not found and not only_config:
        say(f"No trace of org {org} has a model call. `callshape doctor` says more.")
    elif not only_config:
        grid(
            ["workload", "traces", "units", "pattern", "source", "why"],
            ([w.workload, w.traces, w.units, w.pattern, w.pattern_source, _why(w)] for w in found),
        )
    undeclared = [w for w in found if w.inferred_units and not w.is_excluded]
    if undeclared:
        echo("\n# For callshape.toml. These patterns are inferred: check each one.")
    # A catch-all rule would take its service's other workloads too, so each of those gets a rule before it.
    caught = {w.services[0] for w in undeclared if w.workload.endswith("/*") and not w.has_rule}
    undeclared += [
        w for w in found if w not in undeclared and not w.has_rule and w.services[0] in caught and w.units > w.rootless
    ]
    for workload in sorted(undeclared, key=lambda w: w.workload.endswith("/*")):  # catch-alls go last
        echo("\n" + _declaration(workload))


def _why(workload: "WorkloadTally") -> str:
    why = _SOURCES.get(workload.pattern_source, workload.inferred_reason)
    return f"{why}; excluded" if workload.is_excluded else why


def _declaration(workload: "WorkloadTally") -> str:
    def quoted(text: str) -> str:
        return "".join(c if printable(c) == c else f"\\u{ord(c):04x}" for c in json.dumps(text, ensure_ascii=False))

    name, pattern = workload.workload, workload.pattern
    if workload.has_rule:
        return f"# Add to the rule named {quoted(name)}:\n# pattern = {quoted(pattern)}"
    service = workload.services[0]
    root = name.removeprefix(f"{service}/")
    keys = {"name": name, "service": service, "root": None if root == "*" else root}
    lines = [f"{key} = {quoted(text)}" for key, text in keys.items() if text is not None]
    declared = [f"pattern = {quoted(pattern)}"] if workload.inferred_units else []
    return "\n".join(["[[workloads]]", *lines, "exact = true", *declared])


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@org_options
def doctor(paths: tuple[str, ...], org: str) -> None:
    """Say why something is not measured, and whether to trust it.

    With paths, it looks at those alone and stores nothing.

    \b
      callshape doctor traces/
    """
    from tempfile import TemporaryDirectory

    from callshape.cli.doctor_view import print_diagnosis, warn_if_behind
    from callshape.flows.order import Tasks, ingest
    from callshape.pipeline import steps
    from callshape.pipeline.make_job import make_job
    from callshape.pipeline.snapshot import read_snapshot

    if not paths:
        with read_snapshot(find_home()) as db:
            warn_if_behind(db, find_home(), current_config())
            print_diagnosis(db, org, current_config())
        return
    with TemporaryDirectory() as scratch:
        job = make_job(paths, org=org, home=scratch)
        loaded = ingest(job, Tasks())
        steps.derive(job)
        with steps.store_of(job) as db:
            print_diagnosis(db, org, job.config)
    sys.exit(SET_ASIDE if loaded.problems else 0)


@click.command()
@click.argument("subject", required=False, metavar="[PATTERN|TRACE_ID]")
@workload_option
@table_options
def explain(subject: str | None, workload: str | None, version: int | None, window_days: int | None, org: str) -> None:
    """Show the traces behind a pattern or a workload, or the calls of a trace.

    \b
      callshape explain bounded-agent
      callshape explain 4bf92f3577b34da6a3ce929d0e0e4736
    """
    from callshape.pipeline.ingest.formats.ids import parse_trace_id

    if (subject is None) == (workload is None):
        raise UsageError("give a pattern, a trace id, or --workload")
    if subject is None or subject in PATTERNS:
        table = table_of(org, version, window_days)
        _explain_row(table, row_of(table, subject, workload))
    elif trace_id := parse_trace_id(subject):
        _explain_trace(org, trace_id)
    else:
        raise UsageError(f"give a whole trace id, or a pattern; {unknown_name('pattern', subject, PATTERNS)}")


def _explain_row(table: "Table", row: "Row") -> None:
    from callshape.pipeline.review.explain import costliest_units, unit_groups
    from callshape.pipeline.snapshot import read_snapshot

    with read_snapshot(find_home()) as db:
        causes, dearest = unit_groups(db, table, row), costliest_units(db, table, row)
    say(f"{row.title} is {row.basis} in version {table.version}, on {count(row.traces, 'trace')}.", bold=True)
    if (now := sum(cause.number for cause in causes if cause.cause == "counted")) != row.traces:
        say(f"The store has changed since: the lists below are of the {now:,} that its window holds now.")
    if causes:
        say(
            " ".join([f"Outcomes: {wording.outcome_sources(row.outcome_sources)}.", *wording.outliers(row), *row.notes])
        )
        say()
        grid(["counted, or why not", "workload", "units", "for example"], causes)
    if row.spend:
        say()
        say(wording.spend(row))
    if dearest:
        say()
        grid(
            ["dearest traces", "workload", "outcome", "turns", "cost"],
            (
                [u.trace_id, u.workload, u.outcome, wording.number(u.turns), wording.dollars(u.cost_usd)]
                for u in dearest
            ),
        )


def _explain_trace(org: str, trace_id: str) -> None:
    from callshape.pipeline.review.explain import trace_calls, trace_units
    from callshape.pipeline.snapshot import read_snapshot

    with read_snapshot(find_home()) as db:
        units, calls = trace_units(db, org, trace_id), trace_calls(db, org, trace_id)
    if not units:
        raise UsageError(f"org {org} has no trace {trace_id}. It may have expired, or be another org's")
    for unit in units:
        say(f"Unit {unit.unit_id} of {unit.workload}", bold=True)
        pattern = f"{unit.pattern} ({unit.pattern_source})" if unit.pattern else "No pattern"
        outcome = unit.outcome + (f" (from {unit.outcome_source})" if unit.outcome_source else "")
        say(
            f"{pattern}; {outcome}; turns: {wording.number(unit.turns)}; cost: {wording.dollars(unit.cost_usd)}; "
            + (f"left out: {unit.left_out}" if unit.left_out else count(unit.trace_count, "trace")),
            indent=2,
        )
    say()
    grid(
        ["turn", "kind", "model", "input", "cache read", "output", "cost", "spans"],
        (
            [
                call.turn or "-",
                call.kind,
                call.model or wording.UNKNOWN,
                *(
                    "-" if call.kind == "refused" else wording.number(tokens)
                    for tokens in (call.input_tokens, call.cache_read_tokens, call.output_tokens)
                ),
                wording.dollars(call.cost_usd),
                call.span_count,
            ]
            for call in calls
        ),
    )
