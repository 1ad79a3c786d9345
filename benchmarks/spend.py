"""How near the forecast of 30 days' spend comes, and how often its range holds."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.changes import FIRST_DAY, WEEKDAY_UNITS, WINDOW_DAYS, agent_days, nightly_changes
from callshape.pipeline.calibrate.units import Traffic
from callshape.pipeline.core.clock import DAY_NS, nanoseconds
from callshape.pipeline.spend.daily import cost_changes, daily_of
from callshape.pipeline.spend.forecast import MONTH_DAYS, fit_model, forecast

_COMPANIES = 400


def forecast_and_actual(rng: np.random.Generator, *, with_change: bool) -> tuple[float, float, float, float]:
    """The low end, the value and the high end of the forecast of a company of three workloads, and its actual spend."""
    as_of_ns, frames, changes, actual = (FIRST_DAY + WINDOW_DAYS) * DAY_NS, [], {}, 0.0
    for number, volume in enumerate(rng.choice(WEEKDAY_UNITS, 3)):
        cause = str(rng.choice(["turns", "tokens", "volume"])) if with_change and not number else ""
        traffic = agent_days(rng, WINDOW_DAYS + MONTH_DAYS, volume, cause, int(rng.integers(10, WINDOW_DAYS - 2)))
        changes[str(number)] = found = nightly_changes(traffic, WINDOW_DAYS)
        starts = [nanoseconds(change.since) for change in cost_changes(found)]
        frames.append(_unit_days(traffic, starts, as_of_ns).with_columns(workload=pl.lit(str(number))))
        actual += traffic.units.cost_usd[traffic.units.start_ns >= as_of_ns].sum()
    periods = 1 + max(map(len, changes.values()))
    made = forecast(
        fit_model(daily_of(pl.concat(frames), as_of_ns, range(FIRST_DAY, FIRST_DAY + WINDOW_DAYS), periods), changes)
    )
    return made.low or 0, made.value or 0, made.high or 0, actual


def _unit_days(traffic: Traffic, starts: list[int], as_of_ns: int) -> pl.DataFrame:
    """As sql/spend/list_workload_days.sql."""
    time = traffic.units.start_ns
    units = pl.DataFrame({"ns": time, "usd": traffic.units.cost_usd, "period": np.searchsorted(starts, time, "right")})
    return (
        units.filter(pl.col("ns") < as_of_ns)
        .group_by("period", day=pl.col("ns") // DAY_NS)
        .agg(units=pl.len(), list_usd=pl.sum("usd"))
        .with_columns(calls="units", unpriced_calls=0, effective_usd="list_usd", confirmed_usd=0.0)
    )


def forecast_error(scratch: Path) -> Iterator[str]:
    rng = np.random.default_rng(0)
    for with_change in (False, True):
        low, value, high, actual = np.array(
            [forecast_and_actual(rng, with_change=with_change) for _ in range(_COMPANIES)]
        ).T
        error, holds = np.median(abs(value / actual - 1)), np.mean((low <= actual) & (actual <= high))
        yield (
            f"{'one workload has doubled' if with_change else 'steady'}: median error {error:.1%}; "
            f"the range holds {holds:.1%}, and reaches {np.median(high / value - 1):.0%} each way"
        )
