"""Commands about the bill: spend and changes."""

import logging
from datetime import date

import click

from callshape.cli.ledger_options import by_option, month_option, months_option, where_option
from callshape.cli.options import current_config, json_option, org_options, window_option
from callshape.cli.terminal import print_json
from callshape_pipeline.core.errors import UsageError
from callshape_pipeline.core.home import find_home
from callshape_pipeline.core.keys import check_keys

log = logging.getLogger(__name__)

DAYS = click.IntRange(1, 36_500)


@click.command()
@months_option
@click.option("--days", type=DAYS, metavar="N", help="How far back.  [default: the window]")
@by_option("workload, model, provider, environment, day, month, service.version or a dimension.  [default: workload]")
@where_option
@click.option("--all", "shows_all", is_flag=True, help="Print every row, not only the largest.")
@click.option(
    "--format", "form", type=click.Choice(["table", "csv", "json"]), default="table", help="CSV has every row."
)
@json_option
@org_options
def spend(
    months: tuple[date, date] | None,
    days: int | None,
    by: list[str],
    where: dict[str, str],
    shows_all: bool,
    form: str,
    as_json: bool,
    org: str,
) -> None:
    """Show what was spent, and the next 30 days.

    \b
      callshape spend --by model --days 7
      callshape spend --month 2026-04..2026-06 --by month
      callshape spend --month 2026-05 --by team,model --where environment=prod* --format csv
    """
    from callshape.cli.money_view import print_spend, write_spend_csv
    from callshape_pipeline.money.spend.report import SpendQuestion, spend_report
    from callshape_pipeline.money.spend.stored import read_outlook

    if months and days:
        raise UsageError("give --month or --days, not both")
    config = current_config()
    check_keys("--by", by, config)
    check_keys("--where", where, config)
    with read_outlook(find_home(), org) as (db, outlook):
        question = SpendQuestion(org, days or outlook.window_days, months, by or ["workload"], where)
        found = spend_report(db, question, outlook.summary)
    for name in by:
        if name in config.dimensions and {row.keys[name] for row in found.rows} == {None}:
            log.warning(
                "No call has %s. A new dimension is read by the next run, from new spans and from files still there.",
                config.dimensions[name],
            )
    configured = [(b.name, b.monthly_usd, b.where, b.covers) for b in config.budgets if b.org == org]
    applied = {b.name: (b.name, b.monthly_usd, b.where, b.covers) for b in found.budgets}
    if configured != list(applied.values()):
        log.warning("The config's budgets have changed since the last run. `callshape run` applies them.")
    if as_json or form == "json":
        print_json(found)
    elif form == "csv":
        write_spend_csv(found)
    else:
        print_spend(found, outlook, shows_all=shows_all)


@click.command()
@month_option("Explain this month's rise over the one before.")
@json_option
@window_option
@org_options
def changes(month: date | None, as_json: bool, window_days: int | None, org: str) -> None:
    """List what changed or went wrong, and for how much.

    A rise in a unit's cost stays listed until it is reversed.

    \b
      callshape changes --month 2026-05
    """
    from callshape.cli.money_view import print_changes, print_month_rise
    from callshape_pipeline.money.spend.changes import in_window
    from callshape_pipeline.money.spend.month_rise import month_rise
    from callshape_pipeline.money.spend.stored import outlook_window, read_outlook

    with read_outlook(find_home(), org, window_days) as (db, outlook):
        if month:
            (print_json if as_json else print_month_rise)(month_rise(db, outlook, month))
            return
    found = in_window(outlook.changes, outlook_window(outlook), with_standing=True)
    if as_json:
        print_json(*found, as_list=True)
    else:
        print_changes(found, outlook.summary, outlook.window_days)
