"""`demo`: the real flow, on packaged and made-up input."""

import shlex

import click

from callshape.cli.load import no_prefect_option
from callshape.cli.terminal import echo, say


@click.command()
@click.option("--home", default=".callshape-demo", show_default=True, metavar="DIR", help="The demo's own state.")
@no_prefect_option
def demo(home: str, no_prefect: bool) -> None:
    """Run the real flow on example traces and a bill."""
    from callshape.cli.table_view import print_figures
    from callshape.demo import demo_job
    from callshape.flows.launch import launch
    from callshape.pipeline.bills.reconcile import reconcile
    from callshape.pipeline.calibrate.window import window_of
    from callshape.pipeline.snapshot import read_snapshot
    from callshape.pipeline.spend.changes import in_window
    from callshape.pipeline.spend.report import SpendQuestion, spend_report
    from callshape.pipeline.spend.stored import read_outlook
    from callshape.wording import calibration, forecast, money, reconciliation
    from callshape.wording.amounts import rough_dollars

    job = demo_job(home)
    table = launch(job, use_prefect=not no_prefect).published[0].table
    window = window_of(table)
    with read_snapshot(job.home) as db:
        summary, changes = read_outlook(db, window, table.version)
        spend, bill = spend_report(db, SpendQuestion(table.org, window.days), summary), reconcile(db, table.org)

    say()
    say("A made-up company's six weeks, and its made-up bill", bold=True)
    for line in (
        f"Last {spend.days} days: {rough_dollars(spend.total_usd)} ({spend.basis})",
        f"Next {spend.forecast.days} days: {forecast.forecast_sentence(spend.forecast)}",
        *map(money.change_sentence, in_window(changes, window)),
        *map(money.budget_sentence, spend.budgets),
        reconciliation.bill_sentence(bill).rstrip("."),
    ):
        say(line, indent=2, hang=2)
    say()
    say("Real instrumentation libraries' traces, of calls to a scripted provider", bold=True)
    for row in map(table.row, ("rag", "bounded-agent")):
        say()
        print_figures(row, table.floor)
        for line in calibration.reasons(row):
            say(line, indent=2, hang=2)
    echo(f"\nNext, on the demo's data: export CALLSHAPE_HOME={shlex.quote(home)}")
    echo("  callshape spend --by team, or changes, reconcile, show, doctor, report")
    echo("Then on your own: unset CALLSHAPE_HOME\n  callshape run PATH")
