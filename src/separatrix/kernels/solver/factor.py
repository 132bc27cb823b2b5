"""A factor G with G G' close to K, by randomly pivoted Cholesky (Chen, Epperly, Tropp and Webber 2022).

The pivots are rows called landmarks. With L L' their own kernel matrix, the features of any x are
L^-1 K(landmarks, x), so a linear function of the features is an expansion in the landmarks.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from separatrix.core.clock import Clock
from separatrix.core.threads import Map, serial_map
from separatrix.kernels.solver.functions import BLOCK_CELLS, Expansion, Kernel, blocks
from separatrix.kernels.solver.points import Points, Vectors

NOISE = 1e-11  # of K_ii; a smaller residual is rounding error
FLUSH = np.float32(1e-6)  # features far below this count as 0 in float32
BATCH = 96  # candidates for pivots, drawn at a time


@dataclass(frozen=True)
class Factor:
    kernel: Kernel
    landmarks: Points
    L: np.ndarray  # (rank, rank) lower triangular
    Z: np.ndarray  # (rows, 1 + rank): a column of ones, then G
    complete: bool  # whether the residual met the tolerance
    pivots: np.ndarray | None = None  # the landmarks' positions among the rows, if they are rows

    @property
    def rank(self) -> int:
        return len(self.L)

    def expansion(self, theta: np.ndarray) -> Expansion:
        """The function whose values are Z @ theta."""
        return Expansion(self.kernel, self.landmarks, self.solve(theta[1:], transposed=True), float(theta[0]))

    def project(self, function: Expansion, map: Map) -> np.ndarray:
        """The theta of the function nearest to this one in the kernel's norm."""
        if not self.rank:
            return np.array([function.intercept])
        return np.r_[function.intercept, self.solve(function(self.landmarks, map) - function.intercept)]

    def solve(self, values: np.ndarray, *, transposed: bool = False) -> np.ndarray:
        """L^-1 values, or L'^-1 values."""
        return lapack.dtrtrs(self.L.T, values, trans=not transposed)[0] if self.rank else values


