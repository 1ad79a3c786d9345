"""The published calibration table. Fields may be added, with defaults, and are never removed."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from callshape_schemas.causes import ChangeCause
from callshape_schemas.names import unknown_name
from callshape_schemas.priors import PATTERNS, SHAPE_FIGURES, Basis, Pattern, Shape

Flag = Literal[
    "low support",
    "heavy tail",
    "pooled",
    "short burst",
    "recent change",
    "fragments",
    "lower bound",
    "labels not random",
    "unaudited",
    "hidden units",
    "incomplete",
    "contradicted",
]
# The input sizes at which some model's price changes. Usage is kept by these steps, so that any model can price it.
INPUT_SIZE_STEPS = [32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000, 512_000, 524_288]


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
    reasons: list[str] = Field(default=[], description="The same, one by one.")
    flags: list[Flag] = []
    more_traces: int | None = Field(default=None, description="Units that would narrow it to 10% each way.")
    workload_range: tuple[float, float] | None = Field(default=None, description="Least and most by workload.")


class WorkloadShare(Contract):
    name: str
    share: float = Field(description="Of the row's traffic in the window.")
    traces: int
    observed: dict[str, float | None] = Field(description="Each figure on this workload alone.")


class ModelShare(Contract):
    name: str
    share: float = Field(description="Of the row's billed calls.")
    price_entry: str | None = Field(description="The price that it matched; null if unpriced.")


class Rates(Contract):
    """Dollars per million tokens, and per call."""

    entry: str
    base_entry: str = Field(default="", description="The same, without the config's discount.")
    input: float
    cache_read: float
    cache_write: float
    output: float
    per_call: float = 0


class Amount(Contract):
    value: float
    low: float | None
    high: float | None


class ModelUsage(Contract):
    """What one success consumes of one model, in calls of one size."""

    model: str
    is_main: bool = Field(description="False for side calls, such as guardrails and workers.")
    above_tokens: int = Field(description="Each of these calls has more input than this, up to the next step.")
    calls: float
    input_tokens: float
    output_tokens: float
    cache_read_tokens: float
    cache_write_tokens: float
    cost_usd: float | None = Field(description="As it ran; null if unpriced.")
    rates: Rates | None = Field(description="The model's price for calls of this size.")


class Usage(Contract):
    """What the chat calls behind one success consume, failed units' calls included."""

    basis: Basis
    n: int
    calls: Amount
    input_tokens: Amount
    output_tokens: Amount
    first_input_tokens: float = Field(description="Mean input of a unit's first turn on its main model.")
    carried_tokens: float = Field(description="`input_tokens` beyond `calls` x `first_input_tokens`.")
    mean_depth: float = Field(description="Turns that come before the average call in its unit.")
    max_input_tokens: int
    success_rate: float
    cache_read_share: float | None
    cache_write_share: float | None
    embedding_usd: float | None = Field(description="Spend on embeddings per success; null if unpriced.")
    rates: Rates | None = Field(description="The price of the main model that takes most input.")
    by_model: list[ModelUsage] = Field(default=[], description="The same calls, by model and size.")

    @property
    def mean_output(self) -> float:
        return self.output_tokens.value / self.calls.value


class Spend(Contract):
    """Over the units behind `cost_per_outcome_usd`, whose basis it shares."""

    p50_usd: float
    p95_usd: float
    total_usd: float
    failures_usd: float
    units: int | None = Field(default=None, description="How many units these amounts cover.")
    discount_usd: float = Field(default=0, description="What billed rates took off `total_usd`.")


class Outlier(Contract):
    """A workload that differs widely from the rest of its pattern."""

    workload: str
    figure: str
    value: float
    rest: float


class Audit(Contract):
    """How often a row's judge agrees with people, on the units of their random sample."""

    judge_passed: int = Field(description="Units that the judge passed.")
    people_passed: int = Field(description="Those of them that people passed too.")
    judge_failed: int
    people_failed: int = Field(description="Those of `judge_failed` that people failed too.")


Fit = Literal["observed", "whole turns", "fitted"]


