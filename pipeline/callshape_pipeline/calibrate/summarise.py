"""Makes one row, a summary, of units that are alike in all that decides whether they show a figure.

A summary has its units' `count` and their means. Every figure is a ratio of sums, so it comes out as it would unit by
unit. For intervals and changes a summary also has their moments, and for percentiles a histogram. The sums run in
NumPy, in the order of the rows, so that they are the same on every run.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from callshape_pipeline.calibrate.spread import PAIRS, TRIPLES, VARYING
from callshape_pipeline.stats.arrays import Integers, Values
from callshape_schemas.causes import LeftOut
from callshape_schemas.thresholds import MIN_RUNAWAY_USD

_MEANS = (
    *VARYING,
    *("main_turns", "depth", "call_count", "served_calls", "errored_calls", "first_input", "cache_writes"),
    *("input_without_cache", "cost_usd", "embedding_usd", "most_saving_usd", "most_premium_usd", "confirmed_usd"),
    *("calls_without_price", "unpriced_input", "blank_calls"),
)
_GREATEST = ("last_start_ns", "end_ns", "max_input")
_OF_ONE_UNIT = ("unit_id", "first_call_day", "last_call_day", "position")
# Units are also told apart by which of their means are unknown, and by which of these are 0.
_ZERO_OR_NOT = (
    *("answered", "call_count", "input_tokens", "input_with_cache", "input_without_cache"),
    *("calls_without_price", "unpriced_input", "blank_calls"),
)
_LINE_MEANS = ("calls", "input_tokens", "output_tokens", "cache_reads", "cache_writes", "cost_usd")

MAX_EXACT_UNITS = 200  # of a summary, whose histogram of costs has each one's own
COST_BUCKET_RATIO = 1.01  # in a larger summary, between the ends of a bucket


class _Groups:
    """The groups of rows that have the same keys, numbered in the order of their first rows."""

    def __init__(self, keys: pl.DataFrame) -> None:
        hashes = keys.hash_rows()
        self.of_row: Integers = hashes.to_arrow().dictionary_encode().indices.to_numpy().astype(np.int64)
        self.firsts: Integers = hashes.arg_unique().to_numpy()
        self.sizes = np.bincount(self.of_row)

    def sums(self, values: Values) -> Values:
        return np.bincount(self.of_row, values, len(self.sizes)).astype(np.float64)


def summarise(units: pl.DataFrame, lines: pl.DataFrame, *, one_by_one: bool = False) -> pl.DataFrame:
    """`units` are rows of summaries/unit_measures.sql, in order of time; `lines` those of list_unit_models.sql."""
    shared = [name for name in units.columns if name not in (*_MEANS, *_GREATEST, *_OF_ONE_UNIT, "start_ns")]
    # What a pending unit will come to is judged by what it has so far, so it stays alone.
    stays_alone = pl.lit(one_by_one) | (pl.col("left_out") == LeftOut.PENDING.value)
    groups = _Groups(
        units.select(
            *shared,
            pl.col(*_MEANS, "max_input").is_null().name.suffix(" is unknown"),
            (pl.col(_ZERO_OR_NOT) > 0).name.suffix(" is some"),
            pl.col("main_turns").clip(0, 2),
            # Costly units are kept apart by size, so that a runaway can be left out of the search for changes.
            pl.when(pl.col("priced_usd") >= MIN_RUNAWAY_USD).then(pl.col("priced_usd").log(2).floor()).alias("size"),
            pl.when(stays_alone).then("position"),
        )
    )
    columns = {name: units[name].to_numpy() for name in _MEANS}
    means = {name: groups.sums(values) / groups.sizes for name, values in columns.items()}
    greatest = units.group_by(pl.Series("group", groups.of_row)).agg(pl.col(_GREATEST).max()).sort("group")
    cost = columns["priced_usd"]
    bucket = np.round(np.log(np.maximum(cost, 1e-300)) / np.log(COST_BUCKET_RATIO))
    return units.select(pl.col(*shared, "start_ns").gather(groups.firsts)).with_columns(
        *greatest.drop("group"),
        *(pl.Series(name, values, nan_to_null=True) for name, values in means.items()),
        count=groups.sizes.astype(np.float64),
        moments=_moments(groups, columns, means),
        turns_histogram=_histogram(groups, columns["turns"], columns["turns"]),
        cost_histogram=_histogram(groups, cost, np.where(groups.sizes[groups.of_row] > MAX_EXACT_UNITS, bucket, cost)),
        lines=_lines(groups, lines),
    )


def _moments(groups: _Groups, columns: dict[str, Values], means: dict[str, Values]) -> pl.Series:
    """The central moments of spread.py's PAIRS and TRIPLES. Empty for a single unit."""
    order = np.argsort(groups.of_row, kind="stable")
    off = {name: np.nan_to_num(columns[name] - means[name][groups.of_row])[order] for name in VARYING}
    starts, has_several = groups.sizes.cumsum() - groups.sizes, groups.sizes > 1

    def moment(names: Sequence[str]) -> Values:
        product = off[names[0]] * off[names[1]] * (off[names[2]] if names[2:] else 1)
        found: Values = (np.add.reduceat(product, starts) / groups.sizes)[has_several]
        return found

    moments = np.stack([moment(names) for names in (*PAIRS, *TRIPLES)], axis=1)
    return _lists(pa.array(moments.ravel()), has_several * moments.shape[1])


def _histogram(groups: _Groups, values: Values, buckets: Values) -> pl.Series:
    """For each bucket of each summary, the mean and the share of its units. Empty for a single unit."""
    rows = np.flatnonzero((groups.sizes[groups.of_row] > 1) & np.isfinite(values))
    bars = _Groups(pl.DataFrame({"group": groups.of_row[rows], "bucket": buckets[rows]}))
    group = groups.of_row[rows][bars.firsts]
    found = pl.DataFrame({"value": bars.sums(values[rows]) / bars.sizes, "share": bars.sizes / groups.sizes[group]})
    return _by_group(found, group, len(groups.sizes))


def _lines(groups: _Groups, lines: pl.DataFrame) -> pl.Series:
    """What the mean unit of each summary used of each model."""
    group = groups.of_row[lines["position"].to_numpy()]
    names = lines.drop("position", *_LINE_MEANS)
    alike = _Groups(names.with_columns(group=group, is_priced=lines["cost_usd"].is_not_null()))
    sizes = groups.sizes[group[alike.firsts]]
    means = (pl.Series(name, alike.sums(lines[name].to_numpy()) / sizes, nan_to_null=True) for name in _LINE_MEANS)
    return _by_group(names[alike.firsts].with_columns(*means), group[alike.firsts], len(groups.sizes))


def _by_group(rows: pl.DataFrame, group: Integers, groups: int) -> pl.Series:
    in_order = rows[np.argsort(group, kind="stable")].to_struct().rechunk().to_arrow()
    return _lists(in_order, np.bincount(group, minlength=groups))


def _lists(values: pa.Array, sizes: Integers) -> pl.Series:
    return pl.Series(pa.LargeListArray.from_arrays(np.concatenate([[0], sizes.cumsum()]), values))
