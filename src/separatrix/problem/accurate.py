"""Sums of products in twice the precision."""

import numpy as np

from separatrix.core.jit import kernel

SPLITTER = 2.0**27 + 1  # cuts a float64 into two halves whose products are exact


@kernel
def accurate_sums(
    starts: np.ndarray, values: np.ndarray, factors: np.ndarray, intercept: float
) -> np.ndarray:
    """Each row's sum of products, as if in twice the precision (Ogita, Rump and Oishi 2005)."""
    scores = np.empty(len(starts) - 1)
    for i in range(len(scores)):
        high, low = intercept, 0.0
        for at in range(starts[i], starts[i + 1]):
            a, b = values[at], factors[at]
            a_top, b_top = SPLITTER * a - (SPLITTER * a - a), SPLITTER * b - (SPLITTER * b - b)
            a_rest, b_rest, product = a - a_top, b - b_top, a * b
            low += a_top * b_top - product + a_top * b_rest + a_rest * b_top + a_rest * b_rest
            previous, high = high, high + product
            added = high - previous
            low += (previous - (high - added)) + (product - added)
        scores[i] = high + low
    return scores
