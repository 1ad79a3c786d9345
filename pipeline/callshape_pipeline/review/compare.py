"""`compare`: which of two workloads, models or releases is cheaper per success."""

import math
from dataclasses import replace

import numpy as np

from callshape_pipeline.calibrate import ladder
from callshape_pipeline.calibrate.evidence import Doubt, Evidence, load_evidence, weigh_evidence
from callshape_pipeline.calibrate.missing_data import imputations
from callshape_pipeline.calibrate.summaries import load_traffic
from callshape_pipeline.calibrate.units import Summaries, Traffic, by_workload
from callshape_pipeline.calibrate.window import window_of
from callshape_pipeline.core.errors import UsageError
from callshape_pipeline.review.gates import check, doubt_about
from callshape_pipeline.stats.arrays import Mask
from callshape_pipeline.store.database import Database
from callshape_schemas.names import unknown_name
from callshape_schemas.priors import COST_FIGURE, OUTCOME_FIGURES
from callshape_schemas.results import ComparedSide, Comparison
from callshape_schemas.table import Table
from callshape_schemas.thresholds import MIN_COVERAGE, MIN_SUPPORT


def compare(
    db: Database, table: Table, names: tuple[str, str], max_failure_rate: float, workload: str | None = None
) -> Comparison:
    """Two workloads as they run now, or two models or releases within the workloads that both serve."""
    traffic = load_traffic(db, window_of(table))
    if workload:
        if workload not in (known := traffic.units.workload.tally()):
            raise UsageError(unknown_name("workload", workload, known))
        if set(names) & set(known):
            raise UsageError("--workload compares within one workload: name two models or releases")
        traffic = Traffic(traffic.units[traffic.units.workload.is_in(workload)], traffic.lines)
    units, shared = traffic.units, []
    are_workloads = [name in units.workload.names for name in names]
    if all(are_workloads):
        evidence = load_evidence(db, window_of(table), table.floor)
        found = [evidence[evidence.units.workload.is_in(name)] for name in names]
    else:
        chosen = [_units_of(name, units) for name in names]
        in_common = np.ones(len(units), bool)
        if not any(are_workloads):
            in_common = np.all(
                [by_workload(units, units.count * (side & units.is_counted)) >= MIN_SUPPORT for side in chosen], axis=0
            )
            if not (shared := list(units.workload[in_common].tally())):
                why = "they share no workload, so each was given different work"
                return Comparison(sides=[], shared_workloads=[], winner=None, is_resolved=False, why=why)
        found = [_on_the_same_work(traffic, side & in_common, chosen, table.floor, bool(shared)) for side in chosen]
    sides = [_side(name, evidence, table.floor) for name, evidence in zip(names, found, strict=True)]
    winner, is_resolved, why = _decide(sides[0], sides[1], max_failure_rate, table.floor)
    return Comparison(sides=sides, shared_workloads=shared, winner=winner, is_resolved=is_resolved, why=why)


def _units_of(name: str, units: Summaries) -> Mask:
    """A workload's units, or those whose main model or service.version this is."""
    of_model = units.main_model.is_in(name) | units.main_family.is_in(name)
    for chosen in (units.workload.is_in(name), of_model, units.service_version.is_in(name)):
        if chosen.any():
            return chosen
    known = [*units.workload.tally(), *units.main_family.tally(), *units.service_version.tally()]
    raise UsageError(unknown_name("workload, model or release", name, known))


def _on_the_same_work(traffic: Traffic, side: Mask, both: list[Mask], floor: int, is_shared: bool) -> Evidence:
    """One side's evidence. In shared workloads, it is weighted to the mix of work that both sides have together."""
    units = traffic.units
    evidence = weigh_evidence(Traffic(units[side], traffic.lines), floor)
    if not is_shared:
        return evidence
    failed = units.weight * units.is_counted * (units.success == 0)
    unnamed = failed * (units.call_count > 0) * (units.main_model.is_in(None) & ~both[0] & ~both[1])
    is_unsure = by_workload(units, unnamed) > (1 - MIN_COVERAGE) * by_workload(units, failed * side)
    for name in units.workload[side & is_unsure].tally():
        reason = "some failed units name no model, so they may be this one's: set gen_ai.request.model"
        evidence.doubts.setdefault(name, []).append(Doubt("lower bound", reason, OUTCOME_FIGURES))
    together, own = (
        by_workload(units, units.weight * units.is_counted * mask)[side] for mask in (both[0] | both[1], side)
    )
    return replace(evidence, weight=evidence.weight * together / own)


def _side(name: str, evidence: Evidence, floor: int) -> ComparedSide:
    imputed = imputations(evidence)
    # Neither figure is read against a prior here, so any pattern will do.
    cost, failure = (
        ladder.calibrated_figure(evidence, imputed, f, "rag", floor) for f in (COST_FIGURE, "failure_rate")
    )
    return ComparedSide(name=name, cost=cost, failure=failure)


def _decide(one: ComparedSide, other: ComparedSide, ceiling: float, floor: int) -> tuple[str | None, bool, str]:
    verdicts = {side.name: check(side.failure, ceiling) for side in (one, other)}
    allowed = [side for side in (one, other) if verdicts[side.name].result != "past"]
    limit = f"the failure ceiling of {ceiling:.0%} (--max-failure-rate)"
    if not allowed:
        return None, True, f"both are over {limit}"
    for side in allowed:
        if doubt := doubt_about(side.cost) if len(allowed) == 2 else None:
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
        return (None, False, f"{best.name} may be over {limit}, since {verdicts[best.name].why}: {wanted}")
    if len(allowed) == 2:
        return best.name, True, "it is cheaper per success"
    is_dearer = (best.cost.observed or 0) > ((other if best is one else one).cost.observed or math.inf)
    return best.name, True, f"only it is under {limit}{', though the other costs less per success' * is_dearer}"


def _more(n: int, reach: float, gap: float, at_least: int = 1) -> str:
    """How many more units would shrink `reach` to `gap`, given that intervals shrink with the root of n."""
    if gap <= 1e-3 * reach:
        return "no feasible number of units would tell"
    return f"it needs about {max(at_least, 1, math.ceil(n * ((reach / gap) ** 2 - 1))):,} more units"
