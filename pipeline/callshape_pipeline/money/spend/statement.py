"""A month's statement, and closing it. The rules are in callshape_sql/money/statements."""

import json
import logging
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import NamedTuple

import pyarrow as pa

from callshape_pipeline.core.clock import TimeRange, nanoseconds
from callshape_pipeline.core.errors import UsageError
from callshape_pipeline.core.home import DEFAULT_ORG
from callshape_pipeline.money.wording.statement import adjustment_sentence
from callshape_pipeline.store.database import (
    Database,
    execute,
    fetch,
    query,
    read_metadata,
    transaction,
    value,
    write_metadata,
)
from callshape_schemas.money.statement import LineKind, Statement, StatementRow, UnbilledDays, Unowned

log = logging.getLogger("callshape")


class _Row(NamedTuple):
    is_asked_for: bool
    is_billed: bool
    keys: list[str]
    kind: LineKind
    usd: Decimal


class _Adjustment(NamedTuple):
    org: str
    for_month: date
    month: date
    net_usd: float
    moved_usd: float


def statement(db: Database, org: str, month: date, by: list[str]) -> Statement:
    found = fetch(db, _Row, "money/statements/list_rows", org=org, month=month, by=by)
    billed, unbilled, previous = (
        [row for row in found if (row.is_asked_for, row.is_billed) == wanted]
        for wanted in ((True, True), (True, False), (False, True))
    )

    def shown(rows: list[_Row]) -> list[StatementRow]:
        return [StatementRow(keys=dict(zip(by, r.keys, strict=True)), kind=r.kind, usd=float(r.usd)) for r in rows]

    closed_at, frozen_days = next(
        query(db, "money/statements/closed_at", org=org, month=month).iter_rows(), (None, None)
    )
    period = TimeRange.month_of(month)._asdict()
    return Statement(
        month=f"{month:%Y-%m}",
        is_closed=bool(closed_at),
        closed_at=closed_at,
        by=by,
        total_usd=float(sum(row.usd for row in billed)),
        unbilled_usd=float(sum(row.usd for row in unbilled)),
        rows=shown(billed),
        unbilled_rows=shown(unbilled),
        previous_rows=shown(previous),
        unbilled_days=json.loads(frozen_days)
        if frozen_days
        else fetch(db, UnbilledDays, "money/statements/list_unbilled_days", org=org, **period),
        billed_from=None if closed_at else value(db, "money/statements/first_billed_day", org=org, month=month),
        unowned=fetch(db, Unowned, "money/statements/list_unowned", org=org, **period),
    )


def focus_rows(db: Database, org: str, month: date) -> pa.Table:
    return execute(db, "money/statements/focus", org=org, month=month)


def check_can_close(found: Statement, month: date) -> None:
    if found.is_closed:
        raise UsageError(f"{month:%B %Y} is closed already. --reopen opens it again")
    if nanoseconds(datetime.now(UTC)) < TimeRange.month_of(month).end_ns:
        raise UsageError(f"{month:%B %Y} is not over yet. Close it once its bills are in")
    if not (found.rows or found.unbilled_rows):
        raise UsageError(f"{month:%B %Y} has no dollars to close. Check --month and --org")


def close_month(db: Database, org: str, month: date) -> None:
    """The derived relations must be up to date."""
    check_can_close(found := statement(db, org, month, []), month)
    days = json.dumps([own.model_dump(mode="json") for own in found.unbilled_days])
    with transaction(db):
        execute(db, "money/statements/close", org=org, month=month, unbilled_days=days)


def is_closed(db: Database, org: str, month: date) -> bool:
    return bool(value(db, "money/statements/closed_at", org=org, month=month))


def reopen_month(db: Database, org: str, month: date, reason: str) -> None:
    if not is_closed(db, org, month):
        raise UsageError(f"{month:%B %Y} is not closed. Check --month and --org")
    if later := value(db, "money/statements/adjusted_in", org=org, month=month):
        raise UsageError(f"{later:%B %Y} was closed with adjustments for {month:%B}. Reopen that month first")
    with transaction(db):
        execute(db, "money/statements/reopen", org=org, month=month, reason=reason)


def log_new_adjustments(db: Database) -> None:
    """Says where the adjustments for a closed month are not what they were at the last write."""
    found = {json.dumps(row, default=str): row for row in fetch(db, _Adjustment, "money/statements/list_adjustments")}
    told = (read_metadata(db, "adjustments") or "").splitlines()
    for row in (row for line, row in found.items() if line not in told):
        sentence = adjustment_sentence(row.for_month, row.month, row.net_usd, row.moved_usd)
        log.info("%s%s.", "" if row.org == DEFAULT_ORG else f"org {row.org}: ", sentence)
    if list(found) != told:
        write_metadata(db, "adjustments", "\n".join(found))
