"""Runs steps of Polars expressions on spans. Those that read only names are run once for each distinct set of names.

A batch of 20,000 spans has a few hundred such sets, so this spares most of the work on text.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from callshape_pipeline.ingest.formats.columns import Indices

Steps = list[list[pl.Expr]]  # each adds or replaces columns, and the last selects the result's

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # an odd multiplier, to fold several numbers into one hash


class Plan(NamedTuple):
    names: list[str]  # the input columns whose values repeat
    per_set: Steps
    per_span: Steps
    passed_on: list[str]  # what the steps for each span read of those for each set


def plan_for(steps: Steps, names: Iterable[str]) -> Plan:
    """Splits the steps by what each expression reads.

    A step for each span gets the last version of a column that the steps for each set have written twice.
    """
    plan, repeating, passed_on = Plan(sorted(names), [], [], []), set(names), set[str]()
    for step in steps:
        plan.per_set.append([])
        plan.per_span.append([])
        for expression in step:
            read = set(expression.meta.root_names())
            (plan.per_set if read and read <= repeating else plan.per_span)[-1].append(expression)
            passed_on |= set() if read <= repeating else read & repeating
        repeating -= {expression.meta.output_name() for expression in plan.per_span[-1]}
        repeating |= {expression.meta.output_name() for expression in plan.per_set[-1]}
    plan.per_set[-1].append(pl.col(passed_on).name.prefix("+"))
    return plan._replace(passed_on=sorted(passed_on))


def run_plan(plan: Plan, spans: pl.DataFrame, texts: pl.Series, places: dict[str, Indices]) -> pl.DataFrame:
    """The input is `spans`, and a column of `texts` for each of `places`."""
    own_names = [name for name in plan.names if name not in places]
    hashes = spans.select(own_names).hash_rows().to_numpy().copy()
    for name in places.keys() & plan.names:
        hashes = hashes * _MIXER + places[name].astype(np.uint64)
    set_of = pa.array(hashes).dictionary_encode().indices.to_numpy()
    examples = np.zeros(set_of.max(initial=-1) + 1, np.uint32)
    examples[set_of] = np.arange(len(set_of))

    sets = spans.select(own_names)[examples]
    sets = sets.hstack([texts.gather(places[name][examples]).alias(name) for name in places.keys() & plan.names])
    of_sets = _run(sets, plan.per_set)[set_of]
    others = [texts.gather(places[name]).alias(name) for name in places.keys() - plan.names]
    passed_on = [of_sets.drop_in_place(f"+{name}").alias(name) for name in plan.passed_on]
    return _run(spans.drop(own_names).hstack([*others, *passed_on]), plan.per_span).hstack(of_sets)


def _run(frame: pl.DataFrame, steps: Steps) -> pl.DataFrame:
    lazy = frame.lazy()
    for step in filter(None, steps[:-1]):
        lazy = lazy.with_columns(step)
    return lazy.select(steps[-1]).collect(engine="in-memory", optimizations=pl.QueryOptFlags.none())
