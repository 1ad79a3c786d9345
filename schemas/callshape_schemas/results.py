"""What commands print with --json, beside the table and the feed. Fields may be added, and are never removed."""

from datetime import date, datetime
from typing import Literal

from pydantic import Field

from callshape_schemas.priors import Basis, Pattern
from callshape_schemas.table import Amount, Contract, Figure

Input = Literal["config", "prices", "labels", "callshape"]  # what a version is made with, beside the traces


class Cost(Amount):
    basis: Basis

    def times(self, units: int) -> "Cost":
        low, high = (None if end is None else end * units for end in (self.low, self.high))
        return Cost(value=self.value * units, low=low, high=high, basis=self.basis)


class NewWorkload(Contract):
    """What a success may cost in a workload that is not among those seen: from the cheapest of those to the dearest."""

    low: float | None = Field(description="Null with fewer than two workloads.")
    high: float | None
    workloads: int = Field(description="Those of the pattern that have enough units to be priced.")
    chance: float = Field(description="That a new workload lies in the range, if it is of a kind with those.")
    basis: Basis


class Estimate(Contract):
    """From `estimate`."""

    pattern: Pattern
    workload: str | None = None
    model: str
    price_entry: str
    version: int
    input_tokens: float
    output_tokens: float
    new_workload: NewWorkload | None = Field(default=None, description="For a pattern.")
    cost_per_outcome_usd: Cost
    current_cost_per_outcome_usd: Cost | None = Field(default=None, description="As it runs, if the question differs.")
    cost_per_month_usd: Cost | None
    rubric_cost_per_outcome_usd: Cost
    inputs: dict[str, Basis]
    notes: list[str]


class Trial(Contract):
    """From `backtest`: what the estimator made of one version's feed, and what the days after it cost."""

    version: int
    as_of: datetime
    pattern: Pattern
    workload: str | None = None
    forecast_usd: float | None = Field(description="The estimator's formula on the feed. Null if it kept its priors.")
    forecast_basis: Basis
    rubric_usd: float | None = Field(description="The same on its priors.")
    actual_usd: float
    actual_n: int
    actual_basis: Basis
    actual_coverage: float  # the share of those days' units whose cost is known
    is_complete: bool  # all of the days have passed


class Move(Contract):
    figure: str
    before: float | None
    after: float | None
    before_basis: Basis
    after_basis: Basis
    workload: str | None  # the one that moved it most


class Change(Contract):
    """From `diff`: what moved in one row between two versions."""

    pattern: Pattern
    workload: str | None = None
    moves: list[Move]
    cost_before_usd: float | None
    cost_after_usd: float | None
    causes_usd: dict[str, float]  # they add up to the change in cost
    changed: list[Input] = Field(default=[], description="What changed between the two, beside the traces.")


class GateResult(Contract):
    """From `check`: one limit on one row."""

    row: str  # a pattern or a workload
    figure: str
    value: float | None
    basis: Basis
    max: float | None = None
    baseline: float | None = None
    max_increase: float | None = None
    result: Literal["within", "past", "not enforced"]
    why: str
    usd_per_month: float | None = Field(
        default=None, description="What a change in cost adds at the baseline's volume."
    )
    causes_usd_per_month: dict[str, float] = Field(default={}, description="They add up to that.")
    cold_cache_usd_per_month: float | None = Field(default=None, description="Left out: what a cold cache explains.")


class ComparedSide(Contract):
    name: str
    cost: Figure
    failure: Figure


class Comparison(Contract):
    """From `compare`."""

    sides: list[ComparedSide]
    shared_workloads: list[str]  # within which two models were compared
    winner: str | None
    is_resolved: bool
    why: str


class ImportedLabels(Contract):
    """From `labels import`."""

    imported: int
    without_trace: int
    set_aside: int
    id: int | None = Field(default=None, description="For `labels remove`. Null if nothing was imported.")


class LabelImport(Contract):
    """From `labels list`."""

    id: int
    file: str | None = Field(description="Null for an import from before format 4.")
    imported_at: datetime | None
    labels: int
    methods: list[str]
    is_sample: bool


class ImportedBill(Contract):
    """From `bills import` and `bills list`. Null is what the file does not say."""

    id: int | None = Field(default=None, description="For `bills remove`. Null if the file shows no usage.")
    file: str
    layout: str
    days: list[date]
    usd: float | None
    calls: int | None
    input_tokens: int | None
    output_tokens: int | None
    repeated_days: int = Field(default=0, description="That its file had just so before. They are in no other field.")
    is_repeat: bool = Field(default=False, description="An earlier import said the same. The other fields are its.")
    replaced_days: int
    replaced_usd: float = Field(default=0, description="Of earlier imports.")
    standing_usd: float | None = Field(default=None, description="The part of `usd` that no later import replaces.")
    provider: str | None = None
    account: str | None = None
    imported_at: datetime | None = None


class ListedToken(Contract):
    """From `token list`."""

    id: str
    org: str
    scopes: list[str]
    name: str
    created_at: datetime
    revoked_at: datetime | None


class Version(Contract):
    """From `versions`, and GET /api/v1/versions."""

    version: int
    window_days: int
    as_of: datetime
    generated_at: datetime
    is_current: bool
    is_rollback: bool
    is_look_back: bool = Field(description="It was made for a date before that of the table then served.")
    units: int
    measured_rows: int
    calibrated_rows: int
    previous: int | None = Field(description="The newest version that its window had before it, look backs aside.")
    changed: list[Input] = Field(description="What changed since that one, beside the traces.")
