"""Finding conflicts and packing them.

A conflict is a set of rows with multipliers v > 0 such that sum v_i z_i vanishes within the resolution,
so no hyperplane gets them all right. Inside a cone of hyperplanes, the cone's walls may be members too.
If conflicts get shares y >= 0, and the shares that hold a row add up to at most its weight, then every
hyperplane errs by at least sum y. The best shares solve a linear programme, whose dual puts a price on each
row. A conflict whose rows cost less than 1 in all would improve the packing.
"""

from typing import NamedTuple

import numpy as np

from separatrix.core.jit import helper, reordering_kernel
from separatrix.data.inputs import EPS
from separatrix.solvers.numerics.simplex import HARD, PIN, Rows, Scratch, Vertex, descend

CHEAP = 0.95  # a conflict whose rows cost less than this is worth adding
RATE = 0.3  # how fast prices follow the loads


class Pool(NamedTuple):
    """Conflicts, end to end. Members count the rows first and then the walls."""

    starts: np.ndarray
    members: np.ndarray
    multipliers: np.ndarray
    shares: np.ndarray


class Market(NamedTuple):
    """For each member: how much it can bear, how much it bears, and its price."""

    stiffness: np.ndarray  # 1 / weight; 0 for walls and rows held right, which bear any load
    loads: np.ndarray
    prices: np.ndarray
    tension: np.ndarray  # the price, before it is clipped at zero


class Hunt(NamedTuple):
    """The members among which conflicts are sought, scaled to unit length."""

    rows: Rows
    members: np.ndarray
    scaling: np.ndarray
    signs: np.ndarray  # 0 for a wall
    floors: np.ndarray  # the most that chance adds to a price
    delta: np.ndarray  # (3, p) floor, relative and shift
    has_intercept: bool


@reordering_kernel
def pack(pool: Pool, count: int, market: Market, passes: int) -> None:
    """Improve the shares and prices by coordinate ascent on an augmented Lagrangian."""
    starts, members, _, shares = pool
    stiffness, loads, prices, tension = market
    for i in range(len(loads)):
        loads[i] = 0.0
    for c in range(count):
        for at in range(np.uint64(starts[c]), np.uint64(starts[c + 1])):
            loads[members[at]] += shares[c]
    for sweep in range(passes):
        for i in range(len(loads)):
            tension[i] = prices[i] + RATE * (loads[i] * stiffness[i] - 1)
        for c in range(count):
            if shares[c] == 0 and (sweep + c) % 4:  # idle conflicts seldom wake
                continue
            gain, curvature = 1.0, 1e-9
            for at in range(np.uint64(starts[c]), np.uint64(starts[c + 1])):
                gain -= max(tension[members[at]], 0.0)
                curvature += stiffness[members[at]]
            change = max(gain / (RATE * curvature), -shares[c])
            if change != 0:
                shares[c] += change
                for at in range(np.uint64(starts[c]), np.uint64(starts[c + 1])):
                    loads[members[at]] += change
                    tension[members[at]] += RATE * change * stiffness[members[at]]
        for i in range(len(loads)):
            prices[i] = max(tension[i], 0.0)


@reordering_kernel
def make_feasible(pool: Pool, count: int, market: Market, feasible: np.ndarray) -> float:
    """Write shares that overload no row, near the pool's own, and return their sum."""
    starts, members, _, shares = pool
    stiffness, loads, _, used = market
    for i in range(len(loads)):
        used[i] = loads[i] * stiffness[i]
    for c in range(count):
        feasible[c] = shares[c]
    total = 0.0
    for phase in range(3):  # shrink the overloaded, then fill up the busy conflicts, then the idle
        for c in range(count):
            if (phase == 2) != (shares[c] == 0):
                continue
            room, most = 1e12, 1.0
            for at in range(np.uint64(starts[c]), np.uint64(starts[c + 1])):
                if stiffness[members[at]] > 0:
                    room = min(room, (1 - used[members[at]]) / stiffness[members[at]])
                    most = max(most, loads[members[at]] * stiffness[members[at]])
            change = max(min(room, 0.0), shares[c] / most - shares[c]) if phase == 0 else max(room, 0.0)
            feasible[c] += change
            total += feasible[c] if phase else 0.0
            for at in range(np.uint64(starts[c]), np.uint64(starts[c + 1])):
                used[members[at]] += change * stiffness[members[at]]
    return total


