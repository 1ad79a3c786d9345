"""`check`, which decides by its exit code."""

import math
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from callshape.cli.labels import warn_of_refused
from callshape.cli.options import json_option, newest_table, pattern_option, row_of, table_options, workload_option
from callshape.cli.terminal import echo, print_json, say
from callshape_pipeline.core.errors import NoEvidenceError, UsageError
from callshape_pipeline.core.home import find_home
from callshape_pipeline.core.text import printable
from callshape_pipeline.wording import calibration
from callshape_pipeline.wording.amounts import rough_dollars
from callshape_schemas.names import unknown_name
from callshape_schemas.priors import FIGURES, OUTCOME_FIGURES

if TYPE_CHECKING:
    from callshape_schemas.results import GateResult
    from callshape_schemas.table import Row, Table, WorkloadRow

_VERDICTS = {"within": "OK", "past": "BREACHED", "not enforced": "NOT enforced"}
_MIN_CAUSE_SHARE = 0.1  # of the largest, for a cause to be named
Limits = list[tuple[str, float]]


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@pattern_option
@workload_option
@click.option("--max", "limits", multiple=True, metavar="FIGURE=LIMIT", help="May be repeated.")
@click.option("--max-increase", "increases", multiple=True, metavar="FIGURE=SHARE", help="Over the baseline, for PATH.")
@click.option("--baseline", metavar="FILE|URL", help="The table to hold PATH against.  [default: the home's newest]")
@click.option(
    "--table", "given", metavar="FILE|URL", help="Judge this table. A URL gets the token in $CALLSHAPE_TOKEN."
)
@click.option("--labels", type=click.Path(path_type=Path), metavar="FILE", help="The verdicts on PATH's traces.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "markdown", "json"]),
    default="table",
    help="Markdown suits a comment.",
)
@json_option
@table_options
def check(
    paths: tuple[str, ...],
    pattern: str | None,
    workload: str | None,
    limits: tuple[str, ...],
    increases: tuple[str, ...],
    baseline: str | None,
    given: str | None,
    labels: Path | None,
    form: str,
    as_json: bool,
    version: int | None,
    window_days: int | None,
    org: str,
) -> None:
    """Gate CI on a figure's whole interval.

    With paths, it judges those traces, workload by workload, and stores nothing. Without, it judges the newest table.
    Exits 0 when every interval is within its limit, 1 when one is past it, and 4 when one cannot be enforced,
    as on stale evidence.

    \b
      callshape check --pattern rag --max failure_rate=0.1 --max cost_per_outcome_usd=0.02
      callshape check ci-traces/ --max-increase cost_per_outcome_usd=0.2 --format markdown
    """
    from callshape_pipeline.review import gates
    from callshape_pipeline.review.given_table import read_table

    if not limits and not increases:
        raise UsageError("give --max FIGURE=LIMIT, or traces and --max-increase FIGURE=SHARE")
    if "" in (given, baseline):
        raise UsageError("--table and --baseline take a file or a URL, and one is empty. Is its variable set?")
    if (increases or baseline or labels) and not paths:
        raise UsageError("--max-increase, --baseline and --labels judge the traces of a CI run: name their files")
    if given and (paths or version or window_days):
        raise UsageError("--table names the one table to judge. To hold traces against it, use --baseline")
    ceilings, shares = (
        [_limit(text, "--max") for text in limits],
        [_limit(text, "--max-increase") for text in increases],
    )
    remarks, is_whole = [], True
    if paths:
        from callshape_pipeline.pull_request import check_increases

        before = None if not shares else read_table(baseline) if baseline else newest_table(org, version, window_days)
        rows, is_whole = _rows_of_traces(paths, labels, org, pattern, workload)
        results = [*check_increases(rows, before, shares)] if before else []
        results += [result for row in rows for result in _against_limits(row, ceilings)]
        unlabelled = {row.name for row in rows if labels and "label" not in row.outcome_sources}
        results = [
            own.model_copy(update=gates.UNLABELLED._asdict())
            if own.row in unlabelled and own.figure in OUTCOME_FIGURES and own.result == "within"
            else own
            for own in results
        ]
        remarks += [line for result in results for line in _in_dollars(result)]
        remarks += [] if is_whole else ["NOT enforced: some of the traces or labels could not be read."]
    else:
        table = read_table(given) if given else newest_table(org, version, window_days)
        row = row_of(table, pattern, workload)
        results = list(_against_limits(row, ceilings))
        if stale := gates.staleness(table, row):
            results = [own.model_copy(update=stale._asdict()) for own in results]
        remarks += [
            *_workloads_past(table, pattern, results),
            f"Outcomes: {calibration.outcome_sources(row.outcome_sources)}.",
        ]
        remarks += calibration.outliers(row) + row.notes
        if "unaudited" in (failure := row.figures["failure_rate"]).flags:
            remarks.append(f"The failure rate is unaudited: {failure.reason}.")
    if as_json or form == "json":
        print_json(*results, as_list=True)
    else:
        (_print_markdown if form == "markdown" else _print_text)(results, remarks)
    found = {result.result for result in results}
    sys.exit(1 if "past" in found else NoEvidenceError.exit_code if "not enforced" in found or not is_whole else 0)


