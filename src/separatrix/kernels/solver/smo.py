"""The dual of the support vector machine, by sequential minimal optimisation.

    maximise y'c - c'Kc / 2    subject to    sum c = 0,    0 <= y_i c_i <= C w_i

The gradient g = y - Kc is kept for every row, which also gives the predictions for rows of weight zero.
The gap is the largest g among coefficients that can rise, less the smallest among those that can fall.

Each round copies the rows nearest to violation into short float32 arrays, takes second-order steps on
pairs of them (Fan, Chen and Lin 2005), and then brings the whole float64 gradient up to date.
The loops over rows have no branches, so that they compile to SIMD code: a bound is an additive mask,
and an argmax is an integer maximum over a float's bits with the position in the lowest ones.

This is the solver for tuning: on 1,000 rows, five folds and four values of C it takes about a fiftieth of
the processor time of `newton`, and it needs no approximation of the kernel.
"""

import numpy as np

from separatrix.core.jit import helper, kernel

WORKING_ROWS = 512  # a power of two
PADDING = 32  # working arrays are padded to a multiple of this, which spares the loops a scalar tail
BARRED = np.float32(1e30)  # the mask of a coefficient that is at its bound
FLATTEST = np.float32(1e-7)  # the least curvature along a pair; two equal points have none
LEAST_VIOLATION = -0.25  # in gaps from the middle; a row further inside is left out of the round
CUT = 0.4  # a round ends when its rows' gap has fallen to this share of the whole gap


@kernel
def solve(
    K: np.ndarray,
    diagonal: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    coefs: np.ndarray,
    gradients: np.ndarray,
    intercepts: np.ndarray,
    last_C: float,
    C: float,
    tolerance: float,
    max_steps: int,
) -> tuple[float, float, int]:
    """Improve several fits in place, which were made at `last_C`. Return the largest c'c, gap and steps.

    K is float32 of shape (n, n), with `diagonal` near 1. `weights`, `coefs` and `gradients` are float64 of
    shape (fits, n). A fit may start from one to larger weights.
    """
    n = len(y)
    lower, upper, new = np.empty(n), np.empty(n), np.empty(n)
    rising, falling = np.empty(n, np.float32), np.empty(n, np.float32)
    rows, filled = np.empty(max(n, WORKING_ROWS), np.uint32), np.empty(WORKING_ROWS, np.bool_)
    narrow, wide = np.empty((4, WORKING_ROWS), np.float32), np.empty((3, WORKING_ROWS))
    cache = np.empty((WORKING_ROWS, WORKING_ROWS + 16), np.float32)  # an odd stride suits the CPU's cache
    largest, widest, most = 0.0, 0.0, 0
    for fit in range(len(weights)):
        w, c, g = weights[fit], coefs[fit], gradients[fit]
        for i in range(n):
            lower[i], upper[i] = min(0.0, y[i] * C * w[i]), max(0.0, y[i] * C * w[i])
        if last_C != C:
            _rescale(y, w, c, g, last_C, C)
        elif _clip(c, lower, upper, rows, new):
            _write_back(K, rows[:n], new, c, g)
        steps = 0
        while True:
            top, bottom = _extremes(c, g, lower, upper)
            gap = top - bottom
            if gap <= tolerance or steps >= max_steps:
                break
            middle = (top + bottom) / 2
            for i in range(n):
                rising[i] = (g[i] - middle) / gap if c[i] < upper[i] else -BARRED
                falling[i] = (middle - g[i]) / gap if c[i] > lower[i] else -BARRED
            size = _choose_rows(rising, falling, rows[:WORKING_ROWS])
            padded = (size + PADDING - 1) // PADDING * PADDING
            for k in range(padded):
                i = rows[k] = rows[min(k, size - 1)]
                narrow[0, k], narrow[1, k] = g[i] - middle, diagonal[i]
                narrow[2, k] = 0 if k < size and c[i] < upper[i] else BARRED
                narrow[3, k] = 0 if k < size and c[i] > lower[i] else BARRED
                wide[0, k], wide[1, k], wide[2, k] = c[i], lower[i], upper[i]
                filled[k] = False
            target = max(0.8 * tolerance, CUT * gap)
            steps += 1 + _take_steps(K, rows[:padded], cache, filled, narrow, wide, target, 20 * padded)
            _write_back(K, rows[:size], wide[0], c, g)
        intercepts[fit], length = _intercept(c, g, lower, upper, top, bottom), 0.0
        for value in c:
            length += value * value
        largest, widest, most = max(largest, length), max(widest, gap), max(most, steps)
    return largest, widest, most


