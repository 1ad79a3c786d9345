"""Prices what a row's successes consume with another model, tier, size, number of turns or cache rate."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from callshape_pipeline.core.clock import nanoseconds
from callshape_pipeline.core.errors import UsageError
from callshape_pipeline.pricing.formula import line_cost
from callshape_pipeline.pricing.lookup import STANDARD_TIER, PriceRow, price_rows, rates_at
from callshape_schemas.config import Price
from callshape_schemas.priors import COST_FIGURE, Basis
from callshape_schemas.results import Cost
from callshape_schemas.table import ModelUsage, Rates, Row, Usage, WorkloadRow


class WhatIf(NamedTuple):
    """Of the main model. None is as it runs."""

    model: str | None = None
    tier: str | None = None
    input_tokens: float | None = None  # of the first turn
    output_tokens: float | None = None  # of each turn
    turns: float | None = None  # of a unit
    cache_rate: float | None = None


class Question(NamedTuple):
    as_of: datetime
    row: Row
    asked: WhatIf
    prices: Sequence[Price]
    first_input: float  # as asked, or else as observed
    output: float
    paid: Mapping[str, float]  # by seller, billed over list dollars


def mean_output(lines: list[ModelUsage]) -> float:
    return sum(line.output_tokens for line in lines) / (sum(line.calls for line in lines) or 1)


def prices_for(question: Question, line: ModelUsage | None) -> list[PriceRow]:
    """Those that replace a line's own; empty if none do."""
    asked, row = question.asked, question.row
    if not (model := asked.model or (asked.tier and line and line.model)):
        return []
    seller = "" if asked.model or not line else _seller(line.rates)
    tier = "" if asked.tier in (None, STANDARD_TIER) else str(asked.tier)
    found = price_rows(seller, model, question.prices, tier, row.name if isinstance(row, WorkloadRow) else "")
    if not found:
        raise UsageError(f"{model!r} has no known price. Check its name, or add it under [[prices]] in the config")
    if any(own.extras.lacks_tier for own in found if own.from_ns <= nanoseconds(question.as_of) < own.to_ns):
        raise UsageError(
            f"{model!r} has no known price for the tier {tier!r} on {question.as_of:%Y-%m-%d}. "
            "Add one under [[prices]] in the config"
        )
    return found


def observed_cost(question: Question, usage: Usage, basis: Basis) -> tuple[Cost, list[str]]:
    row, asked, lines = question.row, question.asked, usage.by_model
    side = [line for line in lines if not line.is_main]
    main_usd, adds_writes = _main_cost(question, usage)
    side_usd = sum(line.cost_usd or 0 for line in side)
    value = main_usd + side_usd + (usage.embedding_usd or 0)
    unpriced = sorted({line.model for line in side if line.cost_usd is None})
    figure, notes = row.figures[COST_FIGURE], []
    if row.figures["cache_hit_rate"].basis == "heuristic" and asked.cache_rate is None:
        notes.append("The cache hit rate is the prior, so this is a guess.")
    if usage.embedding_usd is None:
        notes.append("Embedding calls are unpriced, and are not in this figure.")
    if unpriced:
        notes.append(f"Side calls to {', '.join(unpriced)} are unpriced, and are not in this figure.")
    if side_usd:
        models = ", ".join(dict.fromkeys(line.model for line in side))
        notes.append(f"Side calls to {models} stay at their own prices: {side_usd / value:.0%} of this cost.")
    if adds_writes:
        notes.append(
            "This provider bills cache writes, so input that is not read from the cache is priced as written to it."
        )
    seller = _seller(prices_for(question, None)[0].rates if asked.model else usage.rates)
    if (asked.model or asked.tier) and (paid := question.paid.get(seller, 1)) != 1:
        notes.append(f"You are billed {paid:.0%} of {seller}'s list prices today, and this assumes the same.")
    if {*figure.flags} - {"heavy tail", "short burst", "low support"}:
        notes.append(f"The observed cost is in doubt: {figure.reason}.")
    # Around a guess, an interval would look like a measurement.
    low, high = (None, None) if basis == "heuristic" or unpriced else _interval(question, usage, value, main_usd)
    return Cost(value=value, low=low, high=high, basis=basis), notes + row.notes


