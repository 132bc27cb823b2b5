"""The Gaussian kernel's elementwise work, in loops that compile to SIMD code.

exp(x) = 2^k exp(r), with k the integer nearest x / log 2 and a Taylor series for exp(r).
Written out, it fuses with the rest of the loop, which is several times as fast as the
same work by NumPy's `exp` on a block of kernel values.
"""

import math
from functools import partial

import numpy as np

from separatrix.core.jit import kernel, reordering_kernel

LOG2 = math.log(2)
SINGLE_SERIES = tuple(np.float32(LOG2**k / math.factorial(k)) for k in range(7, -1, -1))
DOUBLE_SERIES = tuple(LOG2**k / math.factorial(k) for k in range(13))
ROUNDER = 1.5 * 2**52 + 1023  # adding it leaves the nearest integer in the last bits, as a biased exponent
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


@partial(kernel, fastmath={"contract"})
def from_inner_products(values: np.ndarray, left: np.ndarray, right: np.ndarray, gamma: float) -> None:
    """Turn float64 inner products (rows, columns) into kernel values, in place.

    The CPU waits on long chains of dependent steps. So there are two loops, and the series is summed as a
    tree (Estrin's scheme), which the compiler may not reorder.
    """
    rate, c = -gamma / LOG2, DOUBLE_SERIES
    for i in range(len(left)):
        row, norm = values[i], left[i]
        for j in range(len(right)):
            power = rate * (norm + right[j] - 2 * row[j])
            power = power if power > DOUBLE_FLOOR else DOUBLE_FLOOR
            row[j] = power if power < 0 else 0.0
        for j in range(len(right)):
            rounded = np.float64(row[j] + ROUNDER)
            r = row[j] - (rounded - ROUNDER)
            r2 = r * r
            r4 = r2 * r2
            high = c[8] + c[9] * r + r2 * (c[10] + c[11] * r) + r4 * c[12]
            middle = c[4] + c[5] * r + r2 * (c[6] + c[7] * r) + r4 * high
            series = c[0] + (c[1] * r + r2 * (c[2] + c[3] * r) + r4 * middle)
            row[j] = series * np.int64(rounded.view(np.int64) << 52).view(np.float64)
