"""Reads the recorded calls as sets of like calls, and prices them: as they ran, or as a lever has altered them."""

from itertools import groupby
from typing import NamedTuple

import polars as pl

from callshape_pipeline.calibrate.summaries import batch_parameters, batches_of
from callshape_pipeline.calibrate.window import Window
from callshape_pipeline.store.database import Database, execute, query, transaction
from callshape_pipeline.transform.build import BATCH_UNITS


class Stretch(NamedTuple):
    """Some days of one workload, to be priced as of one time."""

    stretch: str
    workload: str
    first_day: int
    end_day: int
    priced_ns: int


def _refresh_like_calls(db: Database, org: str) -> None:
    """Sums anew the calls of the days whose units have changed. That is costly, so it waits until they are read."""
    stale = query(db, "money/savings/list_stale_days", org=org)
    for days, batches in groupby(batches_of(stale, BATCH_UNITS), lambda own: own.days):
        with transaction(db):
            [call_days] = query(db, "money/savings/clear_days", org=org, days=days).to_dicts()
            for batch in batches:
                execute(db, "money/savings/add_like_calls", org=org, **batch_parameters(batch), **call_days)


def load_calls(
    db: Database, window: Window, stretches: list[Stretch], runaways: list[str], *, by_day: bool = False
) -> pl.DataFrame:
    """The columns of savings/list_calls.sql, and `usd`: what each set costs at billed rates, weighted for sampling."""
    _refresh_like_calls(db, window.org)
    given = {"stretches": pl.DataFrame(stretches, Stretch.__annotations__, orient="row")}
    given["runaways"] = pl.DataFrame({"unit_id": runaways}, {"unit_id": pl.String})
    calls = query(db, "money/savings/list_calls", given, by_day=by_day, **window.change_lookback.parameters)
    calls = calls.with_columns(_list_prices(db, calls)).with_row_index("set")
    listed = pl.when("has_list_price").then(pl.coalesce("token_usd", "list_usd")).otherwise("list_usd")
    calls = calls.with_columns(call_usd=listed * pl.col("billed_share"))
    return calls.with_columns(usd=pl.col("call_usd") * pl.col("calls") * pl.col("weight")).drop_nulls("usd")


def repriced(db: Database, altered: pl.DataFrame) -> pl.DataFrame:
    """What a call is paid moves in proportion to its list price, so a discount or a stated charge carries over."""
    prices = _list_prices(db, altered)
    ratio = (prices["token_usd"] / altered["token_usd"]).fill_nan(1).fill_null(1)
    lacks_price = (prices["lacks_tier"] & ~altered["lacks_tier"]) | (
        prices["lacks_hour_cache"] & ~altered["lacks_hour_cache"]
    )
    calls = altered.with_columns(*prices, call_usd=pl.col("call_usd") * ratio).filter(~lacks_price)
    return calls.with_columns(usd=pl.col("call_usd") * pl.col("calls") * pl.col("weight"))


def _list_prices(db: Database, calls: pl.DataFrame) -> pl.DataFrame:
    unpriced = calls.drop("token_usd", "lacks_tier", strict=False).with_row_index("place")
    return query(db, "money/savings/price", {"calls": unpriced})
