"""What a workload's labels say of its units' outcomes.

Span status and attributes show the units that crashed. Labels judge the others, and seldom all of them. Where spans
state successes too, those outcomes are the labels, and a unit that states nothing is unjudged.
A judge's verdicts are corrected by people's on a random sample: that is the audit.
"""

import math
from typing import NamedTuple

import numpy as np

from callshape_pipeline.calibrate.units import Summaries
from callshape_pipeline.core.clock import DAY_NS
from callshape_pipeline.stats.arrays import Mask, Values
from callshape_pipeline.stats.intervals import Z_95, wilson
from callshape_pipeline.wording.amounts import count
from callshape_schemas.table import Audit, Flag
from callshape_schemas.thresholds import MIN_LABELLED_SHARE

MAX_SHARE_BEYOND_SAMPLE = 1 / 3  # of the units, that may lie over a day before or after all of a sample's
_MIN_EXPECTED_LABELS = 5  # a random sample that should have this many of one verdict of the judge has some
_LEAST_SUCCESS = 0.01  # that few labels are taken to allow, so that a cost's interval has an end


class Judged(NamedTuple):
    success: Values
    least_success: Values  # the lowest chance that a few labels leave possible
    noise: Values  # see Evidence.label_noise
    worth: Values  # see Evidence.label_worth
    doubt: tuple[Flag, str] | None = None
    is_only_flagged: bool = False  # the doubt leaves the basis as it is


def judge_by_labels(units: Summaries, is_counted: Mask, weight: Values, floor: int) -> Judged:
    """`is_counted` marks the units of the workload's current period."""
    uncrashed = is_counted & (units.own_success == 1)
    is_labelled, is_stated = units.is_labelled, is_counted & units.outcome_source.is_in("attribute")
    if states_outcomes := (is_stated & uncrashed).any() and not (is_labelled & is_counted).any():
        uncrashed, is_labelled = uncrashed | (is_stated & np.isfinite(units.success)), is_stated
    labelled = uncrashed & is_labelled & np.isfinite(units.success)
    audit = labelled & units.is_audit
    if np.isfinite(units.judge_success[audit]).any() and (units.number(audit) >= floor or _is_biased(units, audit)):
        return _audited(units, uncrashed, audit, weight)
    judged = _at_their_word(units, is_counted, uncrashed, labelled, weight, floor)
    if (
        not judged.doubt
        and weight[labelled & units.needs_audit].sum() > (1 - MIN_LABELLED_SHARE) * weight[labelled].sum()
    ):
        wanted = count(max(1, floor - units.number(audit)), "more random label")
        reason = f"its judge may be lenient or harsh: {wanted} by people would audit it (callshape labels sample)"
        return judged._replace(doubt=("unaudited", reason), is_only_flagged=True)
    return judged._replace(is_only_flagged=False) if states_outcomes else judged


def audit_of(units: Summaries) -> Audit | None:
    """`units` have their outcomes as estimated, which for those of the sample are people's."""
    sample = units.is_counted & units.is_audit & np.isin(units.success, (0, 1))
    passed, failed = (sample & (units.judge_success == verdict) for verdict in (1, 0))
    if not (passed | failed).any():
        return None
    agrees = units.success == units.judge_success
    return Audit(
        judge_passed=units.number(passed),
        people_passed=units.number(passed & agrees),
        judge_failed=units.number(failed),
        people_failed=units.number(failed & agrees),
    )


def _at_their_word(
    units: Summaries, is_counted: Mask, uncrashed: Mask, labelled: Mask, weight: Values, floor: int
) -> Judged:
    """Takes each label to be right, and the unlabelled units to be like them where there are enough."""
    as_given = Judged(units.success, units.success, np.zeros(len(units)), np.ones(len(units)))
    if not labelled.any() or (labelled == uncrashed).all():
        return as_given
    most_unlabelled = (1 - MIN_LABELLED_SHARE) * weight[is_counted].sum() * (1 + 1e-9)
    if weight[uncrashed & ~labelled].sum() <= most_unlabelled:
        return _estimated(units, [(uncrashed, labelled)], weight)
    if units.number(random := labelled & units.is_in_label_sample) >= floor:
        doubt = _of_other_days(units, random, weight * uncrashed, "labels not random")
        return _estimated(units, [(uncrashed, random)], weight)._replace(doubt=doubt)
    if units.number(labelled) >= floor and units.success[labelled].any():
        share = weight[labelled].sum() / weight[uncrashed].sum()
        reason = f"estimated from labels on {share:.0%} of units: if drawn at random, import with --sample"
        return _estimated(units, [(uncrashed, labelled)], weight)._replace(doubt=("labels not random", reason))

    # These add the failures that they name to those that the spans show, which makes the figure no worse.
    wanted = count(floor - units.number(labelled), "more label")
    reason = f"too few labels to judge the rest, so more may have failed: {wanted}"
    if not units.success[labelled].any():
        reason = (
            "its labels only name failures, so more may have failed: label a random sample (callshape labels sample)"
        )
    least, _ = wilson(float(np.average(units.success[labelled], weights=weight[labelled])), units.number(labelled))
    least_success = np.where(uncrashed & ~labelled, max(least, _LEAST_SUCCESS), units.success)
    return as_given._replace(least_success=least_success, doubt=("lower bound", reason), is_only_flagged=True)


