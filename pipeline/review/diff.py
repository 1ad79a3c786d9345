"""What moved between two versions, and what a change in cost is made of."""

from collections.abc import Iterator
from itertools import permutations
from statistics import fmean
from typing import NamedTuple

from callshape.pipeline.pricing.formula import comparison_rates, mean_output, token_cost
from callshape.schemas.priors import COST_FIGURE
from callshape.schemas.results import Change, Move
from callshape.schemas.table import Figure, Rates, Row, Table, Usage


class _Factors(NamedTuple):
    """Cost per success, in parts that can change on their own."""

    turns: tuple[float, float]  # calls per unit; their mean depth, so that longer runs own the context they carry
    tokens: tuple[float, float, float]  # first input; growth per turn; output
    cache: tuple[float, float]
    failures: float
    price: tuple[Rates, float]  # the main model's; and the factor for other models, tiers and billed amounts

    def cost(self) -> float:
        (calls, depth), (first, growth, output), (rates, scale) = self.turns, self.tokens, self.price
        per_unit = token_cost(rates, calls, calls * (first + growth * depth), calls * output, *self.cache)
        return scale * per_unit / self.failures


def diff(before: Table, after: Table) -> list[Change]:
    changes = []
    for old in before.patterns:
        new = after.row(old.pattern)
        costs = [row.figures[COST_FIGURE].value for row in (old, new)]
        moves = list(_moves(old, new))
        if moves or costs[0] != costs[1]:
            causes = _causes(old, new)
            changes.append(
                Change(
                    pattern=old.pattern,
                    moves=moves,
                    cost_before_usd=costs[0],
                    cost_after_usd=costs[1],
                    causes_usd=causes,
                )
            )
    return changes


def _moves(old: Row, new: Row) -> Iterator[Move]:
    for name, was in old.figures.items():
        now = new.figures[name]
        if was.basis != now.basis or (now.basis != "heuristic" and _outside(now, was) and _outside(was, now)):
            yield Move(
                figure=name,
                before=was.value,
                after=now.value,
                before_basis=was.basis,
                after_basis=now.basis,
                workload=None if "heuristic" in (was.basis, now.basis) else _prime_mover(name, old, new),
            )


def _outside(figure: Figure, other: Figure) -> bool:
    if figure.value is None or other.low is None or other.high is None:
        return figure.value != other.value and figure.low is not None
    return not other.low <= figure.value <= other.high


def _prime_mover(name: str, old: Row, new: Row) -> str | None:
    """The workload whose pull on the figure, its share times its distance from the old value, changed most."""
    base, pulls = old.figures[name].value or 0, dict[str, float]()
    for sign, row in ((-1, old), (1, new)):
        for workload in row.workloads:
            if (value := workload.observed[name]) is not None:
                pulls[workload.name] = pulls.get(workload.name, 0) + sign * workload.share * (value - base)
    direction = 1 if (new.figures[name].value or 0) > base else -1
    return max(pulls, key=lambda workload: direction * pulls[workload], default=None)


def _causes(old: Row, new: Row) -> dict[str, float]:
    """Shapley values: each factor's effect, averaged over every order of changing them."""
    costs = [row.figures[COST_FIGURE].value for row in (old, new)]
    if not (old.usage and new.usage and costs[0] and costs[1]):
        return {}
    start, end = _factors(old.usage, new.usage, costs[0]), _factors(new.usage, old.usage, costs[1])
    effects: dict[str, list[float]] = {name: [] for name in _Factors._fields}
    for order in permutations(_Factors._fields):
        state = start
        for name in order:
            changed = state._replace(**{name: getattr(end, name)})
            effects[name].append(changed.cost() - state.cost())
            state = changed
    return {name: round(fmean(values), 12) + 0.0 for name, values in effects.items()}


def _factors(usage: Usage, other: Usage, cost: float) -> _Factors:
    grown = usage if usage.mean_depth else other  # one-turn units show no growth, so it cannot have changed
    growth = grown.carried_tokens / grown.calls.value / grown.mean_depth if grown.mean_depth else 0
    factors = _Factors(
        turns=(usage.calls.value * usage.success_rate, usage.mean_depth),
        tokens=(usage.first_input_tokens, growth, mean_output(usage)),
        cache=(usage.cache_read_share or 0, usage.cache_write_share or 0),
        failures=usage.success_rate,
        price=(comparison_rates(usage), 1),
    )
    return factors._replace(price=(factors.price[0], cost / (factors.cost() or cost)))