@helper
def _clip(c: np.ndarray, lower: np.ndarray, upper: np.ndarray, rows: np.ndarray, new: np.ndarray) -> bool:
    """Whether c is outside the box. If so `new` is inside, for all `rows`, and still sums to 0."""
    excess, is_outside = 0.0, False
    for i in range(len(c)):
        rows[i], new[i] = i, min(max(c[i], lower[i]), upper[i])
        excess += new[i]
        is_outside |= new[i] != c[i]
    for i in range(len(c) if is_outside else 0):
        if new[i] * excess > 0:
            cut = new[i] if abs(new[i]) < abs(excess) else excess
            new[i] -= cut
            excess -= cut
    return is_outside


@helper
def _rescale(y: np.ndarray, w: np.ndarray, c: np.ndarray, g: np.ndarray, last_C: float, C: float) -> None:
    """Scale c with the box, if it must shrink or if that raises the objective."""
    ratio = C / last_C
    linear = quadratic = 0.0
    for i in range(len(y)):
        linear += y[i] * c[i]
        quadratic += c[i] * (y[i] - g[i])
    if ratio < 1 or linear >= quadratic * (1 + ratio) / 2:
        for i in range(len(y)):
            c[i] = y[i] * C * w[i] if c[i] == y[i] * last_C * w[i] else c[i] * ratio
            g[i] = y[i] - ratio * (y[i] - g[i])