@reordering_kernel
def hunt(
    ground: Hunt,
    seeds: np.ndarray,
    noise: np.ndarray,
    pool: Pool,
    count: int,
    market: Market,
    vertex: Vertex,
    scratch: Scratch,
    caps: np.ndarray,
    sums: np.ndarray,
    budget: int,
) -> tuple[int, int, int]:
    """Add cheap conflicts through the `seeds` to the pool. Returns its size, the seeds tried and the steps.

    For a seed s, minimise sum price_i v_i subject to z_s + sum v_i z_i = 0. The solution is a vertex,
    and so a conflict with at most p + 1 members.
    """
    n, p, steps, tried = len(caps), len(vertex.theta), 0, 0
    prices = market.prices
    while (
        tried < len(seeds)
        and steps < budget
        and not scratch.stop[0]
        and count < len(pool.shares)
        and pool.starts[count] + p < len(pool.members)
    ):
        seed, offset = seeds[tried], (tried * 7919) % (len(noise) - n)
        tried += 1
        for i in range(n):
            cost = prices[ground.members[i]] + noise[offset + i] * ground.floors[i]
            vertex.slack[i], vertex.side[i], caps[i] = cost, 1.0, HARD
        vertex.slack[seed], vertex.side[seed], caps[seed] = -1e7, -1.0, 1.0
        for k in range(p):
            vertex.basis[k], vertex.theta[k] = PIN, 0.0
            for j in range(p):
                vertex.edges[k, j] = j == k
        steps += 2 + descend(ground.rows, caps, vertex, scratch, 50 + 6 * p, 1e-10)
        if vertex.side[seed] >= 0:
            continue
        for least in (1e-5, 1e-13):  # a tie that rounding has loosened needs only its large multipliers
            start = end = pool.starts[count]
            price = 0.0
            for k in range(-1, p):
                i, v = (seed, 1.0) if k < 0 else (vertex.basis[k], vertex.duals[k])
                if i != PIN and v > least:
                    pool.members[end], pool.multipliers[end] = i, v
                    price += prices[ground.members[i]]
                    end += 1
            if price < CHEAP and _holds(ground, pool, start, end, sums):
                _admit(ground, pool, count, end)
                count += 1
                break
    return count, tried, steps


@helper
def _admit(ground: Hunt, pool: Pool, count: int, end: int) -> None:
    """Enter a conflict under its members' own numbers."""
    for at in range(pool.starts[count], end):
        pool.multipliers[at] *= ground.scaling[pool.members[at]]
        pool.members[at] = ground.members[pool.members[at]]
    pool.starts[count + 1], pool.shares[count] = end, 0.0


@helper
def _holds(ground: Hunt, pool: Pool, start: int, end: int, sums: np.ndarray) -> bool:
    """Whether the members' weighted sum vanishes within the resolution, with room for all rounding."""
    rows, (floor, relative, shift) = ground.rows, (ground.delta[0], ground.delta[1], ground.delta[2])
    residual, size, distance = sums[0], sums[1], sums[2]
    for j in range(len(floor)):
        residual[j] = size[j] = distance[j] = 0.0
    mass = 0.0
    for member in range(start, end):
        i = pool.members[member]
        v = pool.multipliers[member] * ground.scaling[i]
        mass += v * abs(ground.signs[i])
        for at in range(rows.starts[i], rows.starts[i + 1]):
            j, z = rows.columns[at], rows.values[at] / ground.scaling[i]
            residual[j] += v * z
            size[j] += v * abs(z)
            distance[j] += v * (abs(ground.signs[i] * z + shift[j]) - abs(shift[j]))
    doubt = 4 * (end - start + 8) * EPS
    if ground.has_intercept:
        if not abs(residual[0]) < 1e-6 * mass:
            return False
        doubt += 2.1 * abs(residual[0]) / mass
    for j in range(int(ground.has_intercept), len(floor)):
        allowed = mass * floor[j] + relative[j] * (distance[j] + mass * abs(shift[j]))
        if not abs(residual[j]) + doubt * size[j] <= 0.99 * allowed:
            return False
    return True
