"""Records versions in the store. Readers see nothing of this until `release`."""

from datetime import UTC, datetime
from importlib.metadata import version as package_version
from typing import NamedTuple

import polars as pl

from callshape.pipeline.calibrate.evidence import load_evidence_and_changes
from callshape.pipeline.calibrate.rows import Rows, calibrate
from callshape.pipeline.calibrate.summaries import refresh_summaries
from callshape.pipeline.calibrate.window import Window
from callshape.pipeline.core.config import config_hash
from callshape.pipeline.core.job import Job
from callshape.pipeline.pricing.price_table import price_data
from callshape.pipeline.spend.outlook import Outlook, outlook
from callshape.pipeline.spend.stored import store_outlook
from callshape.pipeline.store.database import Database, execute, transaction, value
from callshape.schemas.config import Config
from callshape.schemas.table import Row, Table

_FIGURE_COLUMNS = pl.Schema(
    [
        *((name, pl.String) for name in ("org", "pattern", "figure", "basis", "reason")),
        *((name, pl.Int64) for name in ("version", "n", "support")),
        *((name, pl.Float64) for name in ("value", "coverage", "observed", "prior", "low", "high")),
    ]
)


class Draft(NamedTuple):
    """What a run found for one window, before it is stored."""

    rows: Rows
    outlook: Outlook


class Published(NamedTuple):
    table: Table
    before: Table | None  # the same, where the run only confirmed it


def draft(db: Database, window: Window, config: Config) -> Draft:
    refresh_summaries(db, window.org)
    evidence, changes = load_evidence_and_changes(db, window, config.floor)
    return Draft(calibrate(db, window, evidence, config), outlook(db, window, changes, config))


def record_version(db: Database, window: Window, drafted: Draft, job: Job) -> Published:
    """Stores the rows as a new version, or confirms the last one if it has the same rows."""
    found = drafted.rows
    document = value(db, "publish/last_document", org=window.org, days=window.days)
    before = Table.model_validate_json(document) if document else None
    with transaction(db):
        table = (
            before
            if before and (before.patterns, before.workloads, before.workloads_omitted) == found
            else _new_version(db, window, found, job.config)
        )
        execute(
            db,
            "publish/confirm",
            **window._asdict(),
            version=table.version,
            is_configured=window.days in job.config.windows,
            is_asked_for=window.days == job.window_days,
        )
        store_outlook(db, window, table.version, drafted.outlook)
    return Published(table, before)


def figures_frame(table: Table) -> pl.DataFrame:
    """One row for each pattern and figure."""
    return pl.DataFrame([figure for row in table.patterns for figure in _figures(table, row)], _FIGURE_COLUMNS)


def workload_figures_frame(table: Table) -> pl.DataFrame:
    """One row for each workload and figure."""
    figures = [
        figure | {"workload": row.name, "period_start": row.period and row.period.since.replace(tzinfo=None)}
        for row in table.workloads
        for figure in _figures(table, row)
    ]
    return pl.DataFrame(figures, {**_FIGURE_COLUMNS, "workload": pl.String, "period_start": pl.Datetime("us")})


def _figures(table: Table, row: Row) -> list[dict[str, object]]:
    shared = {"org": table.org, "version": table.version, "pattern": row.pattern}
    return [{**shared, "figure": name, **dict(figure)} for name, figure in row.figures.items()]


def _new_version(db: Database, window: Window, found: Rows, config: Config) -> Table:
    prices = price_data()
    table = Table(
        version=value(db, "publish/next_version", org=window.org),
        org=window.org,
        generated_at=datetime.now(UTC).replace(microsecond=0),
        as_of=window.as_of,
        window_days=window.days,
        floor=config.floor,
        config_hash=config_hash(config),
        program_version=package_version("callshape"),
        price_version=prices.version,
        price_date=prices.checked_on,
        **found._asdict(),
    )
    frames = {"figures": figures_frame(table), "workload_figures": workload_figures_frame(table)}
    header = table.model_dump(include={"org", "version", "window_days", "as_of", "generated_at"})
    execute(db, "publish/add_version", frames, **header, document=table.model_dump_json(indent=2))
    return table
