"""Finding conflicts and packing them.

A conflict is a set of rows with multipliers v > 0 such that sum v_i z_i vanishes within the resolution,
so no hyperplane gets them all right. Inside a cone of hyperplanes, the cone's constraints may be members too.
If conflicts get shares y >= 0, and the shares that hold a row add up to at most its weight, then every
hyperplane errs by at least sum y. The best shares solve a linear programme, whose dual puts a price on each
row. A conflict whose rows cost less than 1 in all would improve the packing.
"""

from typing import NamedTuple

import numpy as np

from separatrix.core.jit import helper, reordering_kernel
from separatrix.problem.simplex import ARTIFICIAL, HARD, SimplexRows, SimplexScratch, Vertex, descend
from separatrix.table.inputs import EPS

# Both are stricter than the checker's, so that it accepts every conflict that passes here.
MOST_IMBALANCE = 1e-6  # between the two classes' multipliers, over their sum
SHARE_OF_DELTA = 0.99  # that a conflict's sum may use
CHEAP = 0.95  # a conflict whose rows cost less than this is worth adding
RATE = 0.2  # how fast prices follow the loads


class Conflicts(NamedTuple):
    """Conflicts, end to end. Members count the rows first and then the constraints."""

    starts: np.ndarray
    members: np.ndarray
    multipliers: np.ndarray
    shares: np.ndarray


class PackingState(NamedTuple):
    """The state of the packing LP. For each member: its capacity, its load, and its dual price."""

    inverse_weights: np.ndarray  # 1 / weight; 0 for constraints and rows held right, whose load is unlimited
    loads: np.ndarray
    prices: np.ndarray
    raw_prices: np.ndarray  # the price, before it is clipped at zero


class PricingProblem(NamedTuple):
    """The members among which conflicts are sought, scaled to unit length."""

    rows: SimplexRows
    members: np.ndarray
    scaling: np.ndarray
    signs: np.ndarray  # 0 for a constraint
    floors: np.ndarray  # the most random noise that is added to each price
    delta: np.ndarray  # (3, p) floor, relative and shift
    has_intercept: bool


@reordering_kernel
def pack(conflicts: Conflicts, count: int, state: PackingState, passes: int) -> None:
    """Improve the shares and prices by coordinate ascent on an augmented Lagrangian."""
    starts, members, _, shares = conflicts
    inverse_weights, loads, prices, raw_prices = state
    for i in range(len(loads)):
        loads[i] = 0.0
    for c in range(count):
        for at in range(np.uint64(starts[c]), np.uint64(starts[c + 1])):
            loads[members[at]] += shares[c]
    for sweep in range(passes):
        for i in range(len(loads)):
            raw_prices[i] = prices[i] + RATE * (loads[i] * inverse_weights[i] - 1)
        for c in range(count):
            if shares[c] == 0 and (sweep + c) % 4:  # a conflict of share 0 is seldom worth a visit
                continue
            gain, curvature = 1.0, 1e-9
            for at in range(np.uint64(starts[c]), np.uint64(starts[c + 1])):
                gain -= max(raw_prices[members[at]], 0.0)
                curvature += inverse_weights[members[at]]
            change = max(gain / (RATE * curvature), -shares[c])
            if change != 0:
                shares[c] += change
                for at in range(np.uint64(starts[c]), np.uint64(starts[c + 1])):
                    loads[members[at]] += change
                    raw_prices[members[at]] += RATE * change * inverse_weights[members[at]]
        for i in range(len(loads)):
            prices[i] = max(raw_prices[i], 0.0)


@reordering_kernel
def make_feasible(conflicts: Conflicts, count: int, state: PackingState, feasible: np.ndarray) -> float:
    """Write shares that overload no row, near the present ones; return their sum. Overwrites `raw_prices`."""
    starts, members, _, shares = conflicts
    inverse_weights, loads, _, used = state
    for i in range(len(loads)):
        used[i] = loads[i] * inverse_weights[i]
    for c in range(count):
        feasible[c] = shares[c]
    total = 0.0
    for phase in range(3):  # shrink the overloaded, then fill up the busy conflicts, then the idle
        for c in range(count):
            if (phase == 2) != (shares[c] == 0):
                continue
            room, most = 1e12, 1.0
            for at in range(np.uint64(starts[c]), np.uint64(starts[c + 1])):
                if inverse_weights[members[at]] > 0:
                    room = min(room, (1 - used[members[at]]) / inverse_weights[members[at]])
                    most = max(most, loads[members[at]] * inverse_weights[members[at]])
            change = max(min(room, 0.0), shares[c] / most - shares[c]) if phase == 0 else max(room, 0.0)
            feasible[c] += change
            total += feasible[c] if phase else 0.0
            for at in range(np.uint64(starts[c]), np.uint64(starts[c + 1])):
                used[members[at]] += change * inverse_weights[members[at]]
    return total


