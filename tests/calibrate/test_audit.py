"""People's labels on a random sample correct a judge, and a few labels do no harm."""

import numpy as np
import pytest

from benchmarks.made_up_units import figure_of, made_up_traffic
from callshape_pipeline.core.clock import DAY_NS
from callshape_pipeline.stats.intervals import wilson

N = 2000
PLACE = np.arange(N)
# The judge fails a fifth. People fail all of those, and a quarter of the rest.
JUDGE = (PLACE % 5 > 0) * 1.0
PEOPLE = (PLACE % 5 > 1) * 1.0


def judged(sample, judge=JUDGE, people=PEOPLE, name="failure_rate", **more):
    labels = {
        "judge_success": judge,
        "is_labelled": np.isfinite(judge) | sample,
        "needs_audit": ~sample,
        "is_audit": sample,
    }
    success = np.where(sample, people, np.nan_to_num(judge, nan=1))
    units = made_up_traffic(np.ones(N), success=success, own_success=1, cost_usd=1, priced_usd=1, **labels | more)
    return figure_of(units, name)


def test_peoples_rates_are_weighed_by_the_judges_shares():
    sample = (PLACE < 100) | ((PLACE < 150) & (JUDGE == 0))  # by chance, with too many that the judge failed
    rate = judged(sample)
    assert (rate.value, rate.basis, rate.n, "unaudited" in rate.flags) == (pytest.approx(0.4), "measured", N, False)
    assert judged(sample, name="cost_per_outcome_usd").value == pytest.approx(1 / 0.6)


@pytest.mark.parametrize(
    ("size", "rate", "is_flagged"), [(0, 0.2, True), (25, 0.2, True), (29, 0.409, False), (30, 0.4, False)]
)
def test_a_small_sample_corrects_only_a_judge_that_it_proves_wrong(size, rate, is_flagged):
    found = judged(size > PLACE)
    assert (found.value, found.basis) == (pytest.approx(rate, abs=0.005), "measured")
    assert ("unaudited" in found.flags) == is_flagged


def test_thirty_labels_audit_a_judge_that_is_right():
    assert ["unaudited" in judged(size > PLACE, people=JUDGE).flags for size in (29, 30)] == [True, False]


def test_appeals_that_claim_to_be_random_audit_nothing():
    found = judged((JUDGE == 0) & (PLACE < 200))
    assert (found.basis, "labels not random" in found.flags) == ("calibrated", True)


@pytest.mark.parametrize(("is_random", "basis"), [(True, "measured"), (False, "calibrated")])
def test_what_the_judge_did_not_see_is_like_the_rest_only_if_it_saw_a_random_part(is_random, basis):
    found = judged(PLACE < 100, judge=np.where(PLACE < 500, JUDGE, np.nan), is_in_judges_sample=is_random)
    assert (found.value, found.basis) == (pytest.approx(0.4), basis)


def test_an_old_audit_still_corrects_and_is_flagged():
    found = judged(PLACE < 100, start_ns=PLACE * DAY_NS // 100)
    assert (found.value, found.basis, found.flags) == (pytest.approx(0.4), "measured", ["unaudited"])


def test_days_that_differ_widen_an_audited_interval():
    times = np.where(JUDGE == 0, PLACE % 2, 2 + PLACE % 8) * DAY_NS
    steady, uneven = (judged(PLACE < 200, start_ns=own) for own in (PLACE // 5 % 10 * DAY_NS, times))
    assert uneven.high - uneven.low > 2 * (steady.high - steady.low)


@pytest.mark.parametrize(("agreement", "widest"), [(0.92, 0.8), (0.5, 1.1)])
def test_intervals_hold_and_are_never_much_wider_than_from_people_alone(agreement, widest):
    rng, held, widths = np.random.default_rng(1), [], []
    for _ in range(100):
        people, sample = (rng.random(N) < 0.7) * 1.0, rng.permutation(N) < 80
        found = judged(sample, np.where(rng.random(N) < agreement, people, 1 - people), people)
        low, high = wilson(1 - people[sample].mean(), 80)
        held.append(found.low <= 1 - people.mean() <= found.high)
        widths.append((found.high - found.low) / (high - low))
    assert np.mean(held) >= 0.9
    assert np.mean(widths) < widest
