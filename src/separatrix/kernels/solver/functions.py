"""Kernel functions, their float32 matrices, and expansions in them."""

from dataclasses import dataclass, replace

import numpy as np

from separatrix.core.errors import InputError
from separatrix.core.threads import Map
from separatrix.kernels.solver import gaussian
from separatrix.kernels.solver.points import Points, Vectors

KERNELS = ("rbf", "linear", "poly", "precomputed")
BLOCK_CELLS = 1 << 17  # a block of float64 kernel values that stays in the CPU's cache
LARGEST_VALUE = 1e100
DEGREES = range(1, 51)


def blocks(rows: int, columns: int, cells: int = BLOCK_CELLS) -> list[slice]:
    """Runs of rows that hold about `cells` cells each."""
    step = max(64, cells // max(columns, 1))
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


@dataclass(frozen=True)
class Kernel:
    """exp(-gamma |x - z|^2) for "rbf", (gamma x.z + coef0)^degree for "poly", otherwise x.z."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 1.0

    @property
    def has_width(self) -> bool:
        return self.name in ("rbf", "poly")

    def __call__(self, left: Points, right: Points) -> np.ndarray:
        values = left.inner(right)
        if self.name == "rbf":
            gaussian.from_inner_products(values, left.norms, right.norms, self.gamma)
        return self.raise_to_degree(values) if self.name == "poly" else values

    def diagonal(self, points: Points) -> np.ndarray:
        if self.name == "rbf":
            return np.ones(len(points))
        with np.errstate(over="ignore"):
            values = self.raise_to_degree(points.norms) if self.name == "poly" else points.norms
        if not values.max() < LARGEST_VALUE:
            raise InputError(f"The kernel reaches {values.max():.3g}; use scale=True, or a smaller degree.")
        return values

    def raise_to_degree(self, inner: np.ndarray) -> np.ndarray:
        base = self.gamma * inner + self.coef0
        values = base.copy()
        for _ in range(self.degree - 1):
            values *= base
        return values


class KernelMatrices:
    """The float32 kernel matrices of one set of points, made from a table that all widths share."""

    def __init__(self, points: Points, name: str, map: Map) -> None:
        n = len(points)
        self._points, self._map = points, map
        self._unit = float(points.norms.mean()) or 1.0  # keeps the table within float32's range
        self._table = np.empty((n, n), np.float32)
        self._spare: list[np.ndarray] = []

        def fill(rows: slice) -> None:
            inner = points[rows].inner(points)
            if name == "rbf":
                gaussian.squared_distances(inner, norms[rows], norms, 1 / self._unit, self._table[rows])
            else:
                self._table[rows] = inner / self._unit

        norms = points.norms
        map(fill, blocks(n, n))

    def borrow(self, kernel: Kernel, *, last: bool = False) -> tuple[np.ndarray, float]:
        """(K / size, size), where size is K's mean diagonal. The `last` one overwrites the table."""
        size = float(kernel.diagonal(self._points).mean()) or 1.0
        if not kernel.has_width:
            return self._table, size
        try:
            out = self._table if last else self._spare.pop()
        except IndexError:
            out = np.empty_like(self._table)

        def fill(rows: slice) -> None:
            if kernel.name == "poly":
                out[rows] = kernel.raise_to_degree(self._table[rows] * np.float64(self._unit)) / size
            else:
                source = self._table[rows].copy() if last else self._table[rows]
                gaussian.from_distances(source.ravel(), kernel.gamma * self._unit, out[rows].ravel())

        self._map(fill, blocks(len(out), len(out), 4 * BLOCK_CELLS))
        return out, size

    def give_back(self, matrix: np.ndarray) -> None:
        if matrix is not self._table:
            self._spare.append(matrix)


@dataclass(frozen=True)
class Expansion:
    """f = intercept + sum_j coef_j K(., centre_j)."""

    kernel: Kernel
    centres: Points
    coef: np.ndarray
    intercept: float

    def pruned(self) -> "Expansion":
        """The same function without the centres whose coefficient is zero."""
        used = np.flatnonzero(self.coef)
        return Expansion(self.kernel, self.centres[used], self.coef[used], self.intercept)

    def affine(self, slope: float, shift: float) -> "Expansion":
        """slope * f + shift."""
        return replace(self, coef=slope * self.coef, intercept=slope * self.intercept + shift)

    def slopes(self, points: Vectors) -> np.ndarray:
        """The gradient of f at each point, for a kernel with a width."""
        kernel, centres = self.kernel, self.centres
        assert isinstance(centres, Vectors)
        if kernel.name == "poly":
            base = kernel.gamma * points.inner(centres) + kernel.coef0
            return centres.combined(kernel.degree * kernel.gamma * base ** (kernel.degree - 1) * self.coef)
        pulls = kernel(points, centres) * (2 * kernel.gamma * self.coef)
        return centres.combined(pulls) - pulls.sum(axis=1, keepdims=True) * points.dense()

    def __call__(self, points: Points, map: Map) -> np.ndarray:
        def block(rows: slice) -> np.ndarray:
            return self.kernel(points[rows], self.centres) @ self.coef + self.intercept

        return np.concatenate(list(map(block, blocks(len(points), len(self.coef)))))


@dataclass(frozen=True)
class Hyperplane:
    """f = intercept + values @ coef, on the points' `values`, whatever their origin."""

    coef: np.ndarray
    intercept: float

    @classmethod
    def of(cls, function: Expansion) -> "Hyperplane":
        """The same function as an expansion in the linear kernel."""
        centres = function.centres
        assert isinstance(centres, Vectors)
        normal = centres.combined(function.coef[None])[0]
        offset = 0.0 if centres.origin is None else float(normal @ centres.origin)
        return cls(normal, function.intercept - offset)

    @property
    def kernel(self) -> Kernel:
        return Kernel("linear")

    def affine(self, slope: float, shift: float) -> "Hyperplane":
        return Hyperplane(slope * self.coef, slope * self.intercept + shift)

    def __call__(self, points: Points, map: Map) -> np.ndarray:
        assert isinstance(points, Vectors)
        return points.values @ self.coef + self.intercept
