"""What one success consumes. Cost is linear in these, so they keep the spread that mean turns lose."""

import polars as pl

from callshape.pipeline.calibrate.figures import KNOWN_OUTCOME, SUCCEEDED, Definition, observe, quantile, rounded
from callshape.pipeline.calibrate.ladder import Standing, standing
from callshape.schemas.table import Amount, Rates, Spend, Usage

col = pl.col
_CAN_SHOW = KNOWN_OUTCOME & (col("turns") + col("input_tokens") + col("output_tokens")).is_not_null()
_LACK = "lack an outcome or token counts"


def usage_standing(candidates: pl.DataFrame, floor: int) -> Standing:
    return standing(candidates, _CAN_SHOW, _LACK, floor)


def usage(stand: Standing, rates: Rates | None) -> Usage | None:
    units = stand.units
    calls, inputs, outputs = (_per_success(units, name) for name in ("answered", "input_tokens", "output_tokens"))
    first = _ratio(units, col("first_input").fill_null(0), col("answered") > 0)
    if calls is None or inputs is None or outputs is None or first is None:
        return None
    priced = units["embedding_usd"].null_count() == 0
    return Usage(
        basis=stand.basis,
        n=units.height,
        calls=calls,
        input_tokens=inputs,
        output_tokens=outputs,
        first_input_tokens=first,
        carried_tokens=round(inputs.value - calls.value * first, 3) + 0.0,
        mean_depth=_ratio(units, col("answered").cast(pl.Float64) * (col("answered") - 1) / 2, col("answered")) or 0,
        max_input_tokens=units.select(col("max_input").max()).item(),
        success_rate=_ratio(units, SUCCEEDED, pl.lit(1)) or 0,
        cache_read_share=_cache_share(units, "cache_read_tokens"),
        cache_write_share=_cache_share(units, "cache_write_tokens"),
        embedding_usd=_ratio(units, col("embedding_usd"), SUCCEEDED) if priced else None,
        rates=rates,
    )


def spend(units: pl.DataFrame) -> Spend | None:
    if units.is_empty():
        return None
    return Spend(
        p50_usd=quantile(units["cost_usd"], units["weight"], 0.5),
        p95_usd=quantile(units["cost_usd"], units["weight"], 0.95),
        total_usd=rounded(_sum(units, col("cost_usd"))),
        failures_usd=rounded(_sum(units, col("cost_usd") * ~SUCCEEDED)),
    )


def call_error_rate(units: pl.DataFrame) -> float | None:
    return _ratio(units, col("errored_calls"), col("call_count"))


def _per_success(units: pl.DataFrame, name: str) -> Amount | None:
    value, _, interval = observe(Definition(col(name), SUCCEEDED, _CAN_SHOW, "amount", _LACK), units)
    low, high = interval[:2] if interval else (None, None)
    return None if value is None else Amount(value=value, low=low, high=high)


def _cache_share(units: pl.DataFrame, name: str) -> float | None:
    return _ratio(units.drop_nulls(name), col(name), col("input_tokens"))


def _sum(units: pl.DataFrame, values: pl.Expr) -> float:
    return float(units.select(col("weight") * values).to_series().to_numpy().sum())


def _ratio(units: pl.DataFrame, top: pl.Expr, bottom: pl.Expr) -> float | None:
    total = _sum(units, bottom)
    return rounded(_sum(units, top) / total) if total else None
