"""From a labelled table to a tuned classifier: one machine for each pair of classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from separatrix.classify import costs as decision
from separatrix.classify.costs import CostsAndPriors
from separatrix.core.clock import Clock
from separatrix.core.errors import InputError
from separatrix.core.threads import Map
from separatrix.kernels.solver.classifier import Classifier, Machine, Tuning
from separatrix.kernels.solver.fits import Settings
from separatrix.kernels.solver.logistic import Logistic
from separatrix.kernels.solver.points import Indices, Points, Scaling, fit_scaling
from separatrix.kernels.solver.rows import Folds, TrainingRows, merge_equal
from separatrix.kernels.solver.search import PathPoint
from separatrix.kernels.solver.svm import SupportVectors
from separatrix.kernels.solver.tuning import SearchInputs, tune
from separatrix.table.inputs import Matrix

SEARCH_SHARE = 0.7  # of the time limit; the final fit has the rest
# A kernel matrix cannot stop halfway, so a short time limit tunes on fewer rows, down to LEAST_ROWS.
LEAST_ROWS, PAIRS_PER_SECOND = 1000, 1e7


@dataclass(frozen=True)
class TrainingData:
    X: Matrix
    labels: np.ndarray  # (rows,) 0, 1, ...; each has some weight
    weights: np.ndarray
    splits: Sequence[tuple[np.ndarray, np.ndarray]]  # (train, test) positions; none if no fold is needed
    costs_priors: CostsAndPriors | None  # None for more than two classes


@dataclass(frozen=True)
class Trainer:
    kind: type[SupportVectors] | type[Logistic]
    settings: Settings
    standardise: bool
    clock: Clock
    map: Map
    on_step: Callable[[PathPoint], None]
    client: Any = None  # of a Dask cluster

    def train(self, data: TrainingData) -> tuple[Classifier, list[str]]:
        """The classifier, and a sentence for each way in which the work fell short."""
        cases = np.flatnonzero(data.weights)
        if self.settings.kernel.name == "precomputed":
            distinct, case_row = cases, np.arange(len(cases))
        else:
            distinct, case_row = merge_equal(data.X, data.labels, cases)
        labels, case_w = data.labels[distinct], data.weights[cases]
        w = np.bincount(case_row, case_w)
        points, scaling, spread = self._points(data.X, distinct, w)
        folds = self._folds(data, cases, case_row, len(distinct))

        pairs = list(combinations(range(labels.max() + 1), 2))
        machines, shortfalls = [], list[str]()
        for done, (first, second) in enumerate(pairs):
            y = np.where(labels == second, 1.0, -1.0)
            rows = TrainingRows(points, y, w, case_row, case_w, folds)
            if len(pairs) > 1:
                rows = rows.reweighted(1.0 * ((labels == first) | (labels == second)))
            costs_priors = data.costs_priors or CostsAndPriors.read(
                None, None, np.arange(2), np.bincount(rows.side, rows.w)
            )
            machines.append(self._machine(rows, costs_priors, spread, 1 / (len(pairs) - done), shortfalls))
        return Classifier(scaling, tuple(machines)), list(dict.fromkeys(shortfalls))

    def _points(self, X: Matrix, rows: np.ndarray, w: np.ndarray) -> tuple[Points, Scaling | None, float]:
        name = self.settings.kernel.name
        if name == "precomputed":
            return Indices(X, rows), None, 1.0
        values, cells = X[rows], len(rows) * X.shape[1]
        keep_sparse = sparse.issparse(X) and (
            (X.shape[1] > 256 and values.nnz < 0.05 * cells) or 32 * cells > self.settings.memory
        )
        # Moving the origin changes only the polynomial kernel's fit, and spares the others cancellation.
        centre = self.standardise or name != "poly"
        scaling, spread = fit_scaling(
            values, w, centre=centre, standardise=self.standardise, keep_sparse=keep_sparse
        )
        return scaling.apply(values), scaling, spread

    def _folds(self, data: TrainingData, cases: np.ndarray, case_row: np.ndarray, rows: int) -> Folds:
        if len(data.splits) > 10 and 80 * len(data.splits) * rows > self.settings.memory:
            raise InputError(
                f"cv gives {len(data.splits):,} folds of {rows:,} rows, more than max_memory holds; "
                "use fewer folds, or raise max_memory."
            )
        row_of = np.zeros(len(data.weights), np.intp)
        row_of[cases] = case_row
        train, test = np.empty((len(data.splits), rows)), np.zeros((len(data.splits), len(row_of)), bool)
        for fold, (kept, held) in enumerate(data.splits):
            train[fold], test[fold, held] = np.bincount(row_of[kept], data.weights[kept], rows), True
        return Folds(train, test.take(cases, axis=1))

    def _sample(self, rows: TrainingRows, size: int) -> TrainingRows:
        """The rows to tune on."""
        sample = rows.thinned(size, np.random.default_rng(self.settings.seed))
        if len(sample.folds.test) and not sample.folds.test.any():
            raise InputError("cv holds out no row of some pair of classes; give folds that test every class.")
        return sample

    def _Cs(self, total: float) -> tuple[float, ...]:
        """Those that the caller gave, for rows of this total weight."""
        return tuple(sorted(self.settings.Cs or (1 / (2 * total * value) for value in self.settings.lambdas)))

    def _machine(
        self,
        rows: TrainingRows,
        costs_priors: CostsAndPriors,
        spread: float,
        time_share: float,
        shortfalls: list[str],
    ) -> Machine:
        settings, total = self.settings, float(rows.w.sum())
        clock = self.clock.part(time_share * self.clock.remaining)
        search_clock = clock.part(SEARCH_SHARE * clock.remaining)
        in_time = max(LEAST_ROWS, (PAIRS_PER_SECOND * clock.remaining) ** 0.5)
        sample = self._sample(rows, int(min(in_time, self.kind.tuning_size(settings))))
        inputs = SearchInputs(self.kind, sample, costs_priors, settings, spread, self._Cs(total))
        search = inputs.search(search_clock, self.map, self.on_step)
        best, steps = tune(search, inputs, self.client, clock)
        model = search.model
        held_out = model.held_out(best)
        if search_clock.expired:
            shortfalls.append("Tuning was cut short, so the choice is rough.")
        solution = model.finish(best, rows, clock)
        if solution.shortfall:
            shortfalls.append(f"The final fit did not converge: {solution.shortfall}.")

        y, w = sample.y[sample.case_row[held_out.cases]], sample.case_w[held_out.cases]
        path = np.array([(s.gamma, s.C, 1 / (2 * total * s.C), s.score, s.gacv) for s in steps])
        if not settings.kernel.has_width:
            path[:, 0] = np.nan
        tuning = Tuning(
            C=best.C,
            lam=1 / (2 * total * best.C),
            score=best.score,
            gacv=best.gacv,
            rows=len(rows),
            tuning_rows=len(sample),
            rank=solution.rank,
            path=path,
        )
        slope = 1.0 if self.kind is Logistic else decision.fit_slope(held_out.decision, y, w, costs_priors)
        function = solution.function
        if isinstance(function.centres, Indices):  # predicting needs their positions, not the training kernel
            function = replace(function, centres=Indices(np.empty((0, 0)), function.centres.rows))
        return Machine(function, slope, costs_priors, tuning)