@helper
def _extremes(c: np.ndarray, g: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> tuple[float, float]:
    top, bottom = -np.inf, np.inf
    for i in range(len(c)):
        top = max(top, g[i] if c[i] < upper[i] else -np.inf)
        bottom = min(bottom, g[i] if c[i] > lower[i] else np.inf)
    return top, bottom


@helper
def _intercept(
    c: np.ndarray, g: np.ndarray, lower: np.ndarray, upper: np.ndarray, top: float, bottom: float
) -> float:
    total, free = 0.0, 0
    for i in range(len(c)):
        inside = (lower[i] < c[i]) & (c[i] < upper[i])
        total += g[i] if inside else 0.0
        free += inside
    if free:
        return total / free
    if top == -np.inf:  # one class has no weight
        return bottom if bottom < np.inf else 0.0
    return top if bottom == np.inf else (top + bottom) / 2


@helper
def _cutoffs(violation: np.ndarray, room: int) -> tuple[np.float32, np.float32]:
    """Two close values: at most `room` violations exceed the second, and those between may fill up."""
    low, high = np.float32(LEAST_VIOLATION), np.float32(0.51)
    trial = low
    for _ in range(10):
        count = np.int32(0)
        for i in range(len(violation)):
            count = np.int32(count + (violation[i] > trial))
        if count > room:
            low = trial
        else:
            high = trial
        if low == high:
            break
        trial = np.float32((low + high) / 2)
    return low, high


@helper
def _choose_rows(rising: np.ndarray, falling: np.ndarray, rows: np.ndarray) -> int:
    """Fill `rows` with the worst violators on either side, and return how many there are."""
    room = len(rows) // 2 - 2
    rise_low, rise_high = _cutoffs(rising, room)
    fall_low, fall_high = _cutoffs(falling, room)
    rise_spare = fall_spare = room + 1
    for i in range(len(rising)):
        rise_spare -= rising[i] > rise_high
        fall_spare -= falling[i] > fall_high
    size = 0
    for i in range(len(rising)):
        rise_tie = (rising[i] > rise_low) & (rising[i] <= rise_high) & (rise_spare > 0)
        fall_tie = (falling[i] > fall_low) & (falling[i] <= fall_high) & (fall_spare > 0)
        rise_spare -= rise_tie
        fall_spare -= fall_tie
        rows[size] = i
        size += (rising[i] > rise_high) | (falling[i] > fall_high) | rise_tie | fall_tie
    return size


@helper
def _gather(source: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(rows)):
        out[k] = source[rows[k]]


@helper
def _keyed(value: float, position: int) -> np.int32:
    """An integer that orders positive floats, roughly, and carries their position."""
    return np.int32((np.float32(value).view(np.int32) & -WORKING_ROWS) | position)


@helper
def _take_steps(
    K: np.ndarray,
    rows: np.ndarray,
    cache: np.ndarray,
    filled: np.ndarray,
    narrow: np.ndarray,
    wide: np.ndarray,
    target: float,
    max_steps: int,
) -> int:
    g, diagonal, no_rise, no_fall = narrow[0], narrow[1], narrow[2], narrow[3]
    c, lower, upper = wide[0], wide[1], wide[2]
    i = 0
    for k in range(len(rows)):
        if g[k] - no_rise[k] > g[i] - no_rise[i]:
            i = k
    for steps in range(max_steps):
        Ki = cache[i]
        if not filled[i]:
            _gather(K[rows[i]], rows, Ki)
            filled[i] = True
        gi, Kii = g[i], diagonal[i]
        best = gap = np.int32(0)
        for k in range(len(rows)):
            slope = gi - g[k] - no_fall[k]
            curvature = Kii + diagonal[k] - Ki[k] - Ki[k]
            gain = slope * abs(slope) / (curvature if curvature > FLATTEST else FLATTEST)
            best = max(best, _keyed(gain, k))
            gap = max(gap, np.float32(slope).view(np.int32))
        if np.int32(gap).view(np.float32) <= target:
            return steps
        j = best & (WORKING_ROWS - 1)
        Kj = cache[j]
        if not filled[j]:
            _gather(K[rows[j]], rows, Kj)
            filled[j] = True
        rise, fall = upper[i] - c[i], c[j] - lower[j]
        step = min((gi - g[j]) / max(Kii + diagonal[j] - Ki[j] - Ki[j], FLATTEST), rise, fall)
        c[i] = upper[i] if step == rise else c[i] + step
        c[j] = lower[j] if step == fall else c[j] - step
        no_rise[i], no_fall[i] = BARRED if step == rise else 0, 0
        no_rise[j], no_fall[j] = 0, BARRED if step == fall else 0
        short_step = np.float32(step)
        floor = g[j] - short_step * (Ki[j] - Kj[j])  # j can now rise, so the next i is no lower
        best = np.int32(j)
        for k in range(len(rows)):
            g[k] -= short_step * (Ki[k] - Kj[k])
            best = max(best, _keyed(g[k] - floor - no_rise[k], k))
        i = int(best & (WORKING_ROWS - 1))
    return max_steps


@helper
def _write_back(K: np.ndarray, rows: np.ndarray, new: np.ndarray, c: np.ndarray, g: np.ndarray) -> None:
    """Store the new coefficients and update g, four kernel rows at a time. Overwrites `rows` and `new`."""
    moved = 0
    for k in range(len(rows)):
        i, change = rows[k], new[k] - c[rows[k]]
        c[i] = new[k]
        rows[moved], new[moved] = i, change
        moved += change != 0
    for k in range(0, moved - 3, 4):
        K0, K1, K2, K3 = K[rows[k]], K[rows[k + 1]], K[rows[k + 2]], K[rows[k + 3]]
        d0, d1, d2, d3 = new[k], new[k + 1], new[k + 2], new[k + 3]
        for j in range(len(g)):
            g[j] -= d0 * K0[j] + d1 * K1[j] + d2 * K2[j] + d3 * K3[j]
    for k in range(moved - moved % 4, moved):
        K0, d0 = K[rows[k]], new[k]
        for j in range(len(g)):
            g[j] -= d0 * K0[j]
