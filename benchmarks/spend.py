"""How near the forecast of 30 days' spend comes, and how often its range holds: on real daily series, and simulated
ones.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

from benchmarks.changes import FIRST_DAY, WEEKDAY_UNITS, WINDOW_DAYS, agent_days, nightly_changes
from callshape_pipeline.calibrate.evidence import Changes
from callshape_pipeline.calibrate.units import Traffic
from callshape_pipeline.core.clock import DAY_NS, MONTH_DAYS, nanoseconds
from callshape_pipeline.money.spend import weekly_walk
from callshape_pipeline.money.spend.daily import cost_changes, daily_of
from callshape_pipeline.money.spend.forecast import fit_model, forecast
from callshape_schemas.thresholds import STEP_FACTOR

SERIES_VARIABLE = "CALLSHAPE_BENCHMARK_SERIES"
_COMPANIES = 400
_FIRST_ORIGIN_DAYS = 28
_STEP_FACTORS = [1 + 0.05 * number for number in range(10)]

Trial = tuple[float, float, float, float]  # a forecast's low end, value and high end, and the actual spend


def _forecast(rows: pl.DataFrame, days: range, changes: Changes) -> tuple[float, float, float]:
    """`rows` have the workload, day, period, units and list_usd of money/spend/list_workload_days.sql."""
    rows = rows.with_columns(calls="units", unpriced_calls=0, effective_usd="list_usd", confirmed_usd=0.0)
    daily = daily_of(rows, days.stop * DAY_NS, days, days.stop - WINDOW_DAYS, changes)
    made = forecast(daily, fit_model(daily))
    return made.low or 0, made.value or 0, made.high or 0


def forecast_and_actual(rng: np.random.Generator, *, with_change: bool) -> Trial:
    """Of a simulated company of three workloads."""
    as_of_ns, frames, changes, actual = (FIRST_DAY + WINDOW_DAYS) * DAY_NS, [], {}, 0.0
    for number, volume in enumerate(rng.choice(WEEKDAY_UNITS, 3)):
        cause = str(rng.choice(["turns", "tokens", "volume"])) if with_change and not number else ""
        traffic = agent_days(rng, WINDOW_DAYS + MONTH_DAYS, volume, cause, int(rng.integers(10, WINDOW_DAYS - 2)))
        changes[str(number)] = found = nightly_changes(traffic, WINDOW_DAYS)
        starts = [nanoseconds(change.since) for change in cost_changes(found)]
        frames.append(_unit_days(traffic, starts, as_of_ns).with_columns(workload=pl.lit(str(number))))
        actual += traffic.units.cost_usd[traffic.units.start_ns >= as_of_ns].sum()
    return *_forecast(pl.concat(frames), range(FIRST_DAY, FIRST_DAY + WINDOW_DAYS), changes), actual


def _unit_days(traffic: Traffic, starts: list[int], as_of_ns: int) -> pl.DataFrame:
    time = traffic.units.start_ns
    units = pl.DataFrame({"ns": time, "usd": traffic.units.cost_usd, "period": np.searchsorted(starts, time, "right")})
    by_day = units.filter(pl.col("ns") < as_of_ns).group_by("period", day=pl.col("ns") // DAY_NS)
    return by_day.agg(units=pl.len(), list_usd=pl.sum("usd"))


def _summary(trials: list[Trial]) -> str:
    low, value, high, actual = np.array(trials).T
    error, holds = np.median(abs(value / actual - 1)), np.mean((low <= actual) & (actual <= high))
    reach = np.median(np.sqrt(high[low > 0] / low[low > 0]))
    ranges = f"the range holds {holds:.1%}, and is {reach:.2f} times each way"
    return f"{len(trials)} forecasts: median error {error:.1%}; {ranges}"


def forecast_error(scratch: Path) -> Iterator[str]:
    rng = np.random.default_rng(0)
    for with_change in (False, True):
        trials = [forecast_and_actual(rng, with_change=with_change) for _ in range(_COMPANIES)]
        yield f"{'one workload has doubled' if with_change else 'steady'}: {_summary(trials)}"


def on_real_series(scratch: Path) -> Iterator[str]:
    """From each day that has four weeks before it and 30 days after, beside the last week repeated."""
    if not (path := os.environ.get(SERIES_VARIABLE)):
        yield "give --series FILE, a CSV of series, day and value"
        return
    every = pl.read_csv(path, try_parse_dates=True, schema_overrides={"value": pl.Float64}).partition_by("series")
    by_factor = {}
    for factor in _STEP_FACTORS:
        with mock.patch.object(weekly_walk, "STEP_FACTOR", factor):
            by_factor[factor] = [[trial for trial, _ in _trials(series)] for series in every]

    def fitted_without(left_out: int) -> float:
        """The least factor whose range holds nine times in ten on the other series."""
        others = {f: [t for n, own in enumerate(all_) if n != left_out for t in own] for f, all_ in by_factor.items()}
        holding = (f for f, trials in others.items() if np.mean([t[0] <= t[3] <= t[2] for t in trials]) >= 0.9)
        return next(holding, _STEP_FACTORS[-1])

    held_out = [trial for number in range(len(every)) for trial in by_factor[fitted_without(number)][number]]
    ours, plain = zip(*(pair for series in every for pair in _trials(series)), strict=True)
    yield f"each series left out of the fit, {_summary(held_out)}"
    yield f"the forecast, with a factor of {STEP_FACTOR}, {_summary(list(ours))}"
    yield f"the last week repeated, times or over 1.5, {_summary(list(plain))}"


def _trials(series: pl.DataFrame) -> Iterator[tuple[Trial, Trial]]:
    """Ours, and the last week repeated."""
    rows = series.sort("day").select(
        pl.col("day").cast(pl.Int64), workload="series", period=0, units="value", list_usd="value"
    )
    days, values = rows["day"].to_list(), rows["list_usd"].to_numpy()
    for today in range(_FIRST_ORIGIN_DAYS, len(days) - MONTH_DAYS + 1):
        actual, repeated = values[today : today + MONTH_DAYS].sum(), values[today - 7 : today].mean() * MONTH_DAYS
        ours = _forecast(rows[:today], range(days[0], days[today]), {})
        yield (*ours, actual), (repeated / 1.5, repeated, repeated * 1.5, actual)
