"""Options that mean the same on every command."""

import logging
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from callshape_pipeline.core.errors import UsageError
from callshape_pipeline.core.home import DEFAULT_ORG, check_org, find_home
from callshape_schemas.names import unknown_name
from callshape_schemas.priors import PATTERNS

if TYPE_CHECKING:
    from callshape_schemas.config import Config
    from callshape_schemas.feed import FeedBasis
    from callshape_schemas.table import Row, Table

log = logging.getLogger("callshape")

Command = TypeVar("Command", bound=Callable[..., Any])


def _export_home(ctx: click.Context, parameter: click.Parameter, path: str | None) -> None:
    if path:
        os.environ["CALLSHAPE_HOME"] = path


def _export_config(ctx: click.Context, parameter: click.Parameter, path: str | None) -> None:
    if path:
        # Checked here, because commands that only read a table never open the config.
        if not Path(path).expanduser().exists():
            raise UsageError(f"--config names {path}, which does not exist. Check the path")
        os.environ["CALLSHAPE_CONFIG"] = path


def state_options(command: Command) -> Command:
    """Adds --config and --home. They set environment variables, so they work before or after the command's name."""
    for flag, metavar, export, text in (
        ("--config", "FILE", _export_config, "The config.  [default: $CALLSHAPE_CONFIG, or callshape.toml]"),
        ("--home", "DIR", _export_home, "Where state lives.  [default: $CALLSHAPE_HOME, or .callshape]"),
    ):
        command = click.option(flag, metavar=metavar, expose_value=False, callback=export, help=text)(command)
    return command


def org_options(command: Command) -> Command:
    org = click.option(
        "--org", default=DEFAULT_ORG, metavar="ORG", callback=lambda ctx, _, org: check_org(org), help="Whose data."
    )
    return org(state_options(command))


def table_options(command: Command) -> Command:
    version = click.option("--version", type=int, metavar="N", help="This version, not the one served.")
    return version(window_option(org_options(command)))


def known_pattern(ctx: click.Context, parameter: click.Parameter, name: str | None) -> str | None:
    if name is not None and name not in PATTERNS:
        raise click.BadParameter(unknown_name("pattern", name, PATTERNS))
    return name


def finite(ctx: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter("give a finite number")
    return value


window_option = click.option("--window-days", type=click.IntRange(1), metavar="N", help="The window's length.")
basis_option = click.option(
    "--basis", type=click.Choice(["measured", "calibrated"]), help="The feed's label. Weaker rows are left out."
)
yes_option = click.option("--yes", is_flag=True, help="Do not ask first.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
pattern_option = click.option(
    "--pattern", metavar="P", callback=known_pattern, help="A pattern. Give this or --workload."
)
workload_option = click.option("--workload", metavar="W", help="One workload's own row.")


def table_of(org: str, version: int | None = None, window_days: int | None = None) -> "Table":
    from callshape_pipeline.store.catalog import load_table

    return load_table(find_home(), org, version, window_days)


def newest_table(org: str, version: int | None = None, window_days: int | None = None) -> "Table":
    """By default the last run's, even under a rollback."""
    from callshape_pipeline.store.catalog import served_window

    if version is None:
        _, served = served_window(find_home(), org, window_days)
        version = served.newest_version
        if served.is_rollback and served.version != version:
            log.warning(
                "This is of the newest version, %s. A rollback serves the estimator version %s.",
                version,
                served.version,
            )
    return table_of(org, version)


def row_of(table: "Table", pattern: str | None, workload: str | None) -> "Row":
    """The row that --pattern or --workload names."""
    if (pattern is None) == (workload is None):
        raise UsageError("give either --pattern or --workload")
    try:
        return table.row(pattern) if pattern else table.workload(workload or "")
    except KeyError as error:
        small = f" {table.workloads_omitted:,} small workloads have no row." if table.workloads_omitted else ""
        raise UsageError(f"version {table.version} has no such row: {error.args[0]}{small}") from None


def current_config() -> "Config":
    from callshape_pipeline.core.config import choose_config

    return choose_config(find_home()).config


def served_basis() -> "FeedBasis | None":
    """The feed's label, if the config that the home last applied sets one."""
    from callshape_pipeline.core.config import applied_config

    return applied.config.server.basis if (applied := applied_config(find_home())) else None
