"""The stretch of time that a table describes, and the units in it."""

from datetime import UTC, datetime
from typing import Literal, NamedTuple

from callshape.pipeline.core.clock import moment_of, nanoseconds
from callshape.pipeline.store.database import Database, value
from callshape.schemas.table import Table

AsOf = datetime | Literal["latest"] | None


class Window(NamedTuple):
    org: str
    as_of: datetime
    days: int

    @property
    def parameters(self) -> dict[str, object]:
        return {"org": self.org, "as_of_ns": nanoseconds(self.as_of), "days": self.days}


def resolve_as_of(db: Database, org: str, as_of: AsOf) -> datetime:
    now = datetime.now(UTC)
    if isinstance(as_of, datetime):
        return as_of
    newest = value(db, "calibration/latest", org=org, now_ns=nanoseconds(now)) if as_of == "latest" else None
    return moment_of(newest) if newest else now


def window_of(table: Table) -> Window:
    return Window(table.org, table.as_of, table.window_days)
