"""`compare`, which decides by its exit code."""

import sys
from typing import TYPE_CHECKING

import click

from callshape.cli.options import finite, json_option, newest_table, table_options
from callshape.cli.terminal import grid, print_json, say
from callshape_pipeline.core.errors import NoEvidenceError, UsageError
from callshape_pipeline.core.home import find_home
from callshape_pipeline.wording import calibration
from callshape_schemas.priors import COST_FIGURE

if TYPE_CHECKING:
    from callshape_schemas.results import Comparison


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
@click.option("--workload", metavar="W", help="Compare two models or releases within this workload alone.")
@json_option
@table_options
def compare(
    one: str,
    other: str,
    max_failure_rate: float,
    workload: str | None,
    as_json: bool,
    version: int | None,
    window_days: int | None,
    org: str,
) -> None:
    """Name the cheaper per success of two workloads, models or releases.

    Exits 4 when that is unresolved, and 1 when both are over the failure ceiling.

    \b
      callshape compare gpt-4.1 gpt-5-mini --max-failure-rate 0.1
      callshape compare 1.4 1.5 --workload support
    """
    from callshape_pipeline.review import compare as comparing
    from callshape_pipeline.snapshot import read_snapshot

    if one == other:
        raise UsageError("name two different workloads, models or releases")
    table = newest_table(org, version, window_days)
    with read_snapshot(find_home()) as db:
        found = comparing.compare(db, table, (one, other), max_failure_rate, workload)
    if not found.sides:
        raise NoEvidenceError(f"{one} and {other} cannot be compared: {found.why}. Try `callshape estimate --model`")
    (print_json if as_json else _print_comparison)(found)
    sys.exit(0 if found.winner else 1 if found.is_resolved else NoEvidenceError.exit_code)


def _print_comparison(found: "Comparison") -> None:
    if found.shared_workloads:
        say(f"Within the workloads that both serve, in the same mix: {', '.join(found.shared_workloads)}.")
    grid(
        ["", "figure", "observed", "95% interval", "n", "basis"],
        (
            [
                side.name,
                calibration.FIGURE_NAMES[name],
                calibration.amount(name, figure.observed),
                calibration.interval(name, figure.low, figure.high),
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
