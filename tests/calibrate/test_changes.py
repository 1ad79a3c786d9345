"""Changes are found soon, and seldom where there is none. `python -m benchmarks changes` does this at length."""

import numpy as np
import pytest

from benchmarks.changes import false_changes, finds_doubling


@pytest.mark.parametrize("cause", ["turns", "tokens", "volume"])
def test_a_doubling_is_found_within_two_days(cause):
    rng = np.random.default_rng(3)
    assert sum(finds_doubling(rng, 200, cause) for _ in range(20)) >= 18


def test_weekends_and_noise_are_no_change():
    assert false_changes(np.random.default_rng(3), 100, days=180) == 0
