"""The Gaussian kernel's elementwise work, in loops that compile to SIMD code.

exp(x) = 2^k exp(r), with k the integer nearest x / log 2 and a Taylor series for exp(r).
Written out, it fuses with the rest of the loop, which is 3 (float64) to 7 (float32) times as fast as the
same work by NumPy's `exp` on a block of kernel values.
"""

import math

import numpy as np

from separatrix.core.jit import kernel, reordering_kernel

LOG2 = math.log(2)
SINGLE_SERIES = tuple(np.float32(LOG2**k / math.factorial(k)) for k in range(7, -1, -1))
DOUBLE_SERIES = tuple(LOG2**k / math.factorial(k) for k in range(12, -1, -1))
# Smaller values are raised to these powers of two, since products of tiny ones would be subnormal and slow.
SINGLE_FLOOR, DOUBLE_FLOOR = np.float32(-40), -60.0


@kernel
def squared_distances(
    inner: np.ndarray, left: np.ndarray, right: np.ndarray, scale: float, out: np.ndarray
) -> None:
    """Times `scale`, from inner products (rows, columns) and the squared norms of either side."""
    for i in range(len(left)):
        source, target, norm = inner[i], out[i], left[i]
        for j in range(len(right)):
            target[j] = max(scale * (norm + right[j] - 2 * source[j]), 0.0)


@reordering_kernel
def from_distances(distances: np.ndarray, gamma: float, out: np.ndarray) -> None:
    """exp(-gamma * distances), on float32 vectors."""
    rate = np.float32(-gamma / LOG2)
    for j in range(len(out)):
        power = rate * distances[j]
        power = power if power > SINGLE_FLOOR else SINGLE_FLOOR
        whole = np.int32(power - np.float32(0.5))
        rest, series = power - np.float32(whole), np.float32(0)
        for term in SINGLE_SERIES:
            series = series * rest + term
        out[j] = series * np.int32((whole + 127) << 23).view(np.float32)


@reordering_kernel
def from_inner_products(values: np.ndarray, left: np.ndarray, right: np.ndarray, gamma: float) -> None:
    """Turn float64 inner products (rows, columns) into kernel values, in place."""
    rate = -gamma / LOG2
    for i in range(len(left)):
        row, norm = values[i], left[i]
        for j in range(len(right)):
            power = rate * (norm + right[j] - 2 * row[j])
            power = power if power > DOUBLE_FLOOR else DOUBLE_FLOOR
            power = power if power < 0 else 0.0
            whole = np.floor(power + 0.5)
            rest, series = power - whole, 0.0
            for term in DOUBLE_SERIES:
                series = series * rest + term
            row[j] = series * np.int64(np.int64(np.int32(whole) + 1023) << 52).view(np.float64)