def factorise(
    kernel: Kernel,
    points: Points,
    w: np.ndarray,
    max_rank: int,
    tolerance: float,
    seed: int,
    clock: Clock,
    map: Map,
) -> Factor:
    """Add landmarks until sum_i w_i (K - G G')_ii <= tolerance * rank, or rank or time runs out."""
    n = len(points)
    diagonal = kernel.diagonal(points)
    if kernel.name == "linear" and isinstance(points, Vectors) and points.origin is None:
        columns = points.values.shape[1]
        if columns <= min(n, max_rank):
            axes = np.eye(columns)
            return Factor(kernel, Vectors.of(axes), axes, np.column_stack([np.ones(n), points.values]), True)
    rng = np.random.default_rng(seed)
    max_rank = min(max_rank, n)
    features = np.empty((1 + max_rank, n))  # Z', so that the features not reached are never touched
    features[0] = 1
    G, residual, pivots = features[1:], diagonal.copy(), np.empty(0, np.intp)
    while True:
        residual[residual <= NOISE * diagonal] = 0
        mass, rank = w * residual, len(pivots)
        complete = bool(mass.sum() <= tolerance * rank)
        if complete or rank == max_rank or (rank and clock.expired):
            break
        batch = min(max(BATCH, rank // 4), int(np.count_nonzero(mass)))
        waits = np.divide(rng.exponential(size=n), mass, out=np.full(n, np.inf), where=mass > 0)
        drawn = np.argpartition(waits, batch - 1)[:batch]
        known = G[:rank, drawn]
        block = kernel(points[drawn], points[drawn]) - known.T @ known
        residual[drawn] = np.minimum(residual[drawn], block.diagonal())
        # Pivoting within the batch turns down the candidates that the others nearly explain.
        least = max(0.01 * float(np.median(residual[drawn])), 0.0)
        triangle, order, taken, _ = lapack.dpstrf(block, tol=least, lower=True)
        taken = min(taken, max_rank - rank)
        if taken == 0:
            residual[drawn] = 0
            continue
        order = order[:taken] - 1
        inverse = np.tril(lapack.dtrtri(triangle[:taken, :taken], lower=True)[0])
        _extend(kernel, points, G[: rank + taken], residual, drawn[order], inverse, map)
        pivots = np.concatenate([pivots, drawn[order]])
        residual[pivots] = 0
    Z = features[: 1 + rank].T
    return Factor(kernel, points[pivots], np.tril(Z[pivots, 1:]), Z, complete, pivots)


def _extend(
    kernel: Kernel,
    points: Points,
    G: np.ndarray,
    residual: np.ndarray,
    pivots: np.ndarray,
    inverse: np.ndarray,
    map: Map,
) -> None:
    """Fill the last rows of G, which is transposed here, with the features of new pivots."""
    old, new = G[: -len(pivots)], G[-len(pivots) :]
    centres, known = points[pivots], old[:, pivots].T

    def fill(rows: slice) -> None:
        values = kernel(centres, points[rows])
        values -= known @ old[:, rows]
        new[:, rows] = values = inverse @ values
        residual[rows] -= np.einsum("ij,ij->j", values, values)

    map(fill, blocks(len(points), len(pivots), BLOCK_CELLS // 2))


def times_triangle(Z: np.ndarray, lower: np.ndarray, map: Map) -> np.ndarray:
    """Z lower', without most of the zeros. Unlike BLAS's routine as SciPy offers it, this frees the GIL."""
    product, columns = np.empty_like(Z), blocks(len(lower), 1, 96)

    def fill(rows: slice) -> None:
        for run in columns:
            np.matmul(Z[rows, : run.stop], lower[run, : run.stop].T, out=product[rows, run])

    map(fill, blocks(len(Z), len(lower), 1 << 18))
    return product


class Stored:
    """The features Z of the rows that were factorised."""

    def __init__(self, Z: np.ndarray) -> None:
        self.Z = Z
        self.sample_size = len(Z)
        self.size = float(np.einsum("ij,ij->i", Z, Z).max())  # of the longest row, squared
        # Adding and taking away a constant clears the tiny values, whose products would be subnormal.
        self.single = np.empty(Z.shape, np.float32)
        for rows in blocks(len(Z), Z.shape[1], BLOCK_CELLS // 4):
            block = self.single[rows]
            block[:] = Z[rows] if self.size < 1e30 else Z[rows].clip(-1e15, 1e15)
            block += FLUSH
            block -= FLUSH

    def times(self, theta: np.ndarray) -> np.ndarray:
        return self.Z @ theta

    def transposed_times(self, values: np.ndarray) -> np.ndarray:
        return values @ self.Z

    def rows(self, rows: np.ndarray, single: bool) -> np.ndarray:
        return self.single[rows] if single else self.Z.T.take(rows, axis=1).T

    def in_precision(self, single: bool) -> np.ndarray:
        return self.single if single else self.Z


class Streamed:
    """The features of more rows than were factorised. Kernel blocks that `memory` cannot keep are redone."""

    def __init__(self, factor: Factor, points: Points, memory: int, map: Map) -> None:
        self._factor, self._points, self._map = factor, points, map
        self._blocks = blocks(len(points), factor.rank, 2 * BLOCK_CELLS)
        self._kept_rows = memory // (8 * max(factor.rank, 1))
        self.is_kept = len(points) <= self._kept_rows
        self._kept: dict[int, np.ndarray] = {}
        self._inverse = np.tril(lapack.dtrtri(factor.L, lower=True)[0]) if factor.rank else factor.L
        self._last_values, self._last_product = np.zeros(len(points)), np.zeros(factor.rank)
        self.sample_size = max(8 * factor.rank, 10_000, len(points) // 10)
        self.size = 1 + float(factor.kernel.diagonal(points).max())

    def _block(self, rows: slice) -> np.ndarray:
        values = self._kept.get(rows.start)
        if values is None:
            values = self._factor.kernel(self._points[rows], self._factor.landmarks)
            if rows.stop <= self._kept_rows:
                self._kept[rows.start] = values
        return values

    def times(self, theta: np.ndarray) -> np.ndarray:
        coef = self._factor.solve(theta[1:], transposed=True)
        return np.concatenate(self._map(lambda rows: self._block(rows) @ coef, self._blocks)) + theta[0]

    def transposed_times(self, values: np.ndarray) -> np.ndarray:
        """Works on the change since the last call, which for the hinge loss is in few rows."""
        change = values - self._last_values

        def part(rows: slice) -> np.ndarray:
            if rows.stop <= self._kept_rows:
                return change[rows] @ self._block(rows)
            changed = rows.start + np.flatnonzero(change[rows])
            return change[changed] @ self._factor.kernel(self._points[changed], self._factor.landmarks)

        self._last_values = values.copy()
        self._last_product += np.sum(self._map(part, self._blocks), axis=0)
        return np.r_[values.sum(), self._factor.solve(self._last_product)]

    def rows(self, rows: np.ndarray, single: bool) -> np.ndarray:
        Z = np.ones((len(rows), 1 + self._factor.rank), np.float32 if single else np.float64)
        values = self._factor.kernel(self._points[rows], self._factor.landmarks)
        Z[:, 1:] = times_triangle(values, self._inverse, serial_map)
        return Z
