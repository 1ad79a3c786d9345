"""Commands that forecast a cost: estimate, backtest."""

from typing import TYPE_CHECKING

import click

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
from callshape_pipeline.core.errors import NoEvidenceError, UsageError
from callshape_pipeline.core.home import find_home
from callshape_pipeline.wording import calibration
from callshape_schemas.priors import COST_FIGURE

if TYPE_CHECKING:
    from callshape_schemas.results import Cost

_TRIAL_COLUMNS = 132  # wider than other tables, so that no name or amount is folded
_TOKENS = click.FloatRange(0, 1e9)


@click.command()
@pattern_option
@workload_option
@click.option("--model", metavar="M", help="Price it with this as its main model.  [default: as it runs]")
@click.option(
    "--input-tokens", type=_TOKENS, callback=finite, metavar="N", help="Of the first turn.  [default: observed]"
)
@click.option("--output-tokens", type=_TOKENS, callback=finite, metavar="N", help="Of each turn.  [default: observed]")
@click.option(
    "--turns", type=click.FloatRange(1, 1e6), callback=finite, metavar="N", help="Of a unit.  [default: observed]"
)
@click.option(
    "--cache-rate",
    type=click.FloatRange(0, 1),
    callback=finite,
    metavar="SHARE",
    help="Of the input.  [default: observed]",
)
@click.option("--tier", metavar="T", help="A service tier, such as standard, flex, batch or priority.")
@click.option("--units", type=click.IntRange(0, 10**15), metavar="N", help="Successful outcomes a month.")
@json_option
@table_options
def estimate(
    pattern: str | None,
    workload: str | None,
    model: str | None,
    input_tokens: float | None,
    output_tokens: float | None,
    turns: float | None,
    cache_rate: float | None,
    tier: str | None,
    units: int | None,
    as_json: bool,
    version: int | None,
    window_days: int | None,
    org: str,
) -> None:
    """Estimate the cost of a success, as it runs or on another model.

    \b
      callshape estimate --workload support-agent
      callshape estimate --pattern bounded-agent --model gpt-4.1 --units 50000
    """
    from callshape_pipeline.calibrate import estimate as forecast
    from callshape_pipeline.calibrate.what_if import WhatIf
    from callshape_pipeline.store.catalog import check_is_upgraded

    check_is_upgraded(find_home())
    table, prices = table_of(org, version, window_days), current_config().prices
    row = row_of(table, pattern, workload)
    asked = WhatIf(model, tier and tier.lower(), input_tokens, output_tokens, turns, cache_rate)
    found = forecast.estimate(table, row, asked, prices, units)
    if as_json:
        print_json(found)
        return
    say(f"{row.title} on {found.model} (price entry {found.price_entry}), from version {found.version}", bold=True)
    if found.new_workload:
        say(calibration.new_workload_sentence(found.new_workload, units), indent=2, hang=2)
        say("The mean of the units seen:", indent=2)
    costs = {
        "per successful outcome": found.cost_per_outcome_usd,
        f"per month, at {units or 0:,} successes": found.cost_per_month_usd,
        "per success, as it runs": found.current_cost_per_outcome_usd,
        "per success, on the priors alone": found.rubric_cost_per_outcome_usd,
    }
    grid(
        ["", "cost", "95% interval", "basis"],
        (_cost_row(title, cost) for title, cost in costs.items() if cost),
        indent=2,
    )
    if found.cost_per_outcome_usd.basis == "calibrated":
        say("Calibrated is short of measured: this is your own units' usage, at a price list.", indent=2)
    say(f"Tokens: {found.input_tokens:,.0f} into the first turn, {found.output_tokens:,.0f} out of each.", indent=2)
    inputs = ", ".join(f"{name} {basis}" for name, basis in found.inputs.items())
    say(f"Inputs: {inputs} (a published price, not a measurement).", indent=2)
    if sources := row.outcome_sources:
        say(f"Outcomes: {calibration.outcome_sources(sources)}.", indent=2)
    for note in found.notes + calibration.outliers(row):
        say(note, indent=2)


def _cost_row(title: str, cost: "Cost") -> list[str]:
    interval = calibration.interval(COST_FIGURE, cost.low, cost.high)
    return [title, calibration.marked(COST_FIGURE, cost.value, cost.basis), interval, cost.basis]


@click.command()
@click.option(
    "--days", type=click.IntRange(1, 3650), default=7, show_default=True, metavar="N", help="How far ahead to look."
)
@workload_option
@click.option("--spend", "of_spend", is_flag=True, help="Test the forecast of `spend` on earlier days instead.")
@json_option
@window_option
@org_options
def backtest(days: int, workload: str | None, of_spend: bool, as_json: bool, window_days: int | None, org: str) -> None:
    """Set the estimator's forecasts beside what the next days cost.

    Each version's feed goes through the estimator's formula, and so do its priors.

    \b
      callshape backtest --days 14
    """
    from callshape_pipeline.review import backtest as replay
    from callshape_pipeline.review.history import by_date, list_versions
    from callshape_pipeline.snapshot import read_snapshot
    from callshape_pipeline.store.catalog import load_table

    if of_spend:
        if workload:
            raise UsageError("--spend tests the forecast of all workloads together: leave out --workload")
        _backtest_spend(org, days, window_days, as_json)
        return
    served = table_of(org, None, window_days)
    with read_snapshot(home := find_home()) as db:
        versions = by_date(list_versions(db, org), served.window_days)
        tables = (load_table(home, org, own.version, with_workloads=bool(workload)) for own in versions)
        trials = replay.backtest(db, tables, days, workload)
    if not trials:
        if workload:
            row_of(served, None, workload)  # says why it has no row
        raise NoEvidenceError(
            "no version has priced successes after it yet. Wait for more traces, or look back with "
            "`callshape run --as-of TIME`. --spend needs no versions"
        )
    if as_json:
        print_json(*trials, as_list=True)
        return
    say(f"The estimator's cost of a success, against the {days} days after each version", bold=True)
    grid(calibration.TRIAL_HEADINGS, map(calibration.trial_cells, trials), columns=_TRIAL_COLUMNS)
    if record := calibration.track_record(trials):
        say(record)
    for row in served.rows_for(workload):
        for line in calibration.outliers(row):
            say(line)


def _backtest_spend(org: str, days: int, window_days: int | None, as_json: bool) -> None:
    from callshape_pipeline.money.spend.backtest import backtest_spend
    from callshape_pipeline.money.spend.stored import outlook_window, read_outlook
    from callshape_pipeline.money.wording import forecast
    from callshape_schemas.thresholds import MIN_FORECAST_DAYS

    with read_outlook(find_home(), org, window_days) as (db, outlook):
        trials = backtest_spend(db, outlook_window(outlook), days, current_config())
    if not trials:
        raise NoEvidenceError(
            f"this takes {MIN_FORECAST_DAYS + days} whole days of priced traces, the last {days} to test on"
        )
    if as_json:
        print_json(*trials, as_list=True)
        return
    say(f"The forecast of {days} days' spend, as of earlier days, against what they cost", bold=True)
    grid(forecast.TRIAL_HEADINGS, map(forecast.trial_cells, trials))
