"""Cost per successful outcome of a pattern or a workload, as it runs or on another model, from a published table."""

from collections.abc import Sequence
from typing import NamedTuple

from callshape.pipeline.core.errors import UsageError
from callshape.pipeline.pricing.formula import estimator_cost, line_cost, model_lines
from callshape.pipeline.pricing.lookup import PriceRow, price_rows, rates_at
from callshape.schemas.config import Price
from callshape.schemas.priors import COST_FIGURE, PRIORS, Basis, weakest
from callshape.schemas.results import Cost, Estimate
from callshape.schemas.table import ModelUsage, Rates, Row, Table, Usage, WorkloadRow


class _Question(NamedTuple):
    table: Table
    row: Row
    tiers: list[PriceRow]  # of the model that replaces the main one; empty for the row as it runs
    first_input: float  # of the main model's first turn
    output: float  # of each of its turns


def estimate(
    table: Table,
    row: Row,
    model: str | None,
    prices: Sequence[Price],
    *,
    input_tokens: float | None = None,
    output_tokens: float | None = None,
    units: int | None = None,
) -> Estimate:
    """`model` replaces the main model, and the token counts are that model's. `units` is the successes in a month."""
    usage = row.usage
    main = [line for line in model_lines(usage) if line.is_main] if usage else []
    if usage:
        input_tokens = usage.first_input_tokens if input_tokens is None else input_tokens
        output_tokens = _mean_output(main) if output_tokens is None else output_tokens
    if input_tokens is None or output_tokens is None:
        raise UsageError(f"no token counts were observed for {row.title}: give --input-tokens and --output-tokens")
    tiers = price_rows("", model, prices, workload=row.name if isinstance(row, WorkloadRow) else "") if model else []
    if model and not tiers:
        raise UsageError(f"{model!r} has no known price. Check its name, or add it under [[prices]] in the config")
    rates = rates_at(tiers, table.as_of, input_tokens) if model else usage and usage.rates
    if not rates or (not model and any(line.cost_usd is None for line in main)):
        raise UsageError(f"{row.title} runs on no model with a known price: give --model, or add it under [[prices]]")

    on_priors = Cost(
        value=estimator_cost(PRIORS[row.pattern], input_tokens, output_tokens, rates),
        low=None,
        high=None,
        basis="heuristic",
    )
    inputs: dict[str, Basis] = {"call shape": usage.basis if usage else "heuristic"}
    if usage and usage.basis != "heuristic":
        inputs["cache hit rate"] = row.figures["cache_hit_rate"].basis
        # The ladder ranks any cost at list prices as calibrated.
        question = _Question(table, row, tiers, input_tokens, output_tokens)
        cost, notes = _observed_cost(question, usage, weakest("calibrated", *inputs.values()))
    elif row.basis != "heuristic" and any("pooled" in figure.flags for figure in row.figures.values()):
        inputs["call shape"] = row.basis
        cost = Cost(
            value=estimator_cost(row.shape, input_tokens, output_tokens, rates), low=None, high=None, basis="calibrated"
        )
        notes = ["This is the estimator's formula on figures pooled from other orgs."]
    else:
        cost = on_priors
        notes = [
            f"{usage.n if usage else 0} of {table.floor} units show successes and token counts, so this is "
            "a guess: the estimator's formula on its priors."
        ]
    return Estimate(
        pattern=row.pattern,
        workload=row.name if isinstance(row, WorkloadRow) else None,
        model=model or ", ".join(dict.fromkeys(line.model for line in main)),
        price_entry=rates.entry,
        version=table.version,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cost_per_outcome_usd=cost,
        cost_per_month_usd=None if units is None else cost.times(units),
        rubric_cost_per_outcome_usd=on_priors,
        inputs=inputs | {"price": "benchmark"},
        notes=notes,
    )


def _mean_output(lines: list[ModelUsage]) -> float:
    return sum(line.output_tokens for line in lines) / (sum(line.calls for line in lines) or 1)


