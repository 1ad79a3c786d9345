"""What `spend`, `forecast`, `changes` and `reconcile` print with --json. Fields may be added, and are never removed."""

from datetime import UTC, date, datetime, time
from typing import Literal

from pydantic import Field

from callshape_schemas.causes import SpendCause
from callshape_schemas.priors import Basis
from callshape_schemas.table import Contract

BudgetState = Literal["within", "forecast to pass", "passed", "no matching spend", "unknown"]
BillPart = Literal["traced", "untraced", "overcounted", "fees", "credits", "plans"]
ALL_WORKLOADS = "(all)"


class Forecast(Contract):
    """The coming days' spend. It is never `measured`."""

    days: int
    value: float | None = Field(description="Null without a whole day of priced traffic.")
    low: float | None = Field(default=None, description="The range is for the days' actual spend, nine times in ten.")
    high: float | None = None
    basis: Basis
    reason: str | None = Field(default=None, description="Why it is a guess, or what it leaves out.")


class BudgetStatus(Contract):
    name: str
    month: date = Field(description="Its first day.")
    monthly_usd: float
    where: dict[str, str] = Field(default={}, description="As in the config.")
    covers: Literal["traced", "bill"] = Field(default="traced", description="As in the config.")
    each: str | None = Field(default=None, description="As in the config.")
    key: str | None = Field(
        default=None, description="The value of `each`. Those in danger are listed, or else the largest."
    )
    is_warning: bool = Field(default=False, description="It has reached `warn_at`, and is not passed.")
    spent_usd: float = Field(description="So far, by the calls that have a price, and with `expected_usd`.")
    expected_usd: float = Field(default=0, description="Fees, and untraced usage so far, that no bill has yet.")
    unpriced_calls: int
    projected_usd: float | None = Field(description="By the month's end; null while the forecast is a guess.")
    state: BudgetState = Field(description="`unknown` if it seems within, but over a tenth of its calls have no price.")


class SpendChange(Contract):
    """From `changes`."""

    workload: str = Field(description="For a dip, which is of most workloads, (all).")
    since: date
    changed_at: datetime
    cause: SpendCause
    before: float | str = Field(
        description="A model's name, or the level of what changed. It is 1 for a dip, a burst and a week's growth."
    )
    after: float | str
    usd_per_month: float | None = Field(
        default=None, description="What it adds to 30 days' spend; null where that is unpriced."
    )
    until: date | None = Field(default=None, description="The last day of a dip, a burst or a gradual change.")
    usd_so_far: float | None = Field(default=None, description="What it has added in all; null where that is unknown.")
    fixed_on: date | None = Field(default=None, description="The day of the change that undid this rise in cost.")
    trace_id: str | None = Field(
        default=None, description="Of a runaway, whose levels are a usual unit's dollars and its own."
    )
    calls: int | None = Field(default=None, description="Of a runaway.")
    common: dict[str, str] = Field(
        default={}, description="A runaway's dimensions, or what most of a spike's excess shares."
    )
    release: str | None = Field(default=None, description="The `service.version` that came with it, if one did.")
    is_billed_rate: bool = Field(
        default=False, description="Only the bills show this change of price. Its levels are shares of list prices."
    )

    is_standing: bool = Field(default=False, description="It raised a unit's cost, and nothing has reversed it.")

    @property
    def ended_at(self) -> datetime:
        return max(self.changed_at, datetime.combine(self.until or self.since, time(), UTC))

    @property
    def direction(self) -> str | bool:
        """The new model, or whether the level rose."""
        return self.after if isinstance(self.after, str) else self.after > float(self.before)


class MonthPart(Contract):
    kind: Literal["change", "incident", "untraced", "overcounted", "fee", "credit", "days", "rest"]
    name: str = Field(description="A workload, or what a bill calls it.")
    usd: float = Field(description="What it adds to the rise.")
    change: SpendChange | None = None


class MonthRise(Contract):
    """From `changes --month`. A month that is not over is set against as many days of the one before."""

    month: str
    total_usd: float
    previous_usd: float
    rise_usd: float
    parts: list[MonthPart] = Field(description="They sum to `rise_usd`. The largest come first, and the rest last.")
    notes: list[str] = Field(description="What makes the two months unlike.")


class RunRate(Contract):
    """Traced dollars for 30 days: at the pace of the window's start, and as forecast now."""

    before_usd: float
    now_usd: float
    changes_usd: float
    unexplained_usd: float