@reordering_kernel
def price_conflicts(
    candidates: PricingProblem,
    seeds: np.ndarray,
    noise: np.ndarray,
    conflicts: Conflicts,
    count: int,
    state: PackingState,
    vertex: Vertex,
    scratch: SimplexScratch,
    caps: np.ndarray,
    sums: np.ndarray,
    budget: int,
) -> tuple[int, int, int]:
    """Add cheap conflicts through the `seeds` to the list. Returns its size, the seeds tried and the steps.

    For a seed s, minimise sum price_i v_i subject to z_s + sum v_i z_i = 0. The solution is a vertex,
    and so a conflict with at most p + 1 members.
    """
    n, p, steps, tried = len(caps), len(vertex.theta), 0, 0
    prices = state.prices
    while tried < len(seeds) and steps < budget and not scratch.stop[0] and has_room(conflicts, count, p):
        seed, offset = seeds[tried], (tried * 7919) % (len(noise) - n)
        tried += 1
        for i in range(n):
            cost = prices[candidates.members[i]] + noise[offset + i] * candidates.floors[i]
            vertex.slack[i], vertex.side[i], caps[i] = cost, 1.0, HARD
        # The seed starts far below its level and stays there, so its multiplier is its cap of 1.
        vertex.slack[seed], vertex.side[seed], caps[seed] = -1e7, -1.0, 1.0
        for k in range(p):
            vertex.basis[k], vertex.theta[k] = ARTIFICIAL, 0.0
            for j in range(p):
                vertex.edges[k, j] = j == k
        steps += 2 + descend(candidates.rows, caps, vertex, scratch, 50 + 6 * p, 1e-10)
        if vertex.side[seed] >= 0:
            continue
        for least in (1e-5, 1e-13):  # a tie that rounding has loosened needs only its large multipliers
            start = end = conflicts.starts[count]
            price = 0.0
            for k in range(-1, p):
                i, v = (seed, 1.0) if k < 0 else (vertex.basis[k], vertex.duals[k])
                if i != ARTIFICIAL and v > least:
                    conflicts.members[end], conflicts.multipliers[end] = i, v
                    price += prices[candidates.members[i]]
                    end += 1
            if price < CHEAP and holds(candidates, conflicts, start, end, sums):
                admit(candidates, conflicts, count, end)
                count += 1
                break
    return count, tried, steps


@helper
def has_room(conflicts: Conflicts, count: int, p: int) -> bool:
    return count < len(conflicts.shares) and conflicts.starts[count] + p < len(conflicts.members)


@helper
def admit(candidates: PricingProblem, conflicts: Conflicts, count: int, end: int) -> None:
    """Enter a conflict under its members' own numbers."""
    for at in range(conflicts.starts[count], end):
        conflicts.multipliers[at] *= candidates.scaling[conflicts.members[at]]
        conflicts.members[at] = candidates.members[conflicts.members[at]]
    conflicts.starts[count + 1], conflicts.shares[count] = end, 0.0


@helper
def holds(candidates: PricingProblem, conflicts: Conflicts, start: int, end: int, sums: np.ndarray) -> bool:
    """Whether the members' weighted sum vanishes within the resolution, with room for all rounding."""
    rows, (floor, relative, shift) = (
        candidates.rows,
        (candidates.delta[0], candidates.delta[1], candidates.delta[2]),
    )
    residual, size, distance = sums[0], sums[1], sums[2]
    for j in range(len(floor)):
        residual[j] = size[j] = distance[j] = 0.0
    mass = 0.0
    for member in range(start, end):
        i = conflicts.members[member]
        v = conflicts.multipliers[member] * candidates.scaling[i]
        mass += v * abs(candidates.signs[i])
        for at in range(rows.starts[i], rows.starts[i + 1]):
            j, z = rows.columns[at], rows.values[at] / candidates.scaling[i]
            residual[j] += v * z
            size[j] += v * abs(z)
            distance[j] += v * (abs(candidates.signs[i] * z + shift[j]) - abs(shift[j]))
    doubt = 4 * (end - start + 8) * EPS
    if candidates.has_intercept:
        if not abs(residual[0]) < MOST_IMBALANCE * mass:
            return False
        doubt += 2.1 * abs(residual[0]) / mass
    for j in range(int(candidates.has_intercept), len(floor)):
        allowed = mass * floor[j] + relative[j] * (distance[j] + mass * abs(shift[j]))
        if not abs(residual[j]) + doubt * size[j] <= SHARE_OF_DELTA * allowed:
            return False
    return True
