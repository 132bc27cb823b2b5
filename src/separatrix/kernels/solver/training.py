"""From a labelled table to a tuned classifier: one machine for each pair of classes."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from separatrix.classify import costs as decision
from separatrix.classify.costs import CostsAndPriors
from separatrix.core.clock import Clock
from separatrix.core.errors import InputError
from separatrix.core.threads import Map
from separatrix.kernels.solver.classifier import Classifier, Function, Machine, Tuning
from separatrix.kernels.solver.cuts import fit_sigmoid, with_sensitivity
from separatrix.kernels.solver.fits import HeldOutValues, Learner, Settings
from separatrix.kernels.solver.functions import Expansion, Hyperplane
from separatrix.kernels.solver.linear import SparseLogistic, SparseSupportVectors
from separatrix.kernels.solver.logistic import Logistic
from separatrix.kernels.solver.points import Indices, Points, Scaling, Vectors, fit_scaling
from separatrix.kernels.solver.rows import Folds, TrainingRows
from separatrix.kernels.solver.screening import Screen, averaged, screen
from separatrix.kernels.solver.search import PathPoint
from separatrix.kernels.solver.svm import SupportVectors
from separatrix.kernels.solver.tuning import SearchInputs, tune
from separatrix.kernels.solver.warping import Warping, first_warping
from separatrix.kernels.solver.weighing import weigh
from separatrix.problem.merging import merge_equal
from separatrix.table.inputs import Matrix

WEIGHING_SHARE = 0.25  # of the time limit
SEARCH_SHARE = 0.7  # of what is left; the final fit has the rest
# The rows, rank and steps in C of the fits that weigh the columns; quick for the SVM, as its search is.
PILOTS = {Logistic: (5000, 150, (0.25, 1, 4)), SupportVectors: (2000, 50, (1,))}
# Of the weight after costs and priors. Between the two, the class must be rare in the sample too.
RARE, VERY_RARE = 0.35, 0.15
# A kernel matrix cannot stop halfway, so a short time limit tunes on fewer rows, down to LEAST_ROWS.
LEAST_ROWS, PAIRS_PER_SECOND = 1000, 1e7

Pair: TypeAlias = tuple[int, int]  # of classes


@dataclass(frozen=True)
class TrainingData:
    X: Matrix
    labels: np.ndarray  # (rows,) 0, 1, ...; each has some weight
    weights: np.ndarray
    splits: Sequence[tuple[np.ndarray, np.ndarray]]  # (train, test) positions; none if no fold is needed
    costs_priors: CostsAndPriors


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
        folds = self._folds(data, cases, case_row, len(distinct))
        pairs = list(combinations(range(labels.max() + 1), 2))

        def rows_of(pair: Pair, points: Points) -> TrainingRows:
            rows = TrainingRows(points, np.where(labels == pair[1], 1.0, -1.0), w, case_row, case_w, folds)
            return rows.reweighted(1.0 * np.isin(labels, pair)) if len(pairs) > 1 else rows

        scaling: Scaling | None
        warping, screens = None, dict[Pair, Screen]()
        if self.settings.warps and not self._stays_sparse(values := data.X[distinct]):
            values = values.toarray() if sparse.issparse(values) else values
            raw = Vectors(values, np.zeros(len(values)))
            warping, screens = self._warping(first_warping(values, w), pairs, partial(rows_of, points=raw))
            values = warping(values)
            scaling, spread = fit_scaling(values, w, centre=True, standardise=False, keep_sparse=False)
            points: Points = scaling.apply(values)
            del values, raw
        else:
            points, scaling, spread = self._points(data.X, distinct, w)

        machines, shortfalls = [], list[str]()
        for done, pair in enumerate(pairs):
            rows = rows_of(pair, points)
            costs_priors = data.costs_priors if len(pairs) == 1 else rows.neutral
            time_share = 1 / (len(pairs) - done)
            machines.append(
                self._machine(rows, costs_priors, spread, screens.get(pair), time_share, shortfalls)
            )
        overall = data.costs_priors if len(pairs) > 1 and not data.costs_priors.is_neutral else None
        has_means = self.kind is Logistic and self.settings.hides_rows and self.settings.kernel.has_width
        classifier = Classifier(
            scaling, tuple(machines), warping=warping, costs_priors=overall, has_means=has_means
        )
        return classifier, list(dict.fromkeys(shortfalls))

    def _warping(
        self, first: Warping, pairs: Sequence[Pair], rows_of: Callable[[Pair], TrainingRows]
    ) -> tuple[Warping, dict[Pair, Screen]]:
        """The columns' maps and weights, which all pairs share, and the additive fits that saw all rows."""
        most, rank, steps = PILOTS[self.kind]
        size = min(self._most_rows(self.clock), most, max(200, 4 * most // len(pairs)))
        settings, clock = self.settings, self.clock.part(WEIGHING_SHARE * self.clock.remaining)
        samples, screens, relevance = [], dict[Pair, Screen](), np.zeros(len(first.maps))
        for pair in pairs:
            samples.append(self._sample(rows := rows_of(pair), size))
            if self.kind is Logistic and settings.screens:
                is_small = len(rows) <= min(self._most_rows(self.clock), Logistic.tuning_size(settings))
                seen = rows if is_small else samples[-1]
                if fit := screen(first, Logistic(seen, seen.neutral, settings, clock, self.map)):
                    relevance += fit.relevance
                    screens |= {pair: fit} if is_small else {}
        settings = replace(settings, max_rank=min(settings.max_rank, rank))
        return weigh(first, relevance, samples, steps, settings, clock, self.map), screens

    def _stays_sparse(self, values: Matrix) -> bool:
        cells = values.shape[0] * values.shape[1]
        return sparse.issparse(values) and (
            (values.shape[1] > 256 and values.nnz < 0.05 * cells) or 32 * cells > self.settings.memory
        )

    @staticmethod
    def _most_rows(clock: Clock) -> int:
        return int(min(max(LEAST_ROWS, (PAIRS_PER_SECOND * clock.remaining) ** 0.5), sys.maxsize // 2))

    def _points(self, X: Matrix, rows: np.ndarray, w: np.ndarray) -> tuple[Points, Scaling | None, float]:
        name = self.settings.kernel.name
        if name == "precomputed":
            return Indices(X, rows), None, 1.0
        values = X[rows]
        # Moving the origin changes only the polynomial kernel's fit, and spares the others cancellation.
        centre = self.standardise or name != "poly"
        scaling, spread = fit_scaling(
            values, w, centre=centre, standardise=self.standardise, keep_sparse=self._stays_sparse(values)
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
        additive: Screen | None,
        time_share: float,
        shortfalls: list[str],
    ) -> Machine:
        settings, total = self.settings, float(rows.w.sum())
        clock = self.clock.part(time_share * self.clock.remaining)
        search_clock = clock.part(SEARCH_SHARE * clock.remaining)
        kind = self._learner(rows)
        sample = self._sample(rows, min(self._most_rows(clock), kind.tuning_size(settings)))
        is_balanced = self.kind is SupportVectors and settings.balances and _has_rare_class(costs_priors)
        aim = replace(costs_priors, costs=0.5 / costs_priors.priors) if is_balanced else costs_priors
        inputs = SearchInputs(
            kind, sample, aim, replace(settings, balances=is_balanced), spread, self._Cs(total)
        )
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
            is_balanced=is_balanced,
        )
        function, slope = self._for_predicting(solution.function), 1.0
        if is_balanced and len(np.unique(y)) == 2:
            scale, offset = fit_sigmoid(held_out.decision, y, w)
            function = function.affine(scale, offset + costs_priors.shift)
            held_out = replace(held_out, decision=scale * held_out.decision + offset + costs_priors.shift)
        elif self.kind is SupportVectors:
            slope = decision.fit_slope(held_out.decision, y, w, costs_priors)
        machine = Machine(function, slope, costs_priors, tuning)
        if additive and sample is rows:
            machine, held_out = averaged(machine, held_out, additive, model)
        return self._cut(machine, sample, held_out)

    def _learner(self, rows: TrainingRows) -> type[Learner]:
        settings = self.settings
        if settings.kernel.name == "linear" and settings.criterion == "cv" and sparse.issparse(rows.values):
            return SparseLogistic if self.kind is Logistic else SparseSupportVectors
        return self.kind

    def _for_predicting(self, function: Function) -> Function:
        """The same function, with no more of the training rows than it needs."""
        if not isinstance(function, Expansion):
            return function
        if isinstance(function.centres, Indices):
            return replace(function, centres=Indices(np.empty((0, 0)), function.centres.rows))
        return Hyperplane.of(function) if function.kernel.name == "linear" else function

    def _cut(self, machine: Machine, sample: TrainingRows, held_out: HeldOutValues) -> Machine:
        """The machine with the sensitivity that the settings require."""
        if self.settings.min_sensitivity is None:
            return machine
        side, least = self.settings.min_sensitivity
        if not (members := sample.side[sample.case_row[held_out.cases]] == side).any():
            raise InputError("cv holds out no row of the class to find; give folds that test every class.")
        w = sample.case_w[held_out.cases[members]]
        return with_sensitivity(machine, side, least, held_out.decision[members], w)


def _has_rare_class(costs_priors: CostsAndPriors) -> bool:
    """An SVM learns only the sign of the Bayes rule (Lin 2002), which then is the same nearly everywhere."""
    share = (costs_priors.factors * costs_priors.shares).min()
    return bool(share < VERY_RARE or max(share, costs_priors.shares.min()) < RARE)
