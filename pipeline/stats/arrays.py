"""The array types of the statistics, and how their results are rounded."""

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]  # NaN is unknown
Mask = NDArray[np.bool_]
Integers = NDArray[np.integer]


def rounded(number: float) -> float:
    """To twelve digits, past which machines disagree."""
    return float(f"{number:.12g}")
