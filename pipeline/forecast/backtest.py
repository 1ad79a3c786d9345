"""Sets each version's forecast beside what the days after it cost."""

from datetime import UTC, datetime, timedelta

import polars as pl

from callshape.pipeline.calibrate import ladder
from callshape.pipeline.calibrate.window import Window, window_units
from callshape.pipeline.forecast.formula import estimator_cost, mean_output
from callshape.pipeline.store.database import Database
from callshape.schemas.priors import COST_FIGURE, PRIORS, Basis, Pattern
from callshape.schemas.table import Contract, Row, Table


class Trial(Contract):
    version: int
    as_of: datetime
    pattern: Pattern
    forecast_usd: float | None  # None while the version's cost was below the floor
    forecast_basis: Basis
    rubric_usd: float | None
    actual_usd: float
    actual_n: int


def backtest(db: Database, tables: list[Table], days: int) -> list[Trial]:
    """Forecasts come from the immutable versions alone, so nothing later can reach them."""
    trials = []
    for table in tables:
        if table.as_of >= datetime.now(UTC):
            continue
        later = window_units(db, Window(table.org, table.as_of + timedelta(days=days), days), of_any_model=True)
        for row in (row for row in table.patterns if row.traces):
            units = later.filter(ladder.COUNTS, pl.col("pattern") == row.pattern)
            actual = ladder.figure(COST_FIGURE, row.pattern, ladder.figure_standing(COST_FIGURE, units, table.floor))
            if actual.observed is not None:
                forecast = row.figures[COST_FIGURE]
                trials.append(
                    Trial(
                        version=table.version,
                        as_of=table.as_of,
                        pattern=row.pattern,
                        forecast_usd=forecast.value,
                        forecast_basis=forecast.basis,
                        rubric_usd=rubric_cost(row),
                        actual_usd=actual.observed,
                        actual_n=actual.n,
                    )
                )
    return trials


def rubric_cost(row: Row) -> float | None:
    """What the estimator forecasts from its priors, given the row's token counts and main model."""
    if not row.usage or not row.usage.rates:
        return None
    return estimator_cost(PRIORS[row.pattern], row.usage.first_input_tokens, mean_output(row.usage), row.usage.rates)
