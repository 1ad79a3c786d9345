"""A window's summaries of units as NumPy arrays. NumPy is quick on many small groups, such as workloads."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from callshape_pipeline.calibrate.spread import Spread
from callshape_pipeline.stats.arrays import Integers, Mask, Values
from callshape_schemas.causes import LOST_UNITS, LeftOut

Selection = Mask | Integers | slice


class Names:
    """A column of text, as an index into its distinct values."""

    def __init__(self, codes: Integers, names: list[Any]) -> None:
        self.codes, self.names = codes, names

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> "Names":
        encoded = column.combine_chunks().dictionary_encode(null_encoding="encode")
        return cls(encoded.indices.to_numpy(), encoded.dictionary.to_pylist())

    def __getitem__(self, selection: Selection) -> "Names":
        return Names(self.codes[selection], self.names)

    def is_in(self, *wanted: str | None) -> Mask:
        return np.array([name in wanted for name in self.names], bool)[self.codes]

    def with_value(self, where: Mask, name: str) -> "Names":
        names = self.names if name in self.names else [*self.names, name]
        return Names(np.where(where, names.index(name), self.codes), names)

    def tally(self, times: Values | None = None) -> dict[str, int]:
        """How often each value occurs, by name, where each row counts so many `times`. Nulls are left out."""
        codes, places = np.unique(self.codes, return_inverse=True)
        counts = np.bincount(places, times).astype(np.int64)
        found = ((self.names[code], count) for code, count in zip(codes.tolist(), counts.tolist(), strict=True))
        return dict(sorted((name, count) for name, count in found if name is not None and count))

    def groups(self) -> Iterator[tuple[Any, Integers | slice]]:
        """Each value, and where it is. A slice where possible, since that copies nothing."""
        order = np.argsort(self.codes, kind="stable")
        for places in np.split(order, np.flatnonzero(np.diff(self.codes[order])) + 1) if len(order) else []:
            is_run = places[-1] - places[0] + 1 == len(places)
            yield self.names[self.codes[places[0]]], slice(places[0], places[-1] + 1) if is_run else places


@dataclass(frozen=True)
class Columns:
    """Arrays of one length."""

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        return cls(**{field.name: _column(table, field.name, field.type) for field in fields(cls)})

    def __getitem__(self, selection: Selection) -> Self:
        return type(self)(**{name: column[selection] for name, column in vars(self).items()})


@dataclass(frozen=True)
class Summaries(Columns):
    """Each row stands for `count` units, and has their means: see summarise.py, and units/units.sql."""

    position: Integers  # in the order of loading, by which ModelLines refer to a unit
    workload: Names
    pattern: Names
    service: Names
    service_version: Names
    left_out: Names
    outcome_source: Names
    main_family: Names
    main_model: Names
    unpriced_charge: Names
    count: Values
    spread: Spread
    start_ns: Integers  # of the first of them
    last_start_ns: Integers
    end_ns: Integers
    is_young: Mask  # a keyed unit that may still grow
    weight: Values  # how many units they stand for together, under sampling
    is_inferred: Mask
    success: Values  # 1 or 0; or, for an unjudged unit beside a sample of labels, its chance
    own_success: Values  # without any label
    is_labelled: Mask
    is_in_label_sample: Mask
    is_audit: Mask  # people judged it, as part of a random sample
    judge_success: Values  # the verdict of the most trusted method but people
    is_in_judges_sample: Mask
    needs_audit: Mask  # its label is a model's or a heuristic's
    fragment: Names  # why it may be only a piece of some work
    turns: Values
    answered: Values
    main_turns: Values
    reruns: Values
    retries: Values
    call_count: Values
    errored_calls: Values
    first_input: Values
    growth: Values  # the slope that gives the main thread its input
    depth: Values  # the turns that came before each turn, added up
    max_input: Values
    input_tokens: Values
    output_tokens: Values
    cache_reads: Values  # on the input that has cache counts
    cache_writes: Values
    input_with_cache: Values
    input_without_cache: Values
    cost_usd: Values
    embedding_usd: Values
    priced_usd: Values  # of the calls that have a price, where `cost_usd` is unknown
    most_saving_usd: Values
    most_premium_usd: Values
    calls_without_price: Values
    unpriced_input: Values
    blank_calls: Values
    confirmed_usd: Values  # the part of the cost that spans gave as billed, or that is at billed rates
    discount_usd: Values  # what billed rates took off
    assumes_cache: Mask

    def __len__(self) -> int:
        return len(self.weight)

    def number(self, where: Mask | slice = slice(None)) -> int:
        """How many real units these rows are of."""
        return int(self.count[where].sum())

    @property
    def is_counted(self) -> Mask:
        return self.left_out.is_in(None)

    @property
    def is_lost(self) -> Mask:
        """It would have been a unit, had all its spans been kept."""
        return self.left_out.is_in(*LOST_UNITS)

    @property
    def is_pending(self) -> Mask:
        return self.left_out.is_in(LeftOut.PENDING)


@dataclass(frozen=True)
class ModelLines(Columns):
    """What the mean unit of each summary used of each model, in order of position."""

    position: Integers
    kind: Names
    endpoint: Names
    model: Names
    family: Names
    price_entry: Names
    above_tokens: Integers
    is_main: Mask
    calls: Values
    input_tokens: Values
    output_tokens: Values
    cache_reads: Values
    cache_writes: Values
    cost_usd: Values

    def of_units(self, units: Summaries) -> tuple["ModelLines", Integers]:
        """These units' lines, and for each line the index of its unit among them."""
        starts, ends = (self.position.searchsorted(units.position, side) for side in ("left", "right"))
        sizes = ends - starts
        unit_of_line = np.repeat(np.arange(len(units)), sizes)
        return self[np.arange(len(unit_of_line)) + np.repeat(starts - (sizes.cumsum() - sizes), sizes)], unit_of_line


class Traffic(NamedTuple):
    units: Summaries
    lines: ModelLines

    @classmethod
    def of(cls, summaries: pl.DataFrame) -> "Traffic":
        """From the rows that summarise.py makes, as a window sees them."""
        table = (
            summaries.sort("pattern", "workload", "start_ns", maintain_order=True)
            .with_row_index("position")
            .with_columns(
                weight=pl.col("count") * pl.col("unit_weight"), is_inferred=pl.col("pattern_source") == "inferred"
            )
        )
        lines = (
            table.select("position", "lines").filter(pl.col("lines").list.len() > 0).explode("lines").unnest("lines")
        )
        return cls(Summaries.of(table.drop("lines").to_arrow()), ModelLines.of(lines.to_arrow()))


def by_workload(units: Summaries, values: Values | Mask) -> Values:
    """For each unit, the sum of `values` over its workload. Unknown values add nothing."""
    codes = units.workload.codes - units.workload.codes.min(initial=len(units.workload.names))
    sums: Values = np.bincount(codes, np.nan_to_num(values))[codes].astype(np.float64)
    return sums


def _column(table: pa.Table, name: str, kind: object) -> Names | Spread | NDArray[Any]:
    if kind is Spread:
        return Spread.of(table)
    column = table[name]
    if kind is Names:
        return Names.of(column)
    if kind is Mask:
        return np.asarray(pc.fill_null(column, False))
    return np.asarray(column.cast(pa.int64() if kind is Integers else pa.float64(), safe=False))
