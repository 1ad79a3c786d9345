"""Cost per successful outcome for a pattern on a model, from a published table alone."""

from collections.abc import Sequence

from callshape.pipeline.core.errors import UsageError
from callshape.pipeline.pricing.formula import estimator_cost, mean_output, token_cost
from callshape.pipeline.pricing.lookup import price_rows, rates_at
from callshape.schemas.config import Price
from callshape.schemas.priors import PRIORS, Basis, Pattern, weakest
from callshape.schemas.results import Cost, Estimate
from callshape.schemas.table import Rates, Row, Table, Usage


def estimate(
    table: Table,
    pattern: Pattern,
    model: str,
    prices: Sequence[Price],
    *,
    input_tokens: float | None = None,
    output_tokens: float | None = None,
    units: int | None = None,
) -> Estimate:
    """`input_tokens` is a first turn's, `output_tokens` each turn's, and `units` the successes in a month."""
    row = table.row(pattern)
    usage = row.usage
    if usage:
        input_tokens = usage.first_input_tokens if input_tokens is None else input_tokens
        output_tokens = mean_output(usage) if output_tokens is None else output_tokens
    if input_tokens is None or output_tokens is None:
        raise UsageError(f"no token counts were observed for {pattern}: give --input-tokens and --output-tokens")
    if not (tiers := price_rows("", model, prices)):
        raise UsageError(f"{model!r} has no known price. Check its name, or add it under [[prices]] in the config")

    mean_input = input_tokens + (usage.carried_tokens / usage.calls.value if usage else 0)
    rates = rates_at(tiers, table.as_of, mean_input)
    prior = estimator_cost(PRIORS[pattern], input_tokens, output_tokens, rates)
    rubric = Cost(value=prior, low=None, high=None, basis="heuristic")
    inputs: dict[str, Basis] = {"call shape": usage.basis if usage else "heuristic"}
    notes = []
    if usage and usage.basis != "heuristic":
        inputs["cache hit rate"] = row.figures["cache_hit_rate"].basis
        # The ladder ranks any cost at list prices as calibrated.
        basis = weakest("calibrated", *inputs.values())
        cost = _observed_cost(row, usage, rates, input_tokens, output_tokens, basis)
        notes += _caveats(row, usage, rates != rates_at(tiers, table.as_of, usage.max_input_tokens))
    elif row.basis != "heuristic" and any("pooled" in figure.flags for figure in row.figures.values()):
        inputs["call shape"] = row.basis
        value = estimator_cost(row.shape, input_tokens, output_tokens, rates)
        cost = Cost(value=value, low=None, high=None, basis="calibrated")
        notes.append("This is the estimator's formula on figures pooled from other orgs.")
    else:
        cost = rubric
        notes.append(
            f"{usage.n if usage else 0} of {table.floor} traces show successes and token counts, so this is "
            "a guess: the estimator's formula on its priors."
        )
    return Estimate(
        pattern=pattern,
        model=model,
        price_entry=rates.entry,
        version=table.version,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cost_per_outcome_usd=cost,
        cost_per_month_usd=None if units is None else cost.times(units),
        rubric_cost_per_outcome_usd=rubric,
        inputs=inputs | {"price": "benchmark"},
        notes=notes,
    )


def _observed_cost(row: Row, usage: Usage, rates: Rates, first_input: float, output: float, basis: Basis) -> Cost:
    """The ends of the interval move all three amounts together, which errs on the wide side."""
    cache = row.figures["cache_hit_rate"]
    is_seen = cache.basis != "heuristic" and usage.cache_read_share is not None
    read = (usage.cache_read_share if is_seen else cache.value) or 0
    write = min((usage.cache_write_share if is_seen else 0) or 0, 1 - read)
    observed_output = mean_output(usage)

    def cost(calls: float, inputs: float, outputs: float) -> float:
        inputs = max(0, inputs + calls * (first_input - usage.first_input_tokens))
        outputs = outputs * output / observed_output if observed_output else calls * output
        return token_cost(rates, calls, inputs, outputs, read, write) + (usage.embedding_usd or 0)

    amounts = (usage.calls, usage.input_tokens, usage.output_tokens)
    value = cost(*(amount.value for amount in amounts))
    lows, highs = ([end for a in amounts if (end := getattr(a, side)) is not None] for side in ("low", "high"))
    if basis == "heuristic" or not lows:  # an interval around a guess would look like a measurement
        return Cost(value=value, low=None, high=None, basis=basis)
    ends = (value, cost(*lows), cost(*highs))
    return Cost(value=value, low=min(ends), high=max(ends), basis=basis)


def _caveats(row: Row, usage: Usage, crosses_a_tier: bool) -> list[str]:
    caveats = {
        "The cache hit rate is the prior, so this is a guess.": row.figures["cache_hit_rate"].basis == "heuristic",
        "Embedding calls are unpriced, and are not in this figure.": usage.embedding_usd is None,
        "The longest calls reach a dearer price tier; all are priced at the average call's.": crosses_a_tier,
    }
    return [caveat for caveat, applies in caveats.items() if applies] + row.notes
