"""The points of fewest errors for one set of k conditions, by branch and bound over signs and then sizes.

The conditions cut the rows into 2**k cells: bit j of a cell's number says whether condition j is met.
`net[c]` is the cell's weight of the second class less that of the first. A card's *regret* is the sum of
|net| over the cells in which it names the minority, so its errors are its regret plus all the minorities.

Only points from 1 to `max_points` in size are tried, and no bound assumes that they reach every threshold
function. A card with a zero belongs to a smaller set.
"""

import numpy as np

from separatrix.core.jit import helper, kernel
from separatrix.scorecards.solver.rules import Rules, allows

MOST_CONDITIONS = 10
MOST_POINTS = 20
NO_LIMIT = 1 << 60

# The fields of `best`. It enters with the loss, here the regret, and the sum of sizes to come in under.
LOSS, SUM, THRESHOLD, POINTS = range(4)

# The rows of the workspace after those for the residuals at each depth
_PACKED, _SIZES, _SCORES, _HISTOGRAM = range(MOST_CONDITIONS + 1, MOST_CONDITIONS + 5)


def workspace(k: int) -> np.ndarray:
    return np.zeros((_HISTOGRAM + 1, max(1 << k, k * MOST_POINTS + 1)), np.int64)


@kernel
def best_points(
    net: np.ndarray,
    k: int,
    max_points: int,
    rules: Rules,
    conditions: np.ndarray,
    best: np.ndarray,
    work: np.ndarray,
    stop: np.ndarray,
) -> bool:
    """Whether some card has a smaller (regret, sum of sizes) than `best`, which then holds the least.

    It names the second class where its points add up to the threshold or more.
    """
    for cell in range(1 << k):
        work[0, cell] = net[cell]
    packed = work[_PACKED]
    packed[0] = 0
    is_found, j, negative = False, 0, 0  # bit j of `negative` is the sign of condition j
    while not stop[0]:
        room = best[LOSS] - packed[j]
        packed[j + 1] = NO_LIMIT
        if allows(rules, conditions, j, negative):
            packed[j + 1] = packed[j] + _pack_conflicts(work[j], work[j + 1], k, j, negative, room)
        if packed[j + 1] <= min(best[LOSS], NO_LIMIT - 1):
            if j + 1 < k:
                j += 1
                continue
            is_found |= _best_sizes(net, k, negative, max_points, best, work, stop)
        while negative >> j & 1:
            negative ^= 1 << j
            j -= 1
            if j < 0:
                return is_found
        negative |= 1 << j
    return is_found


@helper
def _pack_conflicts(before: np.ndarray, after: np.ndarray, k: int, j: int, negative: int, room: int) -> int:
    """Regret that the sign of condition j adds to that of the signs before it, up to just over `room`.

    Where the signs make one cell score above another, and only the lower has a majority of the second
    class, a card is wrong in one of the two. The pair uses up the smaller residual in both.
    """
    for cell in range(1 << k):
        after[cell] = before[cell]
    bit, regret = 1 << j, 0
    for low in range(1 << k):
        if low & bit or after[low ^ negative] <= 0:
            continue
        left, free, raised = after[low ^ negative], ~low & (bit - 1), 0
        while left:
            high = (low | bit | raised) ^ negative
            shared = min(left, max(-after[high], 0))
            after[high] += shared
            left -= shared
            regret += shared
            if raised == free:
                break
            raised = (raised - free) & free
        after[low ^ negative] = left
        if regret > room:
            break
    return regret


@helper
def _best_sizes(
    net: np.ndarray,
    k: int,
    negative: int,
    max_points: int,
    best: np.ndarray,
    work: np.ndarray,
    stop: np.ndarray,
) -> bool:
    """The search under given signs. Conditions with negative points are negated, so that all are positive.

    With the first sizes fixed, the bound lets each combination of the other conditions choose its own
    threshold. With all of them fixed it is the card's regret.
    """
    sizes, scores, histogram = work[_SIZES], work[_SCORES], work[_HISTOGRAM]
    attainable = 0
    for cell in range(1 << k):
        attainable += max(net[cell], 0)
    is_found, j = False, 0
    sizes[0] = scores[0] = 0
    while j >= 0 and not stop[0]:
        sizes[j] += 1
        if sizes[j] > max_points:
            j -= 1
            continue
        half = 1 << j
        for cell in range(half):
            scores[half + cell] = scores[cell] + sizes[j]
        top = scores[2 * half - 1]
        regret, threshold = attainable, 0
        for group in range(0, 1 << k, 2 * half):
            for cell in range(2 * half):
                histogram[scores[cell]] += net[(group + cell) ^ negative]
            gain, most, threshold = 0, 0, top + 1
            for score in range(top, -1, -1):
                gain += histogram[score]
                histogram[score] = 0
                if gain > most:
                    most, threshold = gain, score
            regret -= most
        if regret > best[LOSS] or (regret == best[LOSS] and top + k - 1 - j >= best[SUM]):
            continue
        if j + 1 < k:
            j += 1
            sizes[j] = 0
            continue
        is_found = True
        best[LOSS], best[SUM], best[THRESHOLD] = regret, top, threshold
        for i in range(k):
            is_negative = negative >> i & 1
            best[POINTS + i] = -sizes[i] if is_negative else sizes[i]
            best[THRESHOLD] -= is_negative * sizes[i]
    return is_found
