"""The published calibration table. Fields may be added, with defaults, and are never removed."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from callshape.schemas.names import unknown_name
from callshape.schemas.priors import PATTERNS, SHAPE_FIGURES, Basis, Pattern, Shape


class Contract(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)


class Figure(Contract):
    value: float | None = Field(description="What to use: `observed`, or `prior` while heuristic.")
    basis: Basis
    n: int = Field(description="Distinct units that can show this figure.")
    coverage: float | None = Field(description="Their share of all units.")
    support: int = Field(description="Units in the figure's denominator.")
    observed: float | None
    prior: float | None
    low: float | None = Field(description="Lower end of the 95% interval of `observed`.")
    high: float | None = Field(description="Upper end of that interval.")
    reason: str | None = Field(description="What would promote the figure, or why it is 0.")
    flags: list[Literal["low support", "heavy tail", "pooled"]] = []
    more_traces: int | None = Field(default=None, description="Units that would narrow it to 10% each way.")
    workload_range: tuple[float, float] | None = Field(default=None, description="Least and most by workload.")


class WorkloadShare(Contract):
    name: str
    share: float = Field(description="Of the row's units.")
    traces: int
    observed: dict[str, float | None] = Field(description="Each figure on this workload alone.")


class ModelShare(Contract):
    name: str
    share: float = Field(description="Of the row's billed calls.")
    price_entry: str | None = Field(description="The price that it matched; null if unpriced.")


class Rates(Contract):
    """Dollars per million tokens, and per call."""

    entry: str
    input: float
    cache_read: float
    cache_write: float
    output: float
    per_call: float = 0


class Amount(Contract):
    value: float
    low: float | None
    high: float | None


class Usage(Contract):
    """What the chat calls behind one success consume, failed units' calls included."""

    basis: Basis
    n: int
    calls: Amount
    input_tokens: Amount
    output_tokens: Amount
    first_input_tokens: float = Field(description="Mean input of a unit's first turn.")
    carried_tokens: float = Field(description="`input_tokens` beyond `calls` x `first_input_tokens`.")
    mean_depth: float = Field(description="Turns that come before the average call in its unit.")
    max_input_tokens: int
    success_rate: float
    cache_read_share: float | None
    cache_write_share: float | None
    embedding_usd: float | None = Field(description="Spend on embeddings per success; null if unpriced.")
    rates: Rates | None = Field(description="The price of the most used chat model.")


class Spend(Contract):
    """Over the units behind `cost_per_outcome_usd`, whose basis it shares."""

    p50_usd: float
    p95_usd: float
    total_usd: float
    failures_usd: float


class Row(Contract):
    pattern: Pattern
    basis: Basis = Field(description="The weakest of the five shape figures.")
    traces: int = Field(description="Units in the window.")
    p95_turns: int | None
    figures: dict[str, Figure]
    outcome_sources: dict[str, int] = Field(default={}, description="Units by where their outcome came from.")
    left_out: dict[str, int] = Field(default={}, description="What did not count, by cause.")
    workloads: list[WorkloadShare] = []
    models: list[ModelShare] = []
    call_error_rate: float | None = None
    spend: Spend | None = None
    usage: Usage | None = None
    plain_feed_error: float | None = Field(
        default=None, description="Relative error of the estimator's formula on the five observed figures."
    )
    notes: list[str] = []

    @property
    def smallest_n(self) -> int:
        return min(self.figures[name].n for name in SHAPE_FIGURES)

    @property
    def shape(self) -> Shape:
        values = [self.figures[name].value for name in SHAPE_FIGURES]
        return Shape(*(value for value in values if value is not None))


class Table(Contract):
    schema_version: Literal[1] = 1
    version: int
    org: str
    generated_at: datetime
    as_of: datetime
    window_days: int
    floor: int
    config_hash: str
    program_version: str
    price_version: str
    price_date: date | None = Field(description="The newest date on which the price data was checked.")
    patterns: list[Row]

    def row(self, pattern: str) -> Row:
        """The row of a pattern. Raises KeyError, naming the nearest pattern, for any other name."""
        for row in self.patterns:
            if row.pattern == pattern:
                return row
        raise KeyError(unknown_name("pattern", pattern, PATTERNS))
