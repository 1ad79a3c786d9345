"""The definition of each figure. Every one is a weighted ratio of sums, over the units that can show it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from callshape_pipeline.calibrate.evidence import Evidence
from callshape_pipeline.stats.arrays import Values
from callshape_pipeline.stats.intervals import Scale

Terms = tuple[Values, Values]  # each unit's part of the numerator and of the denominator; NaN if it cannot show them


class Definition(NamedTuple):
    terms: Callable[[Evidence], Terms]
    scale: Scale
    lack: str  # what a unit that cannot show it lacks, and the remedy
    without_support: str = ""  # why the denominator can be 0
    needs_usage: bool = False  # a unit without an answered call shows it trivially
    varying: tuple[str, ...] = ()  # the columns of its numerator and denominator, if a summary's units differ in them


def _turns(evidence: Evidence) -> Terms:
    units = evidence.units
    # Where nothing failed the estimator prices no retry, so repeated work has to stay in the turns.
    has_failures = (units.success[units.is_counted] < 1).any()
    return units.turns, 1 + units.reruns * has_failures


def _context_growth(evidence: Evidence) -> Terms:
    units = evidence.units
    grows = units.main_turns >= 2
    growth = np.where(grows, units.growth, 0)
    shows = np.isfinite(units.turns) & ((units.main_turns == 0) | np.isfinite(units.growth))
    return np.where(shows, growth, np.nan), grows.astype(np.float64)


def _failures(evidence: Evidence) -> Terms:
    return 1 - evidence.units.success, np.ones(len(evidence.units))


def _retries(evidence: Evidence) -> Terms:
    return evidence.units.retries, 1 - evidence.units.success


def _cache_hits(evidence: Evidence) -> Terms:
    units = evidence.units
    shows = evidence.shows_cache & np.isfinite(units.input_with_cache)
    # Of a unit that cannot show it, all that matters is whether it had a turn, and so some input.
    return np.where(shows, units.cache_reads, np.nan), np.where(shows, units.input_with_cache, units.answered)


def _cost(evidence: Evidence) -> Terms:
    return evidence.units.cost_usd, evidence.units.success


_NO_OUTCOME = "have no outcome: export their root spans, or set callshape.outcome"

DEFINITIONS = {
    "turns_per_outcome": Definition(
        _turns,
        "count",
        "do not show their calls: instrument the model client, and flush spans before exit",
        varying=("turns",),
    ),
    "context_growth_per_turn": Definition(
        _context_growth,
        "signed",
        "lack input tokens on their first or last turn: see callshape doctor",
        "no unit has a second turn in one context",
        varying=("growth",),
        needs_usage=True,
    ),
    "failure_rate": Definition(_failures, "proportion", _NO_OUTCOME),
    "retries_per_failure": Definition(_retries, "count", _NO_OUTCOME, "nothing failed", varying=("retries",)),
    "cache_hit_rate": Definition(
        _cache_hits,
        "share",
        'have calls that report no cache tokens: see callshape doctor, or set cache = "none" if you use no caching',
        "no turn had any input",
        varying=("cache_reads", "input_with_cache"),
        needs_usage=True,
    ),
    "cost_per_outcome_usd": Definition(
        _cost,
        "amount",
        "lack an outcome, a price, or a count that the price needs: see callshape doctor",
        "nothing succeeded",
        varying=("priced_usd",),
        needs_usage=True,
    ),
}