def _interval(question: Question, usage: Usage, value: float, main_usd: float) -> tuple[float | None, float | None]:
    """The observed cost's, in proportion. What the user gives has no error, so its dollars take that of their count."""
    asked, figure, failures = question.asked, question.row.figures[COST_FIGURE], question.row.figures["failure_rate"]
    of_cost = (figure.low, figure.observed, figure.high)
    if figure.basis == "heuristic":
        of_cost = (usage.input_tokens.low, usage.input_tokens.value, usage.input_tokens.high)
    of_calls: Sequence[float | None] = (usage.calls.low, usage.calls.value, usage.calls.high)
    if asked.turns is not None:  # only the attempts behind a success are left to chance
        of_calls = [
            None if f is None or f == 1 else 1 / (1 - f) for f in (failures.low, failures.observed, failures.high)
        ]
    without_given = question._replace(
        first_input=question.first_input * (asked.input_tokens is None),
        output=question.output * (asked.output_tokens is None),
    )
    given_usd = main_usd - _main_cost(without_given, usage)[0]
    ends = [0.0, 0.0]
    for usd, (low, middle, high) in ((given_usd, of_calls), (value - given_usd, of_cost)):
        if low is None or high is None or not middle:
            return None, None
        ends = [ends[0] + usd * low / middle, ends[1] + usd * high / middle]
    return ends[0], ends[1]


def shares_paid(rows: Sequence[Row]) -> dict[str, float]:
    """By seller, billed over list dollars, as the rows that use that seller alone show it."""
    paid, listed = Counter[str](), Counter[str]()
    for row in rows:
        if row.usage and row.spend and len(sellers := {_seller(line.rates) for line in row.usage.by_model}) == 1:
            paid.update(dict.fromkeys(sellers, row.spend.total_usd))
            listed.update(dict.fromkeys(sellers, row.spend.total_usd + row.spend.discount_usd))
    return {seller: paid[seller] / usd for seller, usd in listed.items() if usd and seller}


def _seller(rates: Rates | None) -> str:
    return rates.base_entry.rpartition("/")[0].split("/")[0] if rates else ""


def _main_cost(question: Question, usage: Usage) -> tuple[float, bool]:
    """Of the main model's calls, and whether cache writes were added."""
    main = [line for line in usage.by_model if line.is_main]
    priced = [_line_cost(line, _resized(line, question, usage, main), question, usage) for line in main]
    return sum(usd for usd, _ in priced), any(adds_writes for _, adds_writes in priced)


def _resized(line: ModelUsage, question: Question, usage: Usage, main: list[ModelUsage]) -> ModelUsage:
    calls, inputs, turns = line.calls, line.input_tokens, question.asked.turns
    if question.asked.input_tokens is not None:
        carried = sum(own.input_tokens for own in main) / sum(own.calls for own in main) - usage.first_input_tokens
        inputs = max(0, calls * (question.first_input + carried))
    if turns is not None:
        calls *= turns / usage.success_rate / sum(own.calls for own in main)
        growth = question.row.figures["context_growth_per_turn"].value or 0
        inputs = max(0, calls * (question.first_input + growth * (turns - 1) / 2))
    size = line.output_tokens / line.calls / usual if (usual := mean_output(main)) else 1
    return line.model_copy(
        update={"calls": calls, "input_tokens": inputs, "output_tokens": calls * size * question.output}
    )


def _line_cost(line: ModelUsage, sized: ModelUsage, question: Question, usage: Usage) -> tuple[float, bool]:
    inputs, cache = sized.input_tokens, question.row.figures["cache_hit_rate"]
    read, write = (tokens / (line.input_tokens or 1) for tokens in (line.cache_read_tokens, line.cache_write_tokens))
    if question.asked.cache_rate is not None:
        read, write = question.asked.cache_rate, 0
    elif cache.basis == "heuristic" or usage.cache_read_share is None:
        read, write = cache.value or 0, 0
    other_prices = prices_for(question, line)
    if not (rates := rates_at(other_prices, question.as_of, inputs / sized.calls) if other_prices else line.rates):
        tokens = line.input_tokens + line.output_tokens or 1  # billed, but without a list price
        return (line.cost_usd or 0) * (inputs + sized.output_tokens) / tokens, False
    had_free_writes = not line.rates or line.rates.cache_write <= line.rates.input
    is_new_cache = question.asked.cache_rate is not None or bool(other_prices and had_free_writes)
    adds_writes = bool(is_new_cache and read and not write and rates.cache_write > rates.input)
    cached = {"cache_read_tokens": read * inputs, "cache_write_tokens": (1 - read if adds_writes else write) * inputs}
    if other_prices:
        paid = question.paid.get(_seller(rates if question.asked.model else line.rates), 1)
    else:  # as it runs, it keeps the ratio of what was billed to the list price
        paid = line.cost_usd / listed if line.cost_usd and (listed := line_cost(line, rates)) else 1
    return paid * line_cost(sized.model_copy(update=cached), rates), adds_writes
