"""The cost of average amounts of tokens, and the estimator's formula. Single calls are priced in SQL."""

import math

from callshape_schemas.priors import Shape
from callshape_schemas.table import ModelUsage, Rates, Usage

MAX_FAILURE_RATE = 0.95
# Stands in for a model without a price, where two of its costs are only compared.
TYPICAL_RATES = Rates(entry="typical ratios", input=1, cache_read=0.25, cache_write=1, output=4)


def token_cost(rates: Rates, calls: float, inputs: float, outputs: float, read: float, write: float = 0) -> float:
    """Dollars for these calls and tokens. `read` and `write` are the cache's shares of the input."""
    input_rate = (1 - read - write) * rates.input + read * rates.cache_read + write * rates.cache_write
    return (inputs * input_rate + outputs * rates.output) / 1e6 + calls * rates.per_call


def attempts_per_success(failure_rate: float, retries: float) -> float:
    failure_rate = min(failure_rate, MAX_FAILURE_RATE)
    return (1 + failure_rate * retries) / (1 - failure_rate)


def estimator_cost(shape: Shape, first_input: float, output: float, rates: Rates) -> float:
    turns = math.ceil(max(1, shape.turns_per_outcome))
    inputs = turns * first_input + shape.context_growth_per_turn * turns * (turns - 1) / 2
    attempt_cost = token_cost(rates, turns, inputs, turns * output, shape.cache_hit_rate)
    return attempt_cost * attempts_per_success(shape.failure_rate, shape.retries_per_failure)


def usage_cost(usage: Usage, rates: Rates) -> float:
    amounts = (usage.calls.value, usage.input_tokens.value, usage.output_tokens.value)
    return token_cost(rates, *amounts, usage.cache_read_share or 0, usage.cache_write_share or 0)


def comparison_rates(usage: Usage) -> Rates:
    return usage.rates if usage.rates and usage.rates.input else TYPICAL_RATES


def formula_cost(shape: Shape, usage: Usage) -> float:
    """What the estimator says of a row, to a user who enters its main model, mean first input and mean output."""
    return estimator_cost(shape, usage.first_input_tokens, usage.mean_output, comparison_rates(usage))


def chat_cost(usage: Usage, *, only_input: bool = False) -> float:
    """What the chat calls of a success cost at the price list, which is what the formula should give.

    The estimator's user names one model, so all main models are priced as the row's. Side calls keep their own prices.
    """
    main, total = comparison_rates(usage), 0.0
    for line in usage.by_model:
        keeps_own = line.rates and main is usage.rates and (not line.is_main or line.rates.entry == main.entry)
        rates = line.rates if line.rates and keeps_own else main
        total += line_cost(line, rates.model_copy(update={"output": 0, "per_call": 0}) if only_input else rates)
    return total


def line_cost(line: ModelUsage, rates: Rates) -> float:
    read, write = (tokens / (line.input_tokens or 1) for tokens in (line.cache_read_tokens, line.cache_write_tokens))
    return token_cost(rates, line.calls, line.input_tokens, line.output_tokens, read, write)
