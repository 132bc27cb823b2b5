"""From labelled rows to a tuned additive model, with the covariances that give its bands."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from separatrix.classify.costs import CostsAndPriors
from separatrix.core.clock import Clock
from separatrix.core.errors import InputError, mention
from separatrix.kernels.additive import search
from separatrix.kernels.additive.basis import LEAST_PER_CURVE, PER_PAIR, Basis, curve_size, learn_basis
from separatrix.kernels.additive.components import Components
from separatrix.kernels.additive.quadratic import CASES_PER_FEATURE, QuadraticScorer
from separatrix.kernels.additive.scores import Candidate, Scorer
from separatrix.kernels.additive.variables import Variable
from separatrix.kernels.solver.classifier import Machine, Tuning
from separatrix.kernels.solver.functions import blocks
from separatrix.kernels.solver.likelihood import AdditiveFit, inverse_hessian, minimise
from separatrix.kernels.solver.points import Points, Scaling
from separatrix.kernels.solver.rows import TrainingRows
from separatrix.kernels.solver.screening import Screen
from separatrix.kernels.solver.search import PathPoint
from separatrix.kernels.solver.training import LEAST_ROWS, SEARCH_SHARE, Trainer
from separatrix.table.inputs import Matrix
from separatrix.table.limits import check_design

TUNING_ROWS = 25_000
SECONDS_PER_PRODUCT, SECONDS_PER_FEATURE = 1e-10, 1e-7  # nominally, in one fit, for each row
# In a band, a line or a factor has at least this prior variance. Otherwise a weak term that tuning has
# shrunk away would have a band of no width, as if it were known to be 0.
LEAST_VARIANCE = 0.25


@dataclass(frozen=True, kw_only=True)
class AdditiveTrainer(Trainer):
    variables: Sequence[Variable]
    pairs: Sequence[tuple[int, int]]

    def _points(self, X: Matrix, rows: np.ndarray, w: np.ndarray) -> tuple[Points, Scaling | None, float]:
        """The columns stay as they are, since each term has its own scale."""
        self._check_size(1 + sum(max(len(each.columns) - 1, 1) for each in self.variables), 1)
        check_design(len(rows), X.shape[1])
        scaling = Scaling(np.zeros(X.shape[1]), np.ones(X.shape[1]), None)
        return scaling.apply(X[rows]), scaling, 1.0

    def _machine(
        self,
        rows: TrainingRows,
        costs_priors: CostsAndPriors,
        spread: float,
        additive: Screen | None,
        time_share: float,
        shortfalls: list[str],
    ) -> Machine:
        settings, clock = self.settings, self.clock.part(time_share * self.clock.remaining)
        distinct, rows = len(rows), self._sample(rows, self._rows_in_time(len(rows), clock.remaining / 2))
        if len(rows) < distinct:
            shortfalls.append(f"There was time to fit only {len(rows):,} of {distinct:,} distinct rows.")
        total = float(rows.w.sum())
        search_clock = clock.part(SEARCH_SHARE * clock.remaining)
        basis, is_reduced = self._basis(rows)
        in_time = self._rows_in_time(len(rows), clock.remaining / (5 + 5 * len(rows.folds.train)))
        has_many = np.bincount(rows.side[rows.case_row]).min() >= CASES_PER_FEATURE * basis.size
        is_quadratic = has_many and settings.criterion == "alo" and not costs_priors.shift
        most = 4 * TUNING_ROWS if is_quadratic else TUNING_ROWS
        sample = self._sample(rows, min(most, in_time, settings.memory // (48 * basis.size)))
        Z, kind = basis(sample.values), QuadraticScorer if is_quadratic else Scorer
        scorer = kind(sample, costs_priors, settings, search_clock, self.map, basis, Z)

        def point(candidate: Candidate) -> PathPoint:
            return PathPoint(math.nan, math.exp(candidate.log_C.mean()), candidate.score, candidate.gacv)

        Cs = self._Cs(total)
        best, common, tried = search.choose(scorer, Cs, lambda candidate: self.on_step(point(candidate)))
        path = sorted(map(point, tried), key=lambda step: step.C)
        if search_clock.expired:
            shortfalls.append("Tuning was cut short, so the choice is rough.")
        log_C, start = best.log_C, best.fits[0]
        if sample is not rows and not Cs:  # what is too faint for the sample to show is left to all the rows
            information = np.maximum.reduceat(start.gram.diagonal(), basis.parts.starts)
            log_C = np.maximum(log_C, -np.log(np.maximum(information, math.exp(-common.log_C[0]))))
        fit, spreads = self._finish(basis, log_C, start, rows, Z if sample is rows else None, clock)
        if fit.left > settings.tolerance**2:
            shortfall = f"its objective may be {fit.left:.2g} of itself above the least"
            shortfalls.append(f"The final fit did not converge: {shortfall}.")

        C = math.exp(common.log_C[0])
        tuning = Tuning(
            C=C,
            lam=1 / (2 * total * C),
            score=best.score,
            gacv=best.gacv,
            rows=distinct,
            tuning_rows=len(sample),
            rank=basis.size - 1 if is_reduced else None,
            path=np.array([(s.gamma, s.C, 1 / (2 * total * s.C), s.score, s.gacv) for s in path]),
        )
        freedom = basis.parts.totals(1 - fit.ridge * fit.covariance.diagonal())
        function = Components(
            basis,
            np.r_[fit.theta[0] + costs_priors.shift, fit.theta[1:]],
            _covariances(basis, fit, log_C),
            np.exp(-log_C) / (2 * total),
            np.bincount(basis.parts.term, np.maximum(freedom, 0)),
            spreads,
        )
        return self._cut(Machine(function, 1.0, costs_priors, tuning), sample, best.held_out)

    def _rows_in_time(self, rows: int, seconds: float) -> int:
        """How many of the rows one fit can take in `seconds`. No fit can stop within a Newton step."""
        while rows > LEAST_ROWS:
            curves = sum(each.kind in ("number", "date") for each in self.variables) + PER_PAIR * len(
                self.pairs
            )
            straight = sum(len(each.columns) for each in self.variables)
            size = min(self._most(1), straight + curves * curve_size(rows))
            if rows * size * (SECONDS_PER_PRODUCT * size + SECONDS_PER_FEATURE) <= seconds:
                break
            rows = max(LEAST_ROWS, rows * 3 // 4)
        return rows

    def _basis(self, rows: TrainingRows) -> tuple[Basis, bool]:
        """The basis, and whether its curves had to do with fewer features than the rows deserve."""
        X, fits = rows.values, 1 + len(rows.folds.train)
        variables = [each.surveyed(X[:, each.columns], rows.w) for each in self.variables]
        pairs = sum(math.prod(max(len(variables[k].labels) - 1, 1) for k in pair) for pair in self.pairs)
        self._check_size(pairs, fits)
        size = wanted = curve_size(len(rows))
        while (basis := learn_basis(X, rows.w, variables, self.pairs, size)).size > self._most(fits):
            if size == LEAST_PER_CURVE:
                self._check_size(basis.size, fits)
            size = max(LEAST_PER_CURVE, size * self._most(fits) // basis.size)
        return basis, size < wanted

    def _most(self, fits: int) -> int:
        """The most features, with the constant, for which there is room to hold the fits' Hessians."""
        return min(self.settings.max_rank + 1, math.isqrt(self.settings.memory // (160 + 100 * fits)))

    def _check_size(self, features: int, fits: int) -> None:
        if features > (most := self._most(fits)):
            limit = mention("max_rank" if most > self.settings.max_rank else "max_memory")
            cause = (
                f"The additive model needs at least {features - 1:,} features and has room for {most - 1:,}"
            )
            cure = "; use fewer terms or pairs, merge rare categories, or raise "
            raise InputError(f"{cause}{cure}{limit}.")

    def _finish(
        self,
        basis: Basis,
        log_C: np.ndarray,
        start: AdditiveFit,
        rows: TrainingRows,
        Z: np.ndarray | None,
        clock: Clock,
    ) -> tuple[AdditiveFit, np.ndarray]:
        """The fit to all rows, and its components' spreads. Features that do not fit are made anew."""
        X, runs = rows.values, blocks(len(rows), basis.size, min(1 << 21, self.settings.memory // 64))
        if Z is not None:
            kept = [(slice(None), Z)]
        else:
            kept = [(run, basis(X[run])) for run in runs if 16 * run.stop * basis.size < self.settings.memory]

        def features() -> Iterable[tuple[slice, np.ndarray]]:
            yield from kept
            if Z is None:
                yield from ((run, basis(X[run])) for run in runs[len(kept) :])

        tolerance = max(self.settings.tolerance**4, 1e-20)
        ridge, gram = basis.parts.ridge(log_C), None if Z is None else start.gram
        fit = minimise(features, rows.y, rows.w, ridge, start.theta, tolerance, clock, gram)
        squares = sum(
            np.array([rows.w[run] @ (part[:, span] @ fit.theta[span]) ** 2 for span in basis.spans])
            for run, part in features()
        )
        return fit, np.sqrt(squares / rows.w.sum())


def _covariances(basis: Basis, fit: AdditiveFit, log_C: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each term's block of the inverse of the penalized Hessian."""
    least = np.where(basis.parts.bends, -np.inf, math.log(LEAST_VARIANCE))
    covariance = inverse_hessian(fit.gram, basis.parts.ridge(np.maximum(log_C, least)))
    return tuple(covariance[span, span].copy() for span in basis.spans)
