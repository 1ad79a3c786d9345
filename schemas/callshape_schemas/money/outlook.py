"""The one document that holds what money has worked out for a version. It is stored, and is no public contract."""

from datetime import datetime
from typing import NamedTuple

from pydantic import BaseModel

from callshape_schemas.money.savings import Savings
from callshape_schemas.money.spend import BillPeriod, SpendChange, SpendSummary


class Coming(NamedTuple):
    """Dollars that are not in the ledger yet."""

    kind: str  # of the ledger, or "plan"
    source: str  # as derived.source_of gives it; for a plan, its workload
    usd: float


class Projected(BaseModel):
    total: BillPeriod
    coming: list[Coming]


class Projection(BaseModel):
    next_30_days: Projected
    months: list[Projected]
    notes: list[str]


class Past(BaseModel):
    """What the settled changes rest on."""

    until: datetime
    usd: float  # traced before then
    rules_hash: str


class Outlook(BaseModel):
    """Only a window's newest has the projection and the savings, and any ids or values of dimensions."""

    org: str
    window_days: int
    inputs: str = ""  # a hash of all that it was made from
    summary: SpendSummary
    changes: list[SpendChange]  # the newest outlook has all that are kept
    past: Past | None = None
    projection: Projection | None = None
    savings: Savings | None = None
