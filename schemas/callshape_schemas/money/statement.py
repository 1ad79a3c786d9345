"""What `statement` prints with --json. Fields may be added, and are never removed."""

from datetime import date, datetime
from typing import Literal

from pydantic import Field

from callshape_schemas.table import Contract

LineKind = Literal["traced", "untraced", "overcounted", "fee", "credit", "adjustment"]
UNALLOCATED = "(unallocated)"


class StatementRow(Contract):
    keys: dict[str, str] = Field(description="Its value for each name in `--by`; (unallocated) where it has none.")
    kind: LineKind
    usd: float = Field(description="In whole cents.")


class UnbilledDays(Contract):
    provider: str
    days: list[date] = Field(description="With traced calls that no bill covers yet, or that one covers only in part.")
    unpriced_calls: int = Field(description="Of those days. Their cost is unknown, and is in no figure.")


class Unowned(Contract):
    """A condition for [[owners]], and the dollars without an owner that it would match."""

    key: str
    value: str
    usd: float


class Statement(Contract):
    """From `statement`."""

    month: str = Field(description="YYYY-MM.")
    is_closed: bool
    closed_at: datetime | None
    by: list[str]
    total_usd: float = Field(description="The sum of `rows`: the month's bills, and adjustments for closed months.")
    unbilled_usd: float = Field(description="The sum of `unbilled_rows`.")
    rows: list[StatementRow]
    unbilled_rows: list[StatementRow] = Field(description="Traced usage that no bill covers yet.")
    previous_rows: list[StatementRow] = Field(
        description="The month before's own billed rows, with the adjustments for it up to this one."
    )
    unbilled_days: list[UnbilledDays] = Field(description="For a closed month, as they were when it was closed.")
    billed_from: date | None = Field(
        default=None, description="The first billed day, if this month or the last has only the rest."
    )
    unowned: list[Unowned] = Field(description="The ten largest, as they are now.")