class SpendSummary(Contract):
    as_of: datetime
    month_to_date_usd: float | None = Field(
        description="Null without any traces, or if no call of the month has a price."
    )
    forecast: Forecast
    run_rate: RunRate | None
    budgets: list[BudgetStatus]
    last_month_budgets: list[BudgetStatus] = Field(default=[], description="The same budgets, in the month before.")


class SpendRow(Contract):
    key: str | None = Field(
        description="Null for the calls that lack the attribute. Several keys are joined by commas."
    )
    keys: dict[str, str | None] = Field(default={}, description="Its value for each name in `--by`.")
    usd: float | None = Field(description="Null if none of its calls has a price.")
    calls: int = Field(description="Weighted for sampling, like the dollars.")
    unpriced_calls: int
    is_partial: bool = Field(default=False, description="It is of a day or a month, and has only part of that.")


class SpendReport(SpendSummary):
    """From `spend`."""

    days: int
    month: str | None = Field(
        default=None, description="YYYY-MM, where the total and the rows are of a calendar month."
    )
    last_month: str | None = Field(
        default=None, description="YYYY-MM, where they are of the months from `month` to it."
    )
    traced_from: date | None = Field(
        default=None, description="The first whole day of traces, if `month` begins earlier."
    )
    by: str
    where: dict[str, str] = Field(
        default={}, description="The filter on the total and the rows. The rest is of all spend."
    )
    total_usd: float | None = Field(description="Of the calls that have a price; null if there are only others.")
    basis: Basis
    billed_share: float = Field(description="Of `total_usd`, the part that is billed or at billed rates.")
    expected_share: float = Field(default=0, description="The part on unbilled days, at the seller's last discount.")
    calls: int
    unpriced_calls: int
    uncached_usd: float = Field(
        description="For the unpriced calls that lack only cache counts, if nothing was cached."
    )
    incomplete_calls: int = Field(description="Calls whose cost leaves out a charge.")
    untraced_usd: float | None = Field(
        default=None,
        description="What the bills of these days have beyond the traces; null without a bill, or with a filter.",
    )
    unbilled_days: int | None = Field(default=None, description="Those of which `untraced_usd` does not know.")
    rows: list[SpendRow]


class ForecastTrial(Contract):
    """From `backtest --spend`: the forecast of an earlier day, and what the days after it cost."""

    as_of: datetime
    forecast: Forecast
    actual_usd: float


class ForecastRow(Contract):
    keys: dict[str, str | None] = Field(description="Its value for each name in `--by`.")
    value: float | None = Field(description="Null if none of its recent calls has a price.")


class BillPeriod(Forecast):
    """The whole bill of a calendar month, or of the next 30 days."""

    month: str | None = Field(default=None, description="YYYY-MM.")
    spent_usd: float = Field(description="The part of `value` that the ledger has already.")
    parts: dict[BillPart, float] = Field(description="They sum to `value`.")
    rows: list[ForecastRow] = Field(default=[], description="With `--by`. They sum to `value`.")


class BillForecast(Contract):
    """From `forecast`."""

    as_of: datetime
    by: list[str]
    next_30_days: BillPeriod
    months: list[BillPeriod] = Field(description="From the current one.")
    notes: list[str]
    earlier: list[ForecastTrial] = Field(description="Earlier forecasts of 30 days, a week apart, the oldest first.")


class ReconciledRow(Contract):
    """A row of the view `reconciliation`."""

    day: date
    provider: str
    model: str | None
    billed_usd: float | None
    traced_usd: float
    untraced_usd: float | None
    overcounted_usd: float | None
    is_partial: bool
    cause: str | None
    billed_tokens: int | None
    traced_tokens: int
    unpriced_calls: float = Field(description="Traced calls that `traced_usd` leaves out.")
    alias_line: str | None = Field(default=None, description="For [models], if this and another name may be one model.")
    free_usd: float = Field(default=0, description="Traced beyond the bill, and given for free.")


class Reconciliation(Contract):
    """From `reconcile`. The dollars are null where only usage was imported."""

    billed_usd: float | None
    traced_usd: float
    untraced_usd: float | None
    overcounted_usd: float | None
    partial_days_usd: float | None = Field(description="Billed less traced, where a partial day could explain it.")
    credits_usd: float = Field(default=0, description="The part of `billed_usd` that is credits, as a negative amount.")
    free_usd: float = Field(default=0, description="Traced beyond the bills, and given for free.")
    unbilled_days: int = Field(
        default=0, description="With calls that no bill covers. Their untraced spend is unknown."
    )
    unbilled_usd: float = Field(default=0, description="What those calls come to. It is in none of the other totals.")
    rows: list[ReconciledRow]
