"""Sets each version's forecast beside what the days after it cost."""

from datetime import UTC, datetime, timedelta

import polars as pl

from callshape.pipeline.calibrate import ladder
from callshape.pipeline.calibrate.window import Window, window_units
from callshape.pipeline.core.clock import nanoseconds
from callshape.pipeline.pricing.formula import comparison_rates, estimator_cost, mean_output, usage_cost
from callshape.pipeline.store.database import Database
from callshape.schemas.priors import COST_FIGURE, PATTERNS, PRIORS, Pattern
from callshape.schemas.results import Trial
from callshape.schemas.table import Figure, Row, Table


def backtest(db: Database, tables: list[Table], days: int) -> list[Trial]:
    """Forecasts come from the immutable versions alone, so nothing later can reach them."""
    trials = []
    for table in tables:
        until = table.as_of + timedelta(days=days)
        for pattern, actual in costs_after(db, table, Window(table.org, until, days)).items():
            row = table.row(pattern)
            if row.traces and actual.observed is not None:
                trials.append(
                    Trial(
                        version=table.version,
                        as_of=table.as_of,
                        pattern=pattern,
                        forecast_usd=row.figures[COST_FIGURE].value,
                        forecast_basis=row.figures[COST_FIGURE].basis,
                        rubric_usd=rubric_cost(row),
                        actual_usd=actual.observed,
                        actual_n=actual.n,
                        is_complete=until <= datetime.now(UTC),
                    )
                )
    return trials


def costs_after(db: Database, table: Table, window: Window) -> dict[Pattern, Figure]:
    """The cost per outcome of those of a window's units that are newer than the table."""
    units = window_units(db, window, of_any_model=True).filter(
        ladder.COUNTS, pl.col("start_ns") > nanoseconds(table.as_of)
    )
    standings = {p: ladder.figure_standing(COST_FIGURE, units.filter(pattern=p), table.floor) for p in PATTERNS}
    return {pattern: ladder.figure(COST_FIGURE, pattern, stand) for pattern, stand in standings.items()}


def rubric_cost(row: Row) -> float | None:
    """What the estimator forecasts from its priors, given the row's token counts and its mix of prices."""
    usage, cost = row.usage, row.figures[COST_FIGURE].observed
    if not usage or not (usage.rates or cost):
        return None
    rates = comparison_rates(usage)
    # Otherwise a dear main model among cheap ones would count as the priors' error.
    mix = cost / at_main if cost and (at_main := usage_cost(usage, rates)) else 1
    return mix * estimator_cost(PRIORS[row.pattern], usage.first_input_tokens, mean_output(usage), rates)
