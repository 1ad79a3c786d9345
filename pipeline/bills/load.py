"""Stores bills. A later one replaces the times that it covers."""

import logging
from pathlib import Path
from typing import Any

import polars as pl

from callshape.pipeline.bills.lines import Bill
from callshape.pipeline.core.clock import DAY_NS, start_of
from callshape.pipeline.core.errors import UsageError
from callshape.pipeline.core.home import is_remote
from callshape.pipeline.core.job import Job
from callshape.pipeline.ingest.batch import SpanBatch
from callshape.pipeline.ingest.framing.records import WHOLE_SOURCE, Problem
from callshape.pipeline.ingest.load import LoadSummary, load
from callshape.pipeline.ingest.sources.listing import find_files
from callshape.pipeline.store.database import Database, execute, query, transaction, value
from callshape.schemas.config import BillSource
from callshape.schemas.results import ImportedBill

log = logging.getLogger(__name__)

_COLUMNS = pl.Schema(
    [
        *((name, pl.String) for name in ("provider", "export", "model", "item", "tier", "usd")),
        *((name, pl.Int64) for name in ("start_ns", "end_ns", "tokens", "calls")),
        *((name, pl.Boolean) for name in ("is_rounded", "is_partial")),
    ]
)


def store_bill(db: Database, org: str, bill: Bill) -> int:
    """Returns how many days of earlier imports it replaced. The caller has begun a transaction."""
    rows = [
        line._asdict() | line.charge._asdict() | {"usd": None if line.charge.usd is None else f"{line.charge.usd:.12f}"}
        for line in bill.lines
    ]
    return int(value(db, "bills/store_lines", {"given": pl.DataFrame(rows, _COLUMNS)}, org=org))


def bill_totals(file: str, bill: Bill, replaced_days: int) -> ImportedBill:
    def total(field: str, *items: str) -> Any:
        charges = (line.charge for line in bill.lines if not items or line.charge.item in items)
        known = [amount for charge in charges if (amount := getattr(charge, field)) is not None]
        return sum(known) if known else None

    return ImportedBill(
        file=file,
        layout=bill.layout,
        days=sorted(start_of(day * DAY_NS).date() for day in {line.start_ns // DAY_NS for line in bill.lines}),
        usd=total("usd"),
        calls=total("calls"),
        input_tokens=total("tokens", "input", "cache_read", "cache_write"),
        output_tokens=total("tokens", "output"),
        replaced_days=replaced_days,
    )


def load_configured_bills(db: Database, job: Job) -> LoadSummary:
    """Imports the files of the config's [[bills]] that are new or have changed. A bad one costs only itself."""
    summary = LoadSummary()
    for source in job.bill_sources:
        try:
            problems = _load_source(db, job, source)
        except (UsageError, OSError) as error:
            problems = [Problem(source.path, WHOLE_SOURCE, str(error))]
        summary += load(db, job, source.org, [SpanBatch(problems=problems)])
    return summary


def _load_source(db: Database, job: Job, source: BillSource) -> list[Problem]:
    from callshape.pipeline.bills.read import read_bill  # imported late: most runs have no bills

    if is_remote(source.path):
        raise UsageError("bills are read from local files only. Copy them here")
    files, problems = find_files(source.path, job.home.path)
    known = set(query(db, "bills/list_files", org=source.org).iter_rows())
    for file in sorted(set(files) - known, key=lambda file: (file.stamp, file.path)):  # the newest has the last word
        try:
            bill = read_bill(Path(file.path))
        except UsageError as error:
            problems.append(Problem(file.path, WHOLE_SOURCE, str(error).removeprefix(file.path).lstrip(", ")))
            continue
        with transaction(db):
            store_bill(db, source.org, bill)
            execute(db, "bills/record_file", org=source.org, **file._asdict())
        log.info("Imported the bill %s.", file.path)
    return problems
