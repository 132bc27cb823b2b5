"""A sparse Poisson model whose columns are mostly one factor's dummies: those are strata by another name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from separatrix.certificates.format import Certificate
from separatrix.core.clock import Clock
from separatrix.core.errors import InputError
from separatrix.core.threads import one_blas_thread
from separatrix.problem.aliasing import MOST_RANK
from separatrix.separation.causes import Wording
from separatrix.separation.diagnosis import terms_of_columns
from separatrix.separation.explanation import Explanation
from separatrix.separation.families.diagnosis import FamilyDiagnosis
from separatrix.separation.solver.split import undecided
from separatrix.table.data import Data
from separatrix.table.design import Design
from separatrix.table.inputs import Matrix

FEWEST_DUMMIES, LEAST_SHARE = 100, 0.9  # of the columns
MOST_DENSE_COLUMNS = 50


def find_factor(data: Data) -> range | None:
    """The longest run of columns that hold only ones, of which no row has two, if it is worth absorbing."""
    X = data.design.matrix
    if data.family != "poisson" or data.strata is not None or not sparse.issparse(X):
        return None
    previous = np.append(np.roll(X.indices, 1), 0).astype(np.intp)  # each cell's neighbour on the left
    previous[X.indptr] = -1
    barred = np.full(X.shape[1], -1)  # for each column, the last that cannot be in a run with it
    np.maximum.at(barred, X.indices, np.where(X.data == 1, previous[:-1], X.indices))
    lengths = np.arange(X.shape[1]) - np.maximum.accumulate(barred)
    if not max(FEWEST_DUMMIES, LEAST_SHARE * X.shape[1]) <= lengths.max(initial=0) < X.shape[1]:
        return None
    run = range(lengths.argmax() + 1 - lengths.max(), lengths.argmax() + 1)
    return run if data.design.fit_intercept or X[:, run.start : run.stop].nnz == X.shape[0] else None


class AbsorbedDiagnosis(FamilyDiagnosis):
    """The verdict and its account are those with strata. What names the dummies needs the model as given."""

    def __init__(
        self,
        data: Data,
        factor: range,
        terms: Mapping[str, Sequence[str]],
        wording: Wording,
        resolution: float,
        clock: Clock,
    ) -> None:
        design, X = data.design, data.design.matrix
        outcome = replace(data.outcome, values=data.outcome.values.copy())  # the caller may change theirs
        self._given = replace(data, outcome=outcome, weights=data.weights.copy()), terms, wording, resolution
        self._dummies = design.names[factor.start : factor.stop]
        others, levels = np.delete(np.arange(X.shape[1]), factor), np.zeros(X.shape[1])
        levels[factor] = np.arange(1, len(factor) + 1)
        names, term_of = [design.names[j] for j in others], terms_of_columns(tuple(design.names), terms)
        rest = X[:, others].toarray() if len(others) <= MOST_DENSE_COLUMNS else X[:, others]
        short = Design(
            rest, names, design.rows, term_of=[term_of.get(n, n) for n in names], given_eps=design.eps[others]
        )
        super().__init__(
            replace(data, design=short, vectors={"strata": X @ levels}),
            short.terms,
            wording,
            resolution,
            clock,
        )

    @cached_property
    def coefficients(self) -> dict[str, str]:
        return self._narrow().coefficients

    @property
    def culprits(self) -> list[str]:
        return self._narrow().culprits

    @cached_property
    def certificate(self) -> Certificate:
        return self._whole.certificate

    def limits_at(self, X: Matrix) -> np.ndarray:
        return self._narrow().limits_at(X)

    def explanation(self) -> Explanation:
        told, dummies = super().explanation(), self._dummies
        note = f"The {len(dummies):,} dummies from {dummies[0]} to {dummies[-1]} count here as strata."
        return told if self.kind == "none" else replace(told, advice=[note, *told.advice])

    def _narrow(self) -> FamilyDiagnosis:
        if len(self._given[0].design.names) > MOST_RANK:
            raise InputError(
                f"The limits and culprits need at most {MOST_RANK:,} columns; "
                "give the factor as strata, in place of its dummies."
            )
        return self._whole

    @cached_property
    def _whole(self) -> FamilyDiagnosis:
        with one_blas_thread():
            whole = FamilyDiagnosis(*self._given, self._clock)
        if not np.array_equal(whole.separated_rows, self.separated_rows):
            raise undecided()
        return whole
