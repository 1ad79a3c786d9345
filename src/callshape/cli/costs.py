"""Commands that forecast and decide: estimate, backtest, check, compare."""

import math
import sys
from typing import TYPE_CHECKING

import click

from callshape import wording
from callshape.cli.options import (
    current_config,
    finite,
    json_option,
    org_options,
    pattern_option,
    row_of,
    table_of,
    table_options,
    window_option,
    workload_option,
)
from callshape.cli.terminal import grid, print_json, say
from callshape.pipeline.core.errors import NoEvidenceError, UsageError
from callshape.pipeline.core.home import find_home
from callshape.schemas.names import unknown_name
from callshape.schemas.priors import COST_FIGURE, FIGURES

if TYPE_CHECKING:
    from callshape.schemas.results import Cost

_TOKENS = click.FloatRange(0, 1e9)


@click.command()
@pattern_option
@workload_option
@click.option("--model", metavar="M", help="Price it with this as its main model.  [default: as it runs]")
@click.option(
    "--input-tokens", type=_TOKENS, callback=finite, metavar="N", help="Of the first turn.  [default: observed]"
)
@click.option("--output-tokens", type=_TOKENS, callback=finite, metavar="N", help="Of each turn.  [default: observed]")
@click.option("--units", type=click.IntRange(0, 10**15), metavar="N", help="Successful outcomes a month.")
@json_option
@table_options
def estimate(
    pattern: str | None,
    workload: str | None,
    model: str | None,
    input_tokens: float | None,
    output_tokens: float | None,
    units: int | None,
    as_json: bool,
    version: int | None,
    window_days: int | None,
    org: str,
) -> None:
    """Forecast the cost of a successful outcome, as it runs or on another model.

    \b
      callshape estimate --workload support-agent
      callshape estimate --pattern bounded-agent --model gpt-4.1 --units 50000
    """
    from callshape.pipeline.spend import estimate as forecast

    table, prices = table_of(org, version, window_days), current_config().prices
    row = row_of(table, pattern, workload)
    found = forecast.estimate(
        table, row, model, prices, input_tokens=input_tokens, output_tokens=output_tokens, units=units
    )
    if as_json:
        print_json(found)
        return
    say(f"{row.title} on {found.model} (price entry {found.price_entry}), from version {found.version}", bold=True)
    costs = {
        "per successful outcome": found.cost_per_outcome_usd,
        f"per month, at {units or 0:,} successes": found.cost_per_month_usd,
        "per success, on the rubric's priors": found.rubric_cost_per_outcome_usd,
    }
    grid(
        ["", "cost", "95% interval", "basis"],
        (_cost_row(title, cost) for title, cost in costs.items() if cost),
        indent=2,
    )
    say(f"Tokens: {found.input_tokens:,.0f} into the first turn, {found.output_tokens:,.0f} out of each.", indent=2)
    say(f"Inputs: {', '.join(f'{name} {basis}' for name, basis in found.inputs.items())}.", indent=2)
    if sources := row.outcome_sources:
        say(f"Outcomes: {wording.outcome_sources(sources)}.", indent=2)
    for note in found.notes + wording.outliers(row):
        say(note, indent=2)


def _cost_row(title: str, cost: "Cost") -> list[str]:
    interval = wording.interval(COST_FIGURE, cost.low, cost.high)
    return [title, wording.marked(COST_FIGURE, cost.value, cost.basis), interval, cost.basis]


@click.command()
@click.option("--days", type=click.IntRange(1, 3650), default=7, show_default=True, help="How far ahead to look.")
@workload_option
@json_option
@window_option
@org_options
def backtest(days: int, workload: str | None, as_json: bool, window_days: int | None, org: str) -> None:
    """Set each version's forecast beside what the next days cost.

    \b
      callshape backtest --days 14
    """
    from callshape.pipeline.snapshot import read_snapshot
    from callshape.pipeline.spend import backtest as replay
    from callshape.pipeline.store.catalog import load_history

    served = table_of(org, None, window_days)
    tables = load_history(find_home(), org, served.window_days)
    if workload and not any(table.rows_for(workload) for table in tables):
        row_of(served, None, workload)  # says why it has no row
    with read_snapshot(find_home()) as db:
        trials = replay.backtest(db, tables, days, workload)
    if not trials:
        raise NoEvidenceError(
            "no version has priced successes after it yet. Wait for more traces, or publish an earlier "
            "version with `callshape run --as-of TIME` and then run again as of now"
        )
    if as_json:
        print_json(*trials, as_list=True)
        return
    say(f"Cost per successful outcome, against the {days} days after each version", bold=True)
    grid(wording.TRIAL_HEADINGS, map(wording.trial_cells, trials))
    for row in served.rows_for(workload):
        for line in wording.outliers(row):
            say(line)


