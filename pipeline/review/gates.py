"""`check` and `compare`: decisions from intervals. Without enough evidence they decide nothing."""

import math
from typing import Literal, NamedTuple

import polars as pl

from callshape.pipeline.calibrate import ladder
from callshape.pipeline.calibrate.window import window_of, window_units
from callshape.pipeline.core.errors import UsageError
from callshape.pipeline.store.database import Database, query
from callshape.schemas.names import unknown_name
from callshape.schemas.priors import COST_FIGURE, MIN_COVERAGE, MIN_SUPPORT
from callshape.schemas.table import Figure, Table


class Verdict(NamedTuple):
    result: Literal["within", "past", "not enforced"]
    why: str


class Side(NamedTuple):
    name: str
    cost: Figure
    failure: Figure


class Comparison(NamedTuple):
    sides: tuple[Side, Side]
    winner: str | None
    is_resolved: bool
    why: str


def check(figure: Figure, limit: float) -> Verdict:
    if doubt := _doubt(figure):
        return Verdict("not enforced", doubt)
    assert figure.low is not None and figure.high is not None
    interval = f"its interval, {figure.low:.4g} to {figure.high:.4g},"
    if figure.high <= limit:
        return Verdict("within", f"{interval} is within the limit")
    if figure.low > limit:
        return Verdict("past", f"{interval} is past the limit")
    return Verdict("not enforced", f"{interval} straddles the limit")


def compare(db: Database, table: Table, names: tuple[str, str], max_failure_rate: float) -> Comparison:
    """Two workloads, or two models, over the table's window."""
    units = window_units(db, window_of(table), of_any_model=True).filter(ladder.COUNTS | ladder.MISSING)
    units = units.join(query(db, "review/main_models", org=table.org), "unit_id", "left", maintain_order="left")
    one, other = (_side(name, units, table.floor) for name in names)
    return Comparison((one, other), *_decide(one, other, max_failure_rate, table.floor))


def _doubt(figure: Figure) -> str | None:
    if figure.basis == "heuristic":
        return f"it is heuristic: {figure.reason}"
    if "pooled" in figure.flags:
        return "it is pooled from other orgs, and says nothing of your traffic"
    if (figure.coverage or 0) < MIN_COVERAGE:
        return f"it covers only {figure.coverage or 0:.0%} of units: {figure.reason}"
    if figure.low is None or figure.high is None:
        return f"fewer than {MIN_SUPPORT} units are in its denominator, so it has no interval"
    return None


def _side(name: str, units: pl.DataFrame, floor: int) -> Side:
    own = units.filter(workload=name)
    if own.is_empty():
        own = units.filter((pl.col("model") == name) | (pl.col("family") == name))
    if own.is_empty():
        known = sorted({*units["workload"], *units["family"].drop_nulls()})
        raise UsageError(unknown_name("workload or model", name, known))
    # Neither figure is read against a prior here, so any pattern will do.
    cost, failure = (
        ladder.figure(figure, "rag", ladder.figure_standing(figure, own, floor))
        for figure in (COST_FIGURE, "failure_rate")
    )
    return Side(name, cost, failure)


def _decide(one: Side, other: Side, ceiling: float, floor: int) -> tuple[str | None, bool, str]:
    verdicts = {side.name: check(side.failure, ceiling) for side in (one, other)}
    allowed = [side for side in (one, other) if verdicts[side.name].result != "past"]
    if not allowed:
        return None, True, f"both fail more often than {ceiling:.0%}"
    for side in allowed:
        if doubt := _doubt(side.cost) if len(allowed) == 2 else None:
            return None, False, f"the cost of {side.name} cannot be judged, since {doubt}"
    best = min(allowed, key=lambda side: side.cost.observed or 0)
    if len(allowed) == 2:
        dearer = other if best is one else one
        if (best.cost.high or 0) >= (dearer.cost.low or 0):
            gap = (dearer.cost.observed or 0) - (best.cost.observed or 0)
            reach = (best.cost.high or 0) - (dearer.cost.low or 0) + gap
            return (
                None,
                False,
                f"their cost intervals overlap: {_more(min(best.cost.n, dearer.cost.n), reach, gap)} of each",
            )
    if verdicts[best.name].result != "within":
        rate = best.failure
        gap = abs(ceiling - (rate.observed or 0))
        wanted = _more(rate.n, ((rate.high or 1) - (rate.low or 0)) / 2, gap, at_least=floor - rate.n)
        return (None, False, f"{best.name} may be over the failure ceiling, since {verdicts[best.name].why}: {wanted}")
    return (
        best.name,
        True,
        "it is cheaper per success" if len(allowed) == 2 else "only it is under the failure ceiling",
    )


def _more(n: int, reach: float, gap: float, at_least: int = 1) -> str:
    """How many more traces would shrink `reach` to `gap`, given that intervals shrink with the root of n."""
    if gap <= 1e-3 * reach:
        return "no feasible number of traces would tell"
    return f"it needs about {max(at_least, 1, math.ceil(n * ((reach / gap) ** 2 - 1))):,} more traces"
