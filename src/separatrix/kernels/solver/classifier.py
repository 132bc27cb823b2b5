"""A fitted kernel classifier, and its predictions in blocks."""

import math
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.special import softmax

from separatrix.classify import costs as decision
from separatrix.classify.costs import CostsAndPriors
from separatrix.core.threads import Map, serial_map
from separatrix.kernels.solver.functions import Expansion, Hyperplane, Kernel, blocks
from separatrix.kernels.solver.points import Indices, Points, Scaling
from separatrix.kernels.solver.warping import ColumnMap, Warping
from separatrix.table.inputs import Matrix

PATH_COLUMNS = ("gamma", "C", "lam", "score", "gacv")


class Function(Protocol):
    """An `Expansion` in a kernel, a `Hyperplane`, or the components of an additive model."""

    @property
    def kernel(self) -> Kernel: ...
    @property
    def coef(self) -> np.ndarray: ...
    def affine(self, slope: float, shift: float) -> "Function": ...
    def __call__(self, points: Points, map: Map) -> np.ndarray: ...


@dataclass(frozen=True)
class Tuning:
    """What was chosen for one machine, and its scores."""

    C: float
    lam: float
    score: float
    gacv: float
    rows: int  # distinct ones
    tuning_rows: int
    rank: int | None  # of the final fit, if it approximates the kernel
    path: np.ndarray  # (candidates, PATH_COLUMNS)
    is_balanced: bool = False  # whether an SVM was fitted to balanced classes, and cut afterwards
    additive_share: float = 0.0  # of the machine's log odds; the kernel's fit has the rest


@dataclass(frozen=True)
class Machine:
    """The rule for one pair of classes: the second where `function` plus `curves` is positive."""

    function: Function
    slope: float  # log odds for each unit of the function
    costs_priors: CostsAndPriors
    tuning: Tuning
    curves: tuple[ColumnMap, ...] = ()  # none, or one for each column, in its own units


@dataclass(frozen=True)
class Classifier:
    scaling: Scaling | None  # None for a precomputed kernel
    machines: tuple[Machine, ...]  # for the pairs (0, 1), (0, 2), ..., (1, 2), ...
    copies: int = 0  # cases that were held out with an earlier one, as its copies
    warping: Warping | None = None  # comes before the scaling
    costs_priors: CostsAndPriors | None = None  # for more than two classes, whose machines know of neither
    has_means: bool = False  # whether the centres of its expansions are no training rows
    design_effect: float = 1.0  # by which the rows' groups multiply the variances of the bands

    @property
    def holds_rows(self) -> bool:
        return not self.has_means and isinstance(self.machines[0].function, Expansion)

    @property
    def hyperplanes(self) -> np.ndarray:
        """For the linear kernel: (machines, 1 + columns), the intercept and slopes in the columns' units."""
        assert self.scaling
        planes = []
        for function in (machine.function for machine in self.machines):
            plane = Hyperplane.of(function) if isinstance(function, Expansion) else function
            assert isinstance(plane, Hyperplane)
            coef = plane.coef * self.scaling.factor
            planes.append(np.r_[plane.intercept - coef @ self.scaling.shift, coef])
        return np.array(planes)

    def in_unit(self, unit: float) -> "Classifier":
        """The same classifier, with each C as it would be for weights `unit` times as large."""
        per_column = np.where(np.array(PATH_COLUMNS) == "C", unit, 1.0)
        machines = (
            replace(
                each, tuning=replace(each.tuning, C=each.tuning.C / unit, path=each.tuning.path / per_column)
            )
            for each in self.machines
        )
        return replace(self, machines=tuple(machines))

    def decision(self, evidence: np.ndarray) -> np.ndarray:
        """The `evidence` itself, or for many classes with costs or priors, minus each expected cost."""
        return -self.probabilities(evidence) @ self.costs_priors.matrix if self.costs_priors else evidence

    def evidence(self, X: Matrix, map: Map) -> np.ndarray:
        """Shape (rows,) for two classes. For more, (rows, classes): each class's worst log odds in a pair.

        So a class that beats every other is the only one with a positive value.
        """
        values = self._values(X, map)
        if len(self.machines) == 1:
            return values[:, 0]
        classes = math.isqrt(2 * len(self.machines)) + 1
        worst = np.full((len(values), classes), np.inf)
        for (first, second), machine, f in zip(
            combinations(range(classes), 2), self.machines, values.T, strict=True
        ):
            worst[:, first] = np.minimum(worst[:, first], -machine.slope * f)
            worst[:, second] = np.minimum(worst[:, second], machine.slope * f)
        return worst

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        """From `evidence`. If the pairs' odds agree with one set of probabilities, it is that set."""
        if values.ndim == 1:
            return decision.probabilities(values, self.machines[0].slope, self.machines[0].costs_priors.costs)
        scores = np.minimum(values, 0)
        scores[np.arange(len(values)), values.argmax(axis=1)] += decision.CLEARANCE
        if self.costs_priors is not None:
            scores += np.log(self.costs_priors.to_population)
        return softmax(scores, axis=1)

    def _values(self, X: Matrix, map: Map) -> np.ndarray:
        """(rows, machines)."""
        if isinstance(self.machines[0].function, Hyperplane):
            planes = self.hyperplanes
            values = (X @ planes[0, 1:])[:, None] if len(planes) == 1 else X @ planes[:, 1:].T
            values += planes[:, 0]
            return values

        def block(rows: slice) -> np.ndarray:
            raw = part = X[rows]
            if self.warping:
                raw = raw.toarray() if sparse.issparse(raw) else raw
                part = self.warping(raw)
            points = self.scaling.apply(part) if self.scaling else Indices(part, np.arange(len(part)))
            return np.column_stack(
                [
                    machine.function(points, serial_map)
                    + sum(curve(raw[:, j]) for j, curve in enumerate(machine.curves))
                    for machine in self.machines
                ]
            )

        centres = max(len(machine.function.coef) for machine in self.machines)
        dense_columns = X.shape[1] if self.scaling is None or self.scaling.origin is None else 0
        return np.concatenate(map(block, blocks(X.shape[0], max(centres, dense_columns), 1 << 20)))
