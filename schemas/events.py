"""What the webhook is sent. Every event has `event`, and a `text` that reads well in a chat."""

from datetime import date
from typing import Literal

from pydantic import Field

from callshape.schemas.money import BudgetStatus, SpendChange
from callshape.schemas.priors import Basis, Pattern
from callshape.schemas.table import Contract


class Failure(Contract):
    event: Literal["failure"] = "failure"
    text: str
    source: str | None = Field(default=None, description="Present where the run went on without this source.")


class BasisChange(Contract):
    event: Literal["promotion", "demotion"]
    text: str
    org: str
    version: int
    window_days: int
    pattern: Pattern
    before: Basis = Field(serialization_alias="from")
    after: Basis = Field(serialization_alias="to")


class ChangeAlert(SpendChange):
    event: Literal["change"] = "change"
    text: str
    org: str


class BudgetAlert(BudgetStatus):
    event: Literal["budget"] = "budget"
    text: str
    org: str


class ExpiryNotice(Contract):
    event: Literal["expiry"] = "expiry"
    text: str
    org: str
    dimension: str
    expires_on: date = Field(description="The day from which retention deletes its oldest values.")


Event = Failure | BasisChange | ChangeAlert | BudgetAlert | ExpiryNotice
