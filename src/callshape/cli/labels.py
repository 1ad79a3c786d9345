"""`labels`: outcomes that were judged elsewhere."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from callshape.cli.load import SET_ASIDE
from callshape.cli.options import json_option, newest_table, org_options, row_of, window_option
from callshape.cli.terminal import echo, grid, print_json, say
from callshape_pipeline.core.home import find_home
from callshape_pipeline.wording.amounts import count, moment_in_words

if TYPE_CHECKING:
    from callshape_pipeline.admin.labels import Labels

log = logging.getLogger(__name__)

_ROWS_SHOWN = 20


@click.group()
def labels() -> None:
    """Say which answers were wrong, and audit a judge."""


@labels.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--sample", is_flag=True, help="You drew these at random yourself, so the labels stand for the rest.")
@json_option
@org_options
def import_labels(file: Path, sample: bool, as_json: bool, org: str) -> None:
    """Import CSV or JSON lines of trace_id or unit_key, outcome and, optionally, method and juror.

    Labels outrank span status from the next run on, and may come before their traces.

    \b
      callshape labels import evals.csv
    """
    from callshape_flows import amend
    from callshape_pipeline.admin.labels import read_labels
    from callshape_pipeline.make_job import make_job
    from callshape_schemas.results import ImportedLabels

    job = make_job(org=org)
    found = read_labels(file, job.config)
    import_id, stored = amend.import_labels(job, org, found, is_sample=sample)
    warn_of_refused(file, found)
    waiting = stored.filter(~stored["has_trace"])
    for rows, text in (
        (waiting, "matched no stored trace, and will wait for one"),
        (stored.filter("replaces"), "replaced an earlier label that said otherwise"),
    ):
        if rows.height:
            lines = ", ".join(map(str, rows["line"].head(_ROWS_SHOWN))) + (", ..." if rows.height > _ROWS_SHOWN else "")
            log.warning("%s: %s (line %s) %s.", file, count(rows.height, "label"), lines, text)
    if as_json:
        numbers = {"imported": stored.height, "without_trace": waiting.height, "set_aside": len(found.refused)}
        print_json(ImportedLabels(**numbers, id=import_id if stored.height else None))
    else:
        aside = f", and set aside {count(len(found.refused), 'row')}" if found.refused else ""
        which = f" as import {import_id}" if stored.height else ""
        say(f"Imported {count(stored.height, 'label')}{which}{aside}. `callshape run` publishes them.")
    sys.exit(SET_ASIDE if found.refused else 0)


def warn_of_refused(file: Path, found: "Labels") -> None:
    for line, cause in found.refused[:_ROWS_SHOWN]:
        log.warning("%s, line %s: %s.", file, line, cause)


@labels.command()
@click.option("--workload", required=True, metavar="W", help="Whose units to draw.")
@click.option("--size", type=click.IntRange(1, 10**6), default=100, show_default=True, metavar="N", help="How many.")
@window_option
@org_options
def sample(workload: str, size: int, window_days: int | None, org: str) -> None:
    """Draw traces at random for people to judge, as CSV without any verdict.

    Fill in the outcomes, from the top down, and import the file. It needs no flag, and no trace is drawn twice.

    \b
      callshape labels sample --workload support --size 100 > to-label.csv
    """
    from callshape_flows import amend
    from callshape_pipeline.calibrate.window import window_of
    from callshape_pipeline.make_job import make_job

    table = newest_table(org, None, window_days)
    drawn = amend.draw_traces(make_job(org=org), window_of(table), row_of(table, None, workload).title, size)
    echo("\n".join(["trace_id,outcome", *(f"{trace_id}," for trace_id in drawn)]))
    if len(drawn) < size:
        log.warning(
            "Only %s could be drawn. The rest of the window has crashed, or was drawn or judged before.",
            count(len(drawn), "unit"),
        )


@labels.command("list")
@json_option
@org_options
def list_imports(as_json: bool, org: str) -> None:
    """List the imports of labels."""
    from callshape_pipeline.admin.labels import label_imports
    from callshape_pipeline.snapshot import read_snapshot

    with read_snapshot(find_home()) as db:
        found = label_imports(db, org)
    if as_json:
        print_json(*found, as_list=True)
    elif not found:
        say(f"Org {org} has no imported labels. `callshape labels import FILE` adds some.")
    else:
        grid(
            ["id", "file", "imported", "labels", "methods", "random"],
            (
                [
                    own.id,
                    own.file or "unknown",
                    moment_in_words(own.imported_at) if own.imported_at else "unknown",
                    own.labels,
                    ", ".join(own.methods),
                    "yes" if own.is_sample else "no",
                ]
                for own in found
            ),
        )


@labels.command()
@click.argument("import_id", type=click.IntRange(1, 2**31 - 1), metavar="ID")
@org_options
def remove(import_id: int, org: str) -> None:
    """Remove one import of labels. Those that it replaced count again."""
    from callshape_flows import amend
    from callshape_pipeline.make_job import make_job

    amend.remove_label_import(make_job(org=org), org, import_id)
    say(f"Removed import {import_id}. `callshape run` publishes the figures without it.")
