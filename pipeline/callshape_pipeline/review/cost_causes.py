"""Splits a change in cost per success into its causes, as Shapley values."""

from functools import cache
from itertools import combinations
from math import comb
from typing import NamedTuple

from callshape_pipeline.pricing.formula import TYPICAL_RATES, line_cost, token_cost
from callshape_schemas.priors import COST_FIGURE
from callshape_schemas.table import ModelUsage, Rates, Row, Usage

# A price entry, whether it is the main model, and a size of call.
_Line = tuple[str, bool, int]


class _Mix(NamedTuple):
    shares: dict[_Line, tuple[float, float, float]]  # of the calls, the input and the output
    rest: float = 1  # the factor for what the lines do not explain, such as embeddings


class _Factors(NamedTuple):
    """Cost per success, in parts that can change on their own."""

    turns: tuple[float, float]  # calls per unit; their mean depth, so that longer runs own the context they carry
    tokens: tuple[float, float, float]  # first input; growth per turn; output
    cache: dict[_Line, tuple[float, float]]  # the shares of the input that are read and written
    failures: float  # the success rate
    price: dict[_Line, tuple[Rates, float]]  # list rates, and the factor from those to what was billed
    mix: _Mix  # how the work is spread over models and sizes of call

    def cost(self) -> float:
        (calls, depth), (first, growth, output) = self.turns, self.tokens
        amounts = (calls, calls * (first + growth * depth), calls * output)
        per_unit = 0.0
        for line, shares in self.mix.shares.items():
            own_calls, inputs, outputs = (amount * share for amount, share in zip(amounts, shares, strict=True))
            rates, billed = self.price[line]
            per_unit += billed * token_cost(rates, own_calls, inputs, outputs, *self.cache[line])
        return self.mix.rest * per_unit / self.failures


def cost_causes(old: Row, new: Row, success_rates: tuple[float, float] | None = None) -> dict[str, float]:
    """Each factor's effect in dollars, averaged over every order of changing them. They add up to the change.

    `success_rates` are those that the two costs rest on, where they are not the rows' own.
    """
    before, after = (row.figures[COST_FIGURE].value for row in (old, new))
    if not (old.usage and new.usage and before and after):
        return {}
    old_rate, new_rate = success_rates or (old.usage.success_rate, new.usage.success_rate)
    start, end = _factors(old.usage, new.usage, before, old_rate), _factors(new.usage, old.usage, after, new_rate)
    # A model that only one version has keeps its price, so that coming and going is all `mix`.
    start, end = start._replace(price=end.price | start.price), end._replace(price=start.price | end.price)

    @cache
    def cost(changed: frozenset[str]) -> float:
        return start._replace(**{name: getattr(end, name) for name in changed}).cost()

    causes, number = {}, len(_Factors._fields)
    for name in _Factors._fields:
        others = [other for other in _Factors._fields if other != name]
        effect = sum(
            (cost(frozenset({*first, name})) - cost(frozenset(first))) / (number * comb(number - 1, size))
            for size in range(number)
            for first in combinations(others, size)
        )
        causes[name] = round(effect, 12) + 0.0
    return causes


def _factors(usage: Usage, other: Usage, cost: float, success_rate: float) -> _Factors:
    grown = usage if usage.mean_depth else other  # one-turn units show no growth, so it cannot have changed
    growth = grown.carried_tokens / grown.calls.value / grown.mean_depth if grown.mean_depth else 0
    totals = (usage.calls.value, usage.input_tokens.value or 1, usage.output_tokens.value or 1)
    # A model that only the other version has would have had this version's usual hits.
    cache_shares = dict.fromkeys(_lines(other), (usage.cache_read_share or 0, usage.cache_write_share or 0))
    shares, prices = {}, {}
    for key, line in _lines(usage).items():
        rates, inputs = line.rates or TYPICAL_RATES, line.input_tokens or 1
        shares[key] = (line.calls / totals[0], line.input_tokens / totals[1], line.output_tokens / totals[2])
        cache_shares[key] = (line.cache_read_tokens / inputs, line.cache_write_tokens / inputs)
        prices[key] = (rates, (line.cost_usd or 0) / (line_cost(line, rates) or 1))
    factors = _Factors(
        turns=(usage.calls.value * usage.success_rate, usage.mean_depth),
        tokens=(usage.first_input_tokens, growth, usage.mean_output),
        cache=cache_shares,
        failures=success_rate,
        price=prices,
        mix=_Mix(shares),
    )
    return factors._replace(mix=_Mix(shares, cost / (factors.cost() or cost)))


def _lines(usage: Usage) -> dict[_Line, ModelUsage]:
    """The usage by price entry, without any discount, since one model has several names."""
    lines: dict[_Line, ModelUsage] = {}
    for line in usage.by_model:
        key = (line.rates.base_entry if line.rates else line.model, line.is_main, line.above_tokens)
        if same := lines.get(key):
            amounts = ("calls", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost_usd")
            line = line.model_copy(update={n: (getattr(line, n) or 0) + (getattr(same, n) or 0) for n in amounts})
        lines[key] = line
    return lines
