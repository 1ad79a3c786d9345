"""The shape figures nearest to the observed ones for which the estimator's formula gives the observed cost."""

import math
from collections.abc import Iterator

from callshape.pipeline.pricing.formula import (
    MAX_FAILURE_RATE,
    attempt_cost,
    comparison_rates,
    estimator_cost,
    mean_output,
    usage_cost,
)
from callshape.schemas.priors import Shape
from callshape.schemas.table import Usage

_STEPS = 190  # failure rates that are tried: one each half point, up to MAX_FAILURE_RATE


def cost_matched_shape(observed: Shape, usage: Usage) -> Shape:
    """The nearest shape with the observed cost. Calls and input are matched apart, so that it holds at other prices."""
    rates, first, output = comparison_rates(usage), usage.first_input_tokens, mean_output(usage)
    if not first or not (target := usage_cost(usage, rates)):
        return observed
    # The formula counts at least one whole attempt a success, so more turns than this could not be offset.
    most_turns = max(1, math.floor(usage.calls.value + 1e-9))
    near = {math.floor(observed.turns_per_outcome) + step for step in (-1, 0, 1)}
    fits: list[Shape] = []
    for turns in sorted({min(max(1, turns), most_turns) for turns in near}):
        flat = observed._replace(turns_per_outcome=turns, context_growth_per_turn=0)
        base = attempt_cost(flat, first, output, rates)
        slope = attempt_cost(flat._replace(context_growth_per_turn=1), first, output, rates) - base
        growth = (target * turns / usage.calls.value - base) / slope if slope else observed.context_growth_per_turn
        shape = flat._replace(context_growth_per_turn=max(growth, min(0, 2 * observed.context_growth_per_turn)))
        fits += _with_attempts(shape, max(1, target / attempt_cost(shape, first, output, rates)))

    def misfit(shape: Shape) -> tuple[float, float]:
        return round(abs(estimator_cost(shape, first, output, rates) / target - 1), 4), _distance(shape, observed)

    return Shape(*(round(figure, 6) + 0.0 for figure in min(fits, key=misfit)))


def _with_attempts(shape: Shape, attempts: float) -> Iterator[Shape]:
    """Pairs of failure rate and retries that come to this many attempts a success."""
    highest = min(MAX_FAILURE_RATE, 1 - 1 / attempts)
    if highest < 1e-6:
        yield shape._replace(failure_rate=0)
        return
    keeping_retries = (attempts - 1) / (attempts + shape.retries_per_failure)
    for rate in (shape.failure_rate, keeping_retries, *(highest * step / _STEPS for step in range(1, _STEPS + 1))):
        if 0 < rate <= highest + 1e-12:
            yield shape._replace(failure_rate=rate, retries_per_failure=max(0, (attempts * (1 - rate) - 1) / rate))


def _distance(shape: Shape, observed: Shape) -> float:
    """Each difference, in steps that a reader would notice."""
    noticed = Shape(
        turns_per_outcome=max(1, 0.1 * observed.turns_per_outcome),
        context_growth_per_turn=max(100, abs(observed.context_growth_per_turn) / 2),
        failure_rate=0.03,
        retries_per_failure=1,
        cache_hit_rate=1,
    )
    return sum(((ours - seen) / step) ** 2 for ours, seen, step in zip(shape, observed, noticed, strict=True))
