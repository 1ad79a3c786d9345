"""`demo`: the real flow, on packaged and made-up input."""

import logging
import shlex
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING

import click

from callshape.cli.load import no_prefect_option
from callshape.cli.terminal import echo, grid, say
from callshape_pipeline.core.clock import moment_of
from callshape_pipeline.core.home import find_home
from callshape_pipeline.wording.amounts import dollars

if TYPE_CHECKING:
    from callshape_pipeline.core.job import Job
    from callshape_schemas.table import Table

log = logging.getLogger(__name__)

_AGENT = "support-agent"  # the workload of the demo's config whose row is shown


@click.command()
@click.option("--home", default=".callshape-demo", show_default=True, metavar="DIR", help="The demo's own state.")
@no_prefect_option
def demo(home: str, no_prefect: bool) -> None:
    """Watch a guess become a measurement."""
    from callshape.cli.overview import print_money
    from callshape.demo import config_of, write_demo_input
    from callshape_flows.launch import launch
    from callshape_pipeline.make_job import make_job

    if is_new := not config_of(folder := find_home(home)).exists():
        log.info("Writing the demo's traces to %s, and running the flow on them.", home)
        write_demo_input(folder)
    else:
        log.info("This demo was made earlier. To date it to today, delete %s first.", home)
    job = make_job(as_of=None if is_new else "latest", home=home, config=config_of(folder))
    logging.disable(logging.WARNING)  # what a run says of its input is no part of the story
    try:
        if is_new:  # so that today's run has a forecast to test, and a prediction to prove
            launch(replace(job, as_of=job.started_at - timedelta(weeks=2)), use_prefect=False)
        table = launch(job, use_prefect=not no_prefect).published[0].table
    finally:
        logging.disable(logging.NOTSET)
    say()
    _print_promotion(job, table)
    say()
    say("It also read a made-up company's traces, and its bill.")
    print_money(job, table, changes_shown=1)
    echo(f"\nNext: export CALLSHAPE_HOME={shlex.quote(home)}, and try callshape show, feed, report or spend")


def _print_promotion(job: "Job", table: "Table") -> None:
    """The agent's row as a run would have found it just before its 30th unit, and just after."""
    from callshape_pipeline.calibrate.evidence import load_evidence
    from callshape_pipeline.calibrate.rows import calibrate
    from callshape_pipeline.calibrate.window import window_of
    from callshape_pipeline.review.backtest import estimators_cost
    from callshape_pipeline.snapshot import read_snapshot
    from callshape_pipeline.wording import calibration
    from callshape_schemas.priors import COST_FIGURE, SHAPE_FIGURES

    with read_snapshot(job.home) as db:
        starts = db.execute("select epoch_ns(started_at) from units where workload = ? order by 1", [_AGENT]).fetchall()
        ends = [moment_of(time_ns) for (time_ns,) in starts[table.floor - 1 : table.floor + 1]]
        windows = [window_of(table)._replace(as_of=end) for end in ends]
        found = [calibrate(db, own, load_evidence(db, own, table.floor), job.config) for own in windows]
    rows = [next(row for row in own.workloads if row.name == _AGENT) for own in found]
    costs = [(estimators_cost(row, row.sent_shape), row.figures[COST_FIGURE].observed) for row in rows]
    say(f"A Pydantic AI agent's real traces, of a scripted provider. Its pattern is {rows[0].pattern}.", bold=True)
    grid(
        ["", *(f"with {row.traces} units" for row in rows)],
        [
            ["basis", *(row.basis + ", a guess" * (row.basis == "heuristic") for row in rows)],
            *(
                [calibration.FIGURE_NAMES[name], *(calibration.amount(name, row.figures[name].value) for row in rows)]
                for name in SHAPE_FIGURES
            ),
            [
                "the estimator's cost of a success",
                *(f"{dollars(own)} ({calibration.error(own, real)})" for own, real in costs),
            ],
            ["what a success really cost", *(dollars(real) for _, real in costs)],
        ],
        indent=2,
    )
