"""Likely, best and worst imputations of what units do not show.

It is the long, the crashed and the unfinished runs that lose usage or roots, so the rest is no fair sample of them.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from callshape_pipeline.calibrate.evidence import Evidence
from callshape_pipeline.calibrate.units import Summaries, by_workload
from callshape_pipeline.stats.arrays import Mask, Values


class Imputations(NamedTuple):
    """The same evidence, with what is unknown filled in."""

    likely: Evidence  # each unit is judged by what it does show
    best: Evidence  # and every unknown outcome is a success, and every unknown cache count a hit
    worst: Evidence  # or a failure, and a miss


def imputations(evidence: Evidence) -> Imputations | None:
    """None where nothing is missing."""
    units = evidence.units
    is_counted, is_pending = units.is_counted, units.is_pending
    has_gap = np.isnan(units.success + units.turns + units.cost_usd) | (units.input_without_cache > 0)
    has_gap |= evidence.least_success < units.success
    if not (is_pending | units.is_lost | (is_counted & has_gap)).any():
        return None

    def usual(numerator: Values, denominator: Values | None = None) -> Values:
        return _usual(
            units, evidence.weight * is_counted, numerator, np.ones(len(units)) if denominator is None else denominator
        )

    is_unknown = ~is_pending & (np.isnan(units.success) | units.is_lost)
    success = np.where(is_counted & ~is_unknown, units.success, usual(units.success))
    # An agent's sums tell its turns by their size. A unit that is still going will take at least what it has so far.
    turns = _first_known(units.turns, units.input_tokens * usual(units.turns, units.input_tokens), usual(units.turns))
    cost = _first_known(units.cost_usd, _judged_cost(units, evidence.weight * is_counted), usual(units.cost_usd))
    turns, cost = (np.where(is_pending, np.fmax(own, usual(own)), own) for own in (turns, cost))
    likely = replace(units, success=success, turns=turns, cost_usd=cost)
    everything: Mask = np.ones(len(units), bool)
    extremes = [
        replace(
            likely,
            success=np.where(
                is_unknown, float(is_best), success if is_best else np.fmin(success, evidence.least_success)
            ),
            cost_usd=cost - units.most_saving_usd if is_best else cost + units.most_premium_usd,
            cache_reads=units.cache_reads + is_best * units.input_without_cache,
            input_without_cache=np.zeros(len(units)),
        )
        for is_best in (True, False)
    ]
    return Imputations(
        replace(evidence, units=likely), *(replace(evidence, units=u, shows_cache=everything) for u in extremes)
    )


def _judged_cost(units: Summaries, weight: Values) -> Values:
    """The cost of the priced calls, and of each other call by its input, or else by the unit's own calls."""
    per_token = _usual(units, weight, units.cost_usd, units.input_tokens)
    own_per_call = units.priced_usd / np.maximum(units.call_count - units.calls_without_price, 1)
    per_call = np.fmax(own_per_call, _usual(units, weight, units.cost_usd, units.call_count))
    unpriced = np.where(units.unpriced_input > 0, units.unpriced_input * per_token, 0) + units.blank_calls * per_call
    return np.where(units.call_count > 0, units.priced_usd + unpriced, np.nan)


def _usual(units: Summaries, weight: Values, numerator: Values, denominator: Values) -> Values:
    """For each unit, the ratio over its workload's units that show both; or else over all units."""
    known = weight * np.isfinite(numerator + denominator)
    with np.errstate(divide="ignore", invalid="ignore"):
        own = by_workload(units, known * numerator) / by_workload(units, known * denominator)
        return _first_known(own, np.full(len(units), np.nansum(known * numerator) / np.nansum(known * denominator)))


def _first_known(*choices: Values) -> Values:
    found = np.full(len(choices[0]), np.nan)
    for choice in reversed(choices):
        found = np.where(np.isfinite(choice), choice, found)
    return found