def _rows_of_traces(
    paths: tuple[str, ...], labels: Path | None, org: str, pattern: str | None, workload: str | None
) -> tuple[list["WorkloadRow"], bool]:
    """The chosen workloads' rows, and whether all the input could be read."""
    from tempfile import TemporaryDirectory

    from callshape_flows.order import Run, ingest
    from callshape_pipeline.admin.labels import read_labels, store_labels
    from callshape_pipeline.core.config import choose_config
    from callshape_pipeline.core.job import Job
    from callshape_pipeline.pull_request import scratch_job, workload_rows
    from callshape_pipeline.steps import store_of

    with TemporaryDirectory() as scratch:
        job = scratch_job(Job(find_home(), choose_config(find_home()), org, paths, None, None, None), scratch)
        verdicts = read_labels(labels, job.config) if labels else None
        ingest(run := Run(job))
        if labels and verdicts:
            warn_of_refused(labels, verdicts)
            with store_of(job) as db:
                store_labels(db, org, verdicts, is_sample=False)
        found = workload_rows(job, org)
    if not (rows := [row for row in found if workload in (None, row.name) and pattern in (None, row.pattern)]):
        others = (
            f" They hold {', '.join(row.name for row in found)}." if found else " `callshape doctor PATH` says why."
        )
        raise NoEvidenceError(
            f"NOT enforced: these traces have no unit of {workload or pattern or 'any workload'}.{others}"
        )
    return rows, not (run.loaded.problems or (verdicts and verdicts.refused))


def _against_limits(row: "Row", limits: Limits) -> Iterator["GateResult"]:
    from callshape_pipeline.review import gates
    from callshape_schemas.results import GateResult

    for name, limit in limits:
        figure = row.figures[name]
        result, why = gates.check_row(row, name, limit)
        yield GateResult(
            row=row.title, figure=name, value=figure.observed, basis=figure.basis, max=limit, result=result, why=why
        )


def _workloads_past(table: "Table", pattern: str | None, results: list["GateResult"]) -> Iterator[str]:
    limits = [(result.figure, result.max or 0) for result in results if result.result != "past"]
    for own in (r for row in table.workloads if row.pattern == pattern for r in _against_limits(row, limits)):
        if own.result == "past":
            value = calibration.amount(own.figure, own.value)
            yield f"Warning: {own.row} alone is past this limit, at {value}. Gate it with --workload."


def _in_dollars(result: "GateResult") -> Iterator[str]:
    if result.usd_per_month is None:
        return
    causes = sorted(result.causes_usd_per_month.items(), key=lambda cause: -abs(cause[1]))
    main = [
        f"{cause} {rough_dollars(usd, signed=True)}"
        for cause, usd in causes
        if abs(usd) > _MIN_CAUSE_SHARE * abs(causes[0][1])
    ]
    usd = rough_dollars(result.usd_per_month, signed=True)
    yield f"{result.row}: about {usd} a month at the baseline's volume{': ' * bool(main)}{', '.join(main)}."
    if (cold := result.cold_cache_usd_per_month) and cold > _MIN_CAUSE_SHARE * abs(result.usd_per_month):
        yield f"First calls hit the cache less, as is usual in CI. If so in production too, add {rough_dollars(cold)}."


def _move(result: "GateResult") -> str:
    before, after = (calibration.amount(result.figure, value) for value in (result.baseline, result.value))
    return (
        f"from {before} to {after} ({calibration.error(result.value, result.baseline)})" if result.baseline else after
    )


def _bound(result: "GateResult") -> str:
    return f"<= {result.max:g}" if result.max_increase is None else f"+{result.max_increase:.0%}"


def _print_text(results: list["GateResult"], remarks: list[str]) -> None:
    for r in results:
        subject = f"{r.figure} {_bound(r)}" if r.max_increase is None else f"{r.figure}, {_move(r)}, limit {_bound(r)}"
        say(f"{_VERDICTS[r.result]}: {r.row} {subject} ({r.basis}): {r.why}.", hang=2)
    for line in remarks:
        say(line, hang=2)


def _print_markdown(results: list["GateResult"], remarks: list[str]) -> None:
    def plain(text: str) -> str:
        """Names come from spans, and must not become links, tags or mentions."""
        return re.sub(r"[\\`*_\[\]<>|&~#!]|:(?=//)", r"\\\g<0>", printable(text)).replace("@", "@\u200b")

    echo("| result | workload | figure | value | basis | limit | why |\n" + "|---" * 7 + "|")
    for r in results:
        cells = (r.row, calibration.FIGURE_NAMES[r.figure], _move(r), r.basis, _bound(r), r.why)
        echo(f"| **{_VERDICTS[r.result]}** | {' | '.join(map(plain, cells))} |")
    for line in remarks:
        echo(f"\n{plain(line)}")


def _limit(text: str, flag: str) -> tuple[str, float]:
    name, _, number = (part.strip() for part in text.partition("="))
    if name not in FIGURES:
        raise UsageError(unknown_name("figure", name, FIGURES))
    try:
        limit = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        limit = math.nan
    if not math.isfinite(limit) or (flag != "--max" and limit < 0):
        raise UsageError(
            f"{flag} takes FIGURE={'LIMIT' if flag == '--max' else 'SHARE'}, as in failure_rate=0.1, not {text!r}"
        )
    if flag == "--max" and name.endswith("_rate") and limit >= 1:
        raise UsageError(f"{name} is never over 1, so {text} could not fail. Write 0.1 or 10%")
    if flag != "--max" and limit >= 5 and not number.endswith("%"):
        raise UsageError(f"{text} would allow a rise of {limit:.0%}. Write {limit:g}% or, if you mean it, {limit:.0%}")
    return name, limit
