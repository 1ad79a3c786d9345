"""Sets each version's cost per outcome beside what the days after it cost."""

from datetime import UTC, datetime, timedelta

from callshape.pipeline.calibrate import ladder
from callshape.pipeline.calibrate.evidence import weigh_evidence
from callshape.pipeline.calibrate.missing_data import imputations
from callshape.pipeline.calibrate.summaries import load_traffic
from callshape.pipeline.calibrate.window import Window
from callshape.pipeline.core.clock import nanoseconds
from callshape.pipeline.pricing.formula import comparison_rates, estimator_cost, mean_output, usage_cost
from callshape.pipeline.store.database import Database
from callshape.schemas.priors import COST_FIGURE, PRIORS
from callshape.schemas.results import Trial
from callshape.schemas.table import Figure, Row, Table, WorkloadRow


def backtest(db: Database, tables: list[Table], days: int, workload: str | None = None) -> list[Trial]:
    """Each pattern's trials, or one workload's. Forecasts come from the versions alone, which never change."""
    trials = []
    for table in tables:
        until = table.as_of + timedelta(days=days)
        rows = [row for row in table.rows_for(workload) if row.traces]
        for row, actual in zip(rows, costs_after(db, table, Window(table.org, until, days), rows), strict=True):
            if actual.observed is not None:
                trials.append(
                    Trial(
                        version=table.version,
                        as_of=table.as_of,
                        pattern=row.pattern,
                        workload=workload,
                        forecast_usd=row.figures[COST_FIGURE].value,
                        forecast_basis=row.figures[COST_FIGURE].basis,
                        rubric_usd=cost_on_priors(row),
                        actual_usd=actual.observed,
                        actual_n=actual.n,
                        actual_basis=actual.basis,
                        actual_coverage=actual.coverage or 0,
                        is_complete=until <= datetime.now(UTC),
                    )
                )
    return trials


def costs_after(db: Database, table: Table, window: Window, rows: list[Row]) -> list[Figure]:
    """For each row, the cost per outcome of those of a window's units that are newer than the table."""
    evidence = weigh_evidence(load_traffic(db, window, since_ns=nanoseconds(table.as_of)), table.floor)
    costs = []
    for row in rows:
        names = evidence.units.workload if isinstance(row, WorkloadRow) else evidence.units.pattern
        own = evidence[names.is_in(row.title)]
        costs.append(ladder.calibrated_figure(own, imputations(own), COST_FIGURE, row.pattern, table.floor))
    return costs


def cost_on_priors(row: Row) -> float | None:
    """What the estimator forecasts from its priors, given the row's token counts and its mix of prices."""
    usage, cost = row.usage, row.figures[COST_FIGURE].observed
    if not usage or not (usage.rates or cost):
        return None
    rates = comparison_rates(usage)
    # Otherwise a costly main model among cheap ones would count as the priors' error.
    mix = cost / at_main if cost and (at_main := usage_cost(usage, rates)) else 1
    return mix * estimator_cost(PRIORS[row.pattern], usage.first_input_tokens, mean_output(usage), rates)