def _observed_cost(question: _Question, usage: Usage, basis: Basis) -> tuple[Cost, list[str]]:
    row, lines = question.row, model_lines(usage)
    main, side = [line for line in lines if line.is_main], [line for line in lines if not line.is_main]
    asked = [_as_asked(line, question, usage, _mean_output(main)) for line in main]
    side_usd = sum(line.cost_usd or 0 for line in side)
    value = sum(usd for usd, _ in asked) + side_usd + (usage.embedding_usd or 0)
    unpriced = sorted({line.model for line in side if line.cost_usd is None})
    figure, notes = row.figures[COST_FIGURE], []
    if row.figures["cache_hit_rate"].basis == "heuristic":
        notes.append("The cache hit rate is the prior, so this is a guess.")
    if usage.embedding_usd is None:
        notes.append("Embedding calls are unpriced, and are not in this figure.")
    if unpriced:
        notes.append(f"Side calls to {', '.join(unpriced)} are unpriced, and are not in this figure.")
    if side_usd:
        models = ", ".join(dict.fromkeys(line.model for line in side))
        notes.append(f"Side calls to {models} stay at their own prices: {side_usd / value:.0%} of this cost.")
    if any(adds_writes for _, adds_writes in asked):
        notes.append(
            "This provider bills cache writes, so input that is not read from the cache is priced as written to it."
        )
    if question.tiers and row.spend and row.spend.discount_usd:
        notes.append("This is at list prices, while the observed cost is at your billed rates.")
    if {*figure.flags} - {"heavy tail", "short burst", "low support"}:
        notes.append(f"The observed cost is in doubt: {figure.reason}.")
    notes += row.notes
    # The interval is the observed cost's, in proportion. Around a guess, one would look like a measurement.
    low, middle, high = figure.low, figure.observed, figure.high
    if figure.basis == "heuristic":
        low, middle, high = usage.input_tokens.low, usage.input_tokens.value, usage.input_tokens.high
    if basis == "heuristic" or unpriced or low is None or high is None or not middle:
        return Cost(value=value, low=None, high=None, basis=basis), notes
    return Cost(value=value, low=value * low / middle, high=value * high / middle, basis=basis), notes


def _as_asked(line: ModelUsage, question: _Question, usage: Usage, mean_output: float) -> tuple[float, bool]:
    """What one of the main model's lines costs at the asked sizes and prices, and whether cache writes were added."""
    inputs = max(0, line.input_tokens + line.calls * (question.first_input - usage.first_input_tokens))
    outputs = line.output_tokens * question.output / mean_output if mean_output else line.calls * question.output
    cache = question.row.figures["cache_hit_rate"]
    read, write = (tokens / (line.input_tokens or 1) for tokens in (line.cache_read_tokens, line.cache_write_tokens))
    if cache.basis == "heuristic" or usage.cache_read_share is None:
        read, write = cache.value or 0, 0
    rates: Rates | None = (
        rates_at(question.tiers, question.table.as_of, inputs / line.calls) if question.tiers else line.rates
    )
    if not rates:  # billed, but without a list price
        return (line.cost_usd or 0) * (inputs + outputs) / (line.input_tokens + line.output_tokens or 1), False
    had_free_writes = not line.rates or line.rates.cache_write <= line.rates.input
    adds_writes = bool(question.tiers and read and not write and had_free_writes and rates.cache_write > rates.input)
    sizes = {"input_tokens": inputs, "output_tokens": outputs, "cache_read_tokens": read * inputs}
    asked = line.model_copy(update=sizes | {"cache_write_tokens": (1 - read if adds_writes else write) * inputs})
    # As it runs, it keeps the ratio of what was billed to the list price.
    factor = (
        line.cost_usd / listed if not question.tiers and line.cost_usd and (listed := line_cost(line, rates)) else 1
    )
    return factor * line_cost(asked, rates), adds_writes