@click.command()
@pattern_option
@workload_option
@click.option("--max", "limits", required=True, multiple=True, metavar="FIGURE=LIMIT", help="May be repeated.")
@table_options
def check(
    pattern: str | None,
    workload: str | None,
    limits: tuple[str, ...],
    version: int | None,
    window_days: int | None,
    org: str,
) -> None:
    """Gate CI on a figure's whole interval.

    Exits 0 when every interval is within its limit, 1 when one is past it, and 4 when one cannot be enforced.

    \b
      callshape check --pattern rag --max failure_rate=0.1 --max cost_per_outcome_usd=0.02
    """
    from callshape.pipeline.review import gates

    parsed = [_limit(text) for text in limits]
    table = table_of(org, version, window_days)
    row, results = row_of(table, pattern, workload), set()
    for name, limit in parsed:
        result, why = gates.check(row.figures[name], limit)
        results.add(result)
        verdict = {"within": "OK", "past": "BREACHED", "not enforced": "NOT enforced"}[result]
        say(f"{verdict}: {row.title} {name} <= {limit:g} ({row.figures[name].basis}): {why}.", hang=2)
        for own in table.workloads if result != "past" else []:
            if own.pattern == pattern and gates.check(own.figures[name], limit).result == "past":
                value = wording.amount(name, own.figures[name].value)
                say(f"Warning: {own.name} alone is past this limit, at {value}. Gate it with --workload.", hang=2)
    for line in [f"Outcomes: {wording.outcome_sources(row.outcome_sources)}.", *wording.outliers(row), *row.notes]:
        say(line, hang=2)
    sys.exit(1 if "past" in results else NoEvidenceError.exit_code if "not enforced" in results else 0)


def _limit(text: str) -> tuple[str, float]:
    name, _, number = (part.strip() for part in text.partition("="))
    if name not in FIGURES:
        raise UsageError(unknown_name("figure", name, FIGURES))
    try:
        limit = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        limit = math.nan
    if not math.isfinite(limit):
        raise UsageError(f"--max takes FIGURE=LIMIT, as in failure_rate=0.1, not {text!r}")
    if name.endswith("_rate") and limit >= 1:
        raise UsageError(f"{name} is never over 1, so {text} could not fail. Write 0.1 or 10%")
    return name, limit


@click.command()
@click.argument("one", metavar="A")
@click.argument("other", metavar="B")
@click.option(
    "--max-failure-rate",
    type=click.FloatRange(0, 1),
    callback=finite,
    default=0.25,
    show_default=True,
    help="The failure ceiling.",
)
@table_options
def compare(
    one: str, other: str, max_failure_rate: float, version: int | None, window_days: int | None, org: str
) -> None:
    """Name the cheaper per success of two workloads or models.

    Exits 4 when that is unresolved, and 1 when both are over the failure ceiling.

    \b
      callshape compare gpt-4.1 gpt-5-mini --max-failure-rate 0.1
    """
    from callshape.pipeline.review import compare as comparing
    from callshape.pipeline.snapshot import read_snapshot

    if one == other:
        raise UsageError("name two different workloads or models")
    table = table_of(org, version, window_days)
    with read_snapshot(find_home()) as db:
        found = comparing.compare(db, table, (one, other), max_failure_rate)
    if not found.sides:
        raise NoEvidenceError(f"{one} and {other} cannot be compared: {found.why}. Try `callshape estimate --model`")
    if found.shared_workloads:
        say(f"Within the workloads that both serve, in the same mix: {', '.join(found.shared_workloads)}.")
    grid(
        ["", "figure", "observed", "95% interval", "n", "basis"],
        (
            [
                side.name,
                wording.FIGURE_NAMES[name],
                wording.amount(name, figure.observed),
                wording.interval(name, figure.low, figure.high),
                figure.n,
                figure.basis,
            ]
            for side in found.sides
            for name, figure in ((COST_FIGURE, side.cost), ("failure_rate", side.failure))
        ),
    )
    say()
    say(f"{found.winner or ('Neither' if found.is_resolved else 'Unresolved')}: {found.why}.", bold=True)
    say("Production traffic is no randomised trial: the two may have been given different work.")
    sys.exit(0 if found.winner else 1 if found.is_resolved else NoEvidenceError.exit_code)