class Sent(Contract):
    """The five figures for which the estimator's formula gives a row's observed cost of a success."""

    turns_per_outcome: float
    context_growth_per_turn: float
    failure_rate: float
    retries_per_failure: float
    cache_hit_rate: float
    fit: Fit = Field(description="How far they were altered. `whole turns` keeps the failure and cache hit rates.")
    basis: Basis = Field(description="The row's, but at best calibrated where they are fitted.")
    error: float | None = Field(description="The formula's relative error on them. Null if the cost is unknown.")

    @property
    def shape(self) -> Shape:
        return Shape(*(getattr(self, name) for name in SHAPE_FIGURES))


class Row(Contract):
    pattern: Pattern
    basis: Basis = Field(description="The weakest of the five shape figures.")
    traces: int = Field(description="Units that count: those in the window and in their workload's current period.")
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
    sent: Sent | None = Field(default=None, description="What the feed has for it. Null while it is a guess.")
    notes: list[str] = []
    is_sampled: bool = Field(default=False, description="Some of its units stand for others that sampling dropped.")
    outliers: list[Outlier] = []
    failure_rate_without_labels: float | None = Field(
        default=None, description="By the spans alone. Null where no label bears on the row."
    )
    random_labels: int = Field(
        default=0, description="Its units that people, or else a judge, judged as a random sample."
    )
    audit: Audit | None = Field(default=None, description="Null unless people have judged a sample of a judge's units.")
    last_unit_at: datetime | None = Field(default=None, description="When its newest unit began. Null before format 4.")

    @property
    def title(self) -> str:
        return self.pattern

    @property
    def smallest_n(self) -> int:
        return min(self.figures[name].n for name in SHAPE_FIGURES)

    @property
    def shape(self) -> Shape:
        values = [self.figures[name].value for name in SHAPE_FIGURES]
        return Shape(*(value for value in values if value is not None))

    @property
    def sent_shape(self) -> Shape:
        return self.sent.shape if self.sent else self.shape

    @property
    def sent_basis(self) -> Basis:
        return self.sent.basis if self.sent else self.basis


class WorkloadChange(Contract):
    since: datetime
    cause: ChangeCause
    before: float | str = Field(description="A model's name, or the level of what changed.")
    after: float | str


class Period(WorkloadChange):
    """The units since a workload's last change of shape."""

    units: int


class WorkloadRow(Row):
    name: str
    period: Period | None = Field(default=None, description="Null if its shape did not change in the window.")
    changes: list[WorkloadChange] = Field(default=[], description="All its changes in the window, oldest first.")

    @property
    def title(self) -> str:
        return self.name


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
    program_hash: str | None = Field(default=None, description="Of the code that made it. Null before format 4.")
    rates_hash: str | None = Field(default=None, description="Of the config's prices and the billed rates. Likewise.")
    labelled_at: datetime | None = Field(default=None, description="When the org's newest label arrived.")
    is_look_back: bool = Field(default=False, description="It is of an earlier date than the table then served.")
    patterns: list[Row]
    workloads: list[WorkloadRow] = Field(default=[], description="Those at the floor, and each pattern's 20 largest.")
    workloads_omitted: int = Field(default=0, description="Smaller ones. They count in their patterns' rows.")

    def rows_for(self, workload: str | None) -> list[Row]:
        """Every pattern's row; or the row of one workload, if it has one."""
        return self.patterns if workload is None else [row for row in self.workloads if row.name == workload]

    def workload(self, name: str) -> WorkloadRow:
        """The row of a workload. Raises KeyError, naming the nearest workload, if it has none."""
        for row in self.workloads:
            if row.name == name:
                return row
        raise KeyError(unknown_name("workload", name, [row.name for row in self.workloads]))

    def row(self, pattern: str) -> Row:
        """The row of a pattern. Raises KeyError, naming the nearest pattern, for any other name."""
        for row in self.patterns:
            if row.pattern == pattern:
                return row
        raise KeyError(unknown_name("pattern", pattern, PATTERNS))