def _audited(units: Summaries, uncrashed: Mask, audit: Mask, weight: Values) -> Judged:
    """People's rate among the units that the judge passed, failed and did not see, each for all of that kind."""
    passed, failed, unseen = (
        uncrashed & own for own in (units.judge_success == 1, units.judge_success == 0, np.isnan(units.judge_success))
    )
    strata = [own for own in (passed, failed, unseen) if own.any()]
    judged = _estimated(units, [(own, own & audit) for own in strata if (own & audit).any()], weight)
    missed = [own for own in strata if not (own & audit).any()]
    if missed:
        rest = np.any(missed, axis=0)
        rate = np.average(judged.success[uncrashed & ~rest], weights=weight[uncrashed & ~rest])
        # A verdict that no person has checked stands. What the judge did not see is like what it did.
        success = np.where(rest & unseen & ~units.is_labelled, rate, judged.success)
        judged = judged._replace(success=success, least_success=success, worth=np.where(rest, 0, judged.worth))
        if units.is_in_judges_sample[passed | failed].all():
            rest &= ~unseen
        if units.number(audit) * weight[rest].sum() >= _MIN_EXPECTED_LABELS * weight[uncrashed].sum():
            reason = "people's sample lacks a kind of unit, such as those the judge passed: use callshape labels sample"
            return judged._replace(doubt=("labels not random", reason))
    doubt = _of_other_days(units, audit, weight * uncrashed, "unaudited")
    return judged._replace(doubt=doubt, is_only_flagged=True)


def _estimated(units: Summaries, strata: list[tuple[Mask, Mask]], weight: Values) -> Judged:
    """Gives each stratum's units the rate of its sample."""
    success, noise, worth = units.success.copy(), np.zeros(len(units)), np.ones(len(units))
    everything, sampled = (np.any(masks, axis=0) for masks in zip(*strata, strict=True))
    variance = 0.0
    for stratum, sample in strata:
        rate, size = float(np.average(units.success[sample], weights=weight[sample])), units.number(sample)
        success[stratum & ~sample], worth[stratum & ~sample] = rate, 0
        # Each label's distance from the rate counts for all the units that it stands for.
        noise[sample] = (units.success[sample] - rate) * (weight[stratum].sum() / weight[sample].sum() - 1)
        # A success and a failure more, since a few labels that all agree do not show that the rest would.
        cautious = (rate * size + 1) / (size + 2)
        variance += (weight[stratum].sum() / weight[everything].sum()) ** 2 * cautious * (1 - cautious) / size
    if strata[1:]:
        rate = float(np.average(success[everything], weights=weight[everything]))
        worth[sampled] = max(1, rate * (1 - rate) / variance / units.number(sampled))
    return Judged(success, success, noise, worth)


def _is_biased(units: Summaries, audit: Mask) -> bool:
    """Whether even a small sample shows the judge to err one way, by McNemar's test."""
    lenient, harsh = (units.number(audit & (units.judge_success - units.success == gap)) for gap in (1, -1))
    return abs(lenient - harsh) - 1 > Z_95 * math.sqrt(lenient + harsh)


def _of_other_days(units: Summaries, sample: Mask, weight: Values, flag: Flag) -> tuple[Flag, str] | None:
    """Why a sample may not speak for these units: it is random only for the days that it was drawn from."""
    first_ns, last_ns = units.start_ns[sample].min() - DAY_NS, units.last_start_ns[sample].max() + DAY_NS
    # A summary's units are taken to be spread evenly over its time.
    inside = np.minimum(units.last_start_ns, last_ns) - np.maximum(units.start_ns, first_ns) + 1
    beyond = 1 - float(np.average(np.maximum(inside, 0) / (units.last_start_ns - units.start_ns + 1), weights=weight))
    reason = f"{beyond:.0%} of units are from before or after its sample of labels: label a sample of those days too"
    return (flag, reason) if beyond > MAX_SHARE_BEYOND_SAMPLE else None
