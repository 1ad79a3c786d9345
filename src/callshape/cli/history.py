"""Commands on the table's past: versions, diff, rollback."""

from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

import click

from callshape.cli.options import json_option, org_options, row_of, table_of, workload_option
from callshape.cli.terminal import grid, print_json, say
from callshape_pipeline.core.errors import UsageError
from callshape_pipeline.core.home import find_home
from callshape_pipeline.wording import amounts, calibration
from callshape_pipeline.wording.amounts import count

if TYPE_CHECKING:
    from callshape_schemas.results import Change, Version
    from callshape_schemas.table import Figure


@click.command()
@json_option
@org_options
def versions(as_json: bool, org: str) -> None:
    """List the published versions, and what changed for each.

    Beside the traces, that may be the config, the prices, the labels or callshape itself.

    \b
      callshape versions
    """
    from callshape_pipeline.review.history import list_versions
    from callshape_pipeline.snapshot import read_snapshot
    from callshape_pipeline.store.catalog import published_org

    published_org(find_home(), org)  # refuses an org that has no table
    with read_snapshot(find_home()) as db:
        found = list_versions(db, org)
    if as_json:
        print_json(*found, as_list=True)
        return
    headings = ["version", "published", "as of", "days", "units", "measured", "calibrated", "changed", ""]
    grid(headings, map(_version_cells, found))


def _version_cells(version: "Version") -> list[object]:
    states = {"served (rollback)": version.is_rollback, "served": version.is_current, "look back": version.is_look_back}
    return [
        version.version,
        f"{version.generated_at:%Y-%m-%d %H:%M}",
        f"{version.as_of:%Y-%m-%d %H:%M}",
        version.window_days,
        version.units,
        version.measured_rows,
        version.calibrated_rows,
        ", ".join(version.changed),
        next((state for state, holds in states.items() if holds), ""),
    ]


@click.command()
@click.argument("before", type=int, required=False, metavar="[A]")
@click.argument("after", type=int, required=False, metavar="[B]")
@workload_option
@json_option
@org_options
def diff(before: int | None, after: int | None, workload: str | None, as_json: bool, org: str) -> None:
    """Show what moved between two versions, and why cost changed.

    B is by default the version served, and A the one before it.

    \b
      callshape diff 3 7
    """
    from callshape_pipeline.calibrate.window import window_of
    from callshape_pipeline.review import diff as differences
    from callshape_pipeline.review.backtest import costs_after
    from callshape_pipeline.review.history import inputs_changed, list_versions
    from callshape_pipeline.snapshot import read_snapshot
    from callshape_pipeline.store.catalog import check_is_upgraded

    check_is_upgraded(find_home())
    new = table_of(org, after)
    with read_snapshot(find_home()) as db:
        if before is None:
            before = list_versions(db, org)[new.version - 1].previous or new.version
        old = table_of(org, before)
        changed = inputs_changed(db, org, old.version, new.version)
    for table in (old, new) if workload else ():
        row_of(table, None, workload)  # says why it has no row
    changes = [change.model_copy(update={"changed": changed}) for change in differences.diff(old, new, workload)]
    if as_json:
        print_json(*changes, as_list=True)
        return
    say(
        f"From version {old.version} to version {new.version}"
        + ("" if changes else ", nothing moved by more than chance.")
    )
    if changed:
        say(calibration.inputs_sentence(changed))
    if old.window_days != new.window_days:
        say(f"Their windows differ: {count(old.window_days, 'day')} against {new.window_days}.")
    rows = [row_of(new, None if workload else change.pattern, workload) for change in changes]
    newer: Sequence[Figure | None] = [None] * len(rows)
    if rows and timedelta() < new.as_of - old.as_of < timedelta(days=new.window_days):
        with read_snapshot(find_home()) as db:
            newer = costs_after(db, old, window_of(new), rows)
    for change, row, cost in zip(changes, rows, newer, strict=True):
        say()
        _print_change(change)
        for line in calibration.outliers(row):
            say(line, indent=2)
        if cost and cost.observed is not None:
            say(
                f"The windows overlap, which dilutes any change. The {count(cost.n, 'unit')} since version "
                f"{old.version}{calibration.coverage(cost.coverage)} cost {amounts.dollars(cost.observed)} a success.",
                indent=2,
            )


def _print_change(change: "Change") -> None:
    say(change.workload or change.pattern, bold=True)
    if change.moves:
        grid(
            ["figure", "from", "to", "basis", "mostly in"],
            (
                [
                    calibration.FIGURE_NAMES[move.figure],
                    calibration.marked(move.figure, move.before, move.before_basis),
                    calibration.marked(move.figure, move.after, move.after_basis),
                    " to ".join(dict.fromkeys([move.before_basis, move.after_basis])),
                    move.workload or "",
                ]
                for move in change.moves
            ),
            indent=2,
        )
    else:
        say("Nothing moved by more than chance.", indent=2)
    if change.causes_usd:
        say(f"Cost {calibration.cost_change(change)}", indent=2)


@click.command()
@click.argument("version", type=int, required=False, metavar="[N]")
@click.option("--reason", help="For the record, in the `rollbacks` view.")
@click.option("--release", is_flag=True, help="Serve the newest version again.")
@org_options
def rollback(version: int | None, reason: str | None, release: bool, org: str) -> None:
    """Serve an earlier version, until released.

    Runs go on publishing meanwhile, and nothing is deleted.

    \b
      callshape rollback 6 --reason "load test in production"
      callshape rollback --release
    """
    from callshape_pipeline.admin.rollbacks import end_rollbacks, start_rollback
    from callshape_pipeline.store.catalog import published_org

    if release == (version is not None):
        raise UsageError("give a version, or --release")
    published_org(find_home(), org)  # refuses an org that has no table
    if release:
        released = end_rollbacks(find_home(), org)
        say(f"{'Released' if released else 'There was no rollback'}. Version {table_of(org).version} is served.")
    else:
        table = table_of(org, version)
        start_rollback(find_home(), table, reason)
        say(
            f"Version {version} is served for the {table.window_days}-day window, until `callshape rollback --release`."
        )
