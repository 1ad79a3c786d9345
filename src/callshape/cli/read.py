"""Commands that read what was published: show, feed, report, sql."""

import logging
from pathlib import Path
from typing import Literal

import click

from callshape.cli.ledger_options import where_option
from callshape.cli.options import (
    basis_option,
    current_config,
    json_option,
    row_of,
    served_basis,
    state_options,
    table_of,
    table_options,
    workload_option,
)
from callshape.cli.terminal import discard_output, echo, grid, print_json, say
from callshape_pipeline.core.home import find_home
from callshape_pipeline.core.keys import TIME_KEYS, check_keys

log = logging.getLogger(__name__)

_FORMATS = ["table", "csv", "json", "parquet"]


@click.command()
@workload_option
@json_option
@table_options
def show(workload: str | None, as_json: bool, version: int | None, window_days: int | None, org: str) -> None:
    """Print the calibration table: how each kind of work behaves.

    \b
      callshape show --version 3 --json
    """
    from callshape.cli.table_view import print_table, print_workload

    table = table_of(org, version, window_days)
    if workload is None:
        (print_json if as_json else print_table)(table)
    elif as_json:
        print_json(row_of(table, None, workload))
    else:
        print_workload(table, row_of(table, None, workload))


@click.command()
@basis_option
@click.option("--json", is_flag=True, expose_value=False, hidden=True)  # it prints nothing else
@table_options
def feed(
    basis: Literal["measured", "calibrated"] | None, version: int | None, window_days: int | None, org: str
) -> None:
    """Print what the estimator is sent.

    These are the figures for which its formula gives the observed cost. It gives one label to the whole answer, so rows
    weaker than that label are left out.

    \b
      callshape feed --version 3
    """
    from callshape_pipeline.publish.feed import make_feed

    echo(make_feed(table_of(org, version, window_days), basis or served_basis()).to_json())


@click.command()
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="callshape-report.html",
    show_default=True,
    help="Where to write it.",
)
@where_option
@table_options
def report(out: Path, where: dict[str, str], version: int | None, window_days: int | None, org: str) -> None:
    """Write all of it as one page, to forward or print.

    \b
      callshape report --out report.html
      callshape report --where team=care --out care.html
    """
    from callshape.report.page import render_report

    check_keys("--where", where, config := current_config(), without=TIME_KEYS)
    out.write_text(render_report(find_home(), org, config, version, window_days, where=where), encoding="utf-8")
    log.info("Wrote %s", out)


@click.command()
@click.argument("query", required=False)
@click.option("--format", "form", type=click.Choice(_FORMATS), help="By default the ending of --out, or table.")
@json_option
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Write here, not to standard output.")
@click.option(
    "--timeout",
    type=click.IntRange(1, 86_400),
    default=600,
    show_default=True,
    metavar="SECONDS",
    help="Give up after this long.",
)
@state_options
def sql(query: str | None, form: str | None, as_json: bool, out: Path | None, timeout: int) -> None:
    """Query the traces and the tables, read-only.

    QUERY is a SELECT, a .sql file or a saved query's name. Without one, lists what there is.

    \b
      callshape sql spend --format csv
      callshape sql "select model, sum(cost_usd) from calls group by model"
    """
    from callshape.cli.results import write_result
    from callshape_pipeline.review.query import query_text, run_query, saved_queries, view_comments
    from callshape_pipeline.snapshot import read_snapshot

    if query is None:
        grid(["view", "what it holds"], view_comments().items())
        say()
        grid(["saved query", "what it answers"], saved_queries().items())
        say()
        say(f"Other DuckDB clients can open {find_home().stable_snapshot} read-only.")
        return
    ending = out.suffix.lstrip(".").lower() if out else ""
    text, memory_mb = query_text(query), current_config().memory_mb
    with read_snapshot(find_home()) as db, run_query(db, text, memory_mb, timeout) as batches:
        try:
            write_result(batches, "json" if as_json else form or (ending if ending in _FORMATS else "table"), out)
        except BrokenPipeError:  # the reader has enough, as `head` does
            discard_output()
