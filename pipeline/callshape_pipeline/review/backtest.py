"""Sets what the estimator made of each version's feed beside what the days after it cost."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from callshape_pipeline.calibrate import ladder
from callshape_pipeline.calibrate.evidence import weigh_evidence
from callshape_pipeline.calibrate.missing_data import imputations
from callshape_pipeline.calibrate.summaries import load_traffic
from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.core.clock import nanoseconds
from callshape_pipeline.pricing.formula import chat_cost, formula_cost
from callshape_pipeline.publish.feed import sent_labels
from callshape_pipeline.store.database import Database
from callshape_schemas.priors import COST_FIGURE, PRIORS, Basis, Shape
from callshape_schemas.results import Trial
from callshape_schemas.table import Figure, Row, Table, WorkloadRow


def backtest(db: Database, tables: Iterable[Table], days: int, workload: str | None = None) -> list[Trial]:
    """Each pattern's trials, or one workload's. Forecasts come from the versions alone, which never change."""
    trials = []
    for table in tables:
        until = table.as_of + timedelta(days=days)
        rows, labels = [row for row in table.rows_for(workload) if row.traces], sent_labels(table)
        for row, actual in zip(rows, costs_after(db, table, Window(table.org, until, days), rows), strict=True):
            if actual.observed is None:
                continue
            # A workload is tried on what would be sent if it were its pattern's only one.
            basis: Basis = row.sent_basis if workload else labels.get(row.pattern) or "heuristic"
            trials.append(
                Trial(
                    version=table.version,
                    as_of=table.as_of,
                    pattern=row.pattern,
                    workload=workload,
                    forecast_usd=None if basis == "heuristic" else estimators_cost(row, row.sent_shape),
                    forecast_basis=basis,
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
    return estimators_cost(row, PRIORS[row.pattern])


def estimators_cost(row: Row, shape: Shape) -> float | None:
    """What the estimator forecasts from these figures, given the row's token counts and the prices that it paid."""
    usage, paid = row.usage, row.figures[COST_FIGURE].observed
    if not usage or not ((usage.rates and usage.rates.input) or paid):
        return None
    # Otherwise a discount, or a mix of main models, would count as the figures' error.
    paid_to_list = paid / listed if paid and (listed := chat_cost(usage)) else 1
    return paid_to_list * formula_cost(shape, usage)
