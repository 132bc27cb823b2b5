"""A simplex method for the one linear programme that searches and proofs share:

    minimise over theta    sum_i cap_i * max(0, level_i - z_i . theta).

A cap may be `HARD`, which makes its row a constraint. The dual is to maximise sum u_i level_i subject to
sum u_i z_i = 0 and 0 <= u_i <= cap_i. A basis is p rows that sit exactly at their level; at the start
its places are held by artificial constraints theta_j = 0. A step frees one of them and goes to the least
point of that edge, past as many kinks as pay (Barrodale and Roberts 1973). Callers draw the levels at random,
so that no vertex is degenerate. No bound trusts the answer: each is checked where it is used.
"""

import copy
from typing import NamedTuple

import numpy as np
from scipy import sparse

from separatrix.core.jit import helper, lean_kernel
from separatrix.problem import cost
from separatrix.table.inputs import Matrix
from separatrix.table.matrices import compressed

HARD = 1e30
ARTIFICIAL = -1
MOST_COLUMNS = 1500  # the basis is inverted densely


class SimplexRows(NamedTuple):
    """The z_i, compressed by rows. Dense data also come by columns, which multiply faster."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    transposed: np.ndarray  # (p, n), or (p, 0) for sparse data

    @classmethod
    def of(cls, Z: Matrix) -> "SimplexRows":
        starts, columns, values = compressed(Z)
        thin = sparse.issparse(Z) or 5 * len(values) < Z.size
        return cls(starts, columns, values, np.zeros((Z.shape[1], 0)) if thin else Z.T.copy())

    @classmethod
    def in_full(cls, Z: np.ndarray) -> "SimplexRows":
        """With the zeros kept, which is quicker to set up."""
        n, p = Z.shape
        return cls(p * np.arange(n + 1), np.tile(np.arange(p, dtype=np.uint32), n), Z.ravel(), Z.T.copy())

    @property
    def pivot_seconds(self) -> float:
        """A nominal cost of one step, by which work is rationed without looking at the clock."""
        p, filled = self.transposed.shape
        return cost.pivot(len(self.starts) - 1, p, len(self.values), not filled)


class Vertex(NamedTuple):
    theta: np.ndarray  # (p,)
    slack: np.ndarray  # (n,) z_i . theta - level_i
    side: np.ndarray  # (n,) +1 above the level, -1 below it, 0 in the basis
    basis: np.ndarray  # (p,) a row, or ARTIFICIAL
    edges: np.ndarray  # (p, p) edges[k] raises basis[k] by 1 and holds the rest of the basis
    duals: np.ndarray  # (p,) the u of the basis

    @classmethod
    def origin(cls, levels: np.ndarray, p: int) -> "Vertex":
        return cls(
            np.zeros(p),
            -levels,
            np.where(levels > 0, -1.0, 1.0),
            np.full(p, ARTIFICIAL),
            np.eye(p),
            np.zeros(p),
        )

    def copy(self) -> "Vertex":
        return Vertex(*map(copy.copy, self))


class SimplexScratch(NamedTuple):
    pull: np.ndarray  # (p,) the sum of cap_i z_i over the rows below their level
    rates: np.ndarray  # (n,) how fast each row moves along the chosen edge
    heap_steps: np.ndarray
    heap_rows: np.ndarray
    stop: np.ndarray  # a clock's flag

    @classmethod
    def of(cls, n: int, p: int, stop: np.ndarray | None = None) -> "SimplexScratch":
        stop = np.zeros(1, np.uint8) if stop is None else stop
        return cls(np.empty(p), np.empty(n), np.empty(n + 1), np.empty(n + 1, np.int64), stop)


@lean_kernel
def descend(
    rows: SimplexRows,
    caps: np.ndarray,
    vertex: Vertex,
    scratch: SimplexScratch,
    most_steps: int,
    patience: float,
) -> int:
    """Move `vertex` toward the optimum, and return the steps taken: fewer than `most_steps` if it got there.

    Slopes gentler than `patience` count as flat. Caps may change between calls.
    """
    theta, slack, side, basis, edges, duals = vertex
    pull, rates, heap_steps, heap_rows, stop = scratch
    n, p = len(slack), len(theta)
    for j in range(p):
        pull[j] = 0.0
    for i in range(n):
        if side[i] < 0 and caps[i] > 0:
            _add_row(rows, i, caps[i], pull)

    for taken in range(most_steps):
        leaving, way, descent, steepest, length = -1, 0.0, 0.0, patience, 0.0
        for k in range(p):
            dual = square = 0.0
            for j in range(p):
                dual -= pull[j] * edges[k, j]
                square += edges[k, j] * edges[k, j]
            duals[k] = dual
            gain = -dual if dual < 0 else dual - (0.0 if basis[k] == ARTIFICIAL else caps[basis[k]])
            if gain > 0 and gain * gain > steepest * steepest * square:
                length = np.sqrt(square)
                leaving, way, descent, steepest = k, 1.0 if dual < 0 else -1.0, gain, gain / length
        if leaving < 0 or stop[0]:
            return taken

        _multiply(rows, edges, leaving, way, rates)
        kinks = _kinks(slack, side, caps, rates, descent, 0.1 * patience * length, heap_steps, heap_rows)
        if kinks == 0:
            return taken
        step, entering = heap_steps[0], heap_rows[0]
        for i in range(n):
            slack[i] += step * rates[i]
        for j in range(p):
            theta[j] += step * way * edges[leaving, j]
        for at in range(kinks):
            i = heap_rows[at]
            if side[i] < 0 or at > 0:
                _add_row(rows, i, side[i] * caps[i], pull)
            side[i] = -side[i]
        side[entering] = slack[entering] = 0.0
        if basis[leaving] != ARTIFICIAL:
            side[basis[leaving]] = way
            if way < 0:
                _add_row(rows, basis[leaving], caps[basis[leaving]], pull)
        basis[leaving] = entering
        _exchange(rows, entering, edges, leaving, way / rates[entering])
    return most_steps


@helper
def _add_row(rows: SimplexRows, i: int, factor: float, total: np.ndarray) -> None:
    for at in range(np.uint64(rows.starts[i]), np.uint64(rows.starts[i + 1])):
        total[rows.columns[at]] += factor * rows.values[at]


@helper
def _dot_row(rows: SimplexRows, i: int, edges: np.ndarray, k: int) -> float:
    total = 0.0
    for at in range(np.uint64(rows.starts[i]), np.uint64(rows.starts[i + 1])):
        total += rows.values[at] * edges[np.uint64(k), rows.columns[at]]
    return total


@helper
def _multiply(rows: SimplexRows, edges: np.ndarray, k: int, way: float, rates: np.ndarray) -> None:
    if rows.transposed.shape[1] == 0:
        for i in range(len(rates)):
            rates[i] = way * _dot_row(rows, i, edges, k)
        return
    for i in range(len(rates)):
        rates[i] = 0.0
    for j in range(len(edges)):
        factor = way * edges[k, j]
        if factor != 0:
            for i in range(len(rates)):
                rates[i] += factor * rows.transposed[j, i]


@helper
def _exchange(
    rows: SimplexRows, entering: int, edges: np.ndarray, leaving: int, inverse_pivot: float
) -> None:
    for j in range(len(edges)):
        edges[leaving, j] *= inverse_pivot
    for k in range(len(edges)):
        factor = _dot_row(rows, entering, edges, k)
        if k != leaving and factor != 0:
            for j in range(len(edges)):
                edges[k, j] -= factor * edges[leaving, j]


@helper
def _kinks(
    slack: np.ndarray,
    side: np.ndarray,
    caps: np.ndarray,
    rates: np.ndarray,
    descent: float,
    least_rate: float,
    steps: np.ndarray,
    rows: np.ndarray,
) -> int:
    """The nearest kinks that together end the descent, as a heap with the farthest on top; their number."""
    size, turned, reach = 0, 0.0, 1e300
    for i in range(len(slack)):
        rate, gap = -side[i] * rates[i], side[i] * slack[i]
        if not (gap < reach * rate) & (rate > least_rate):
            continue
        step = max(gap, 0.0) / rate
        turned += min(caps[i] * rate, descent)
        at, size = size, size + 1
        while at > 0 and steps[(at - 1) // 2] < step:
            steps[at], rows[at] = steps[(at - 1) // 2], rows[(at - 1) // 2]
            at = (at - 1) // 2
        steps[at], rows[at] = step, i
        enough = descent * (1 - 1e-9)
        while turned >= enough:
            farthest = min(caps[rows[0]] * abs(rates[rows[0]]), descent)
            if turned - farthest < enough:
                reach = steps[0]
                break
            turned, size, at = turned - farthest, size - 1, 0
            while 2 * at + 1 < size:
                child = 2 * at + 1 + (2 * at + 2 < size and steps[2 * at + 2] > steps[2 * at + 1])
                if steps[child] <= steps[size]:
                    break
                steps[at], rows[at], at = steps[child], rows[child], child
            steps[at], rows[at] = steps[size], rows[size]
    return size
