"""The coefficients that a statistician expects, as linear functions of a hyperplane in the kept columns.

They differ from it in two ways. The intercept is taken at the caller's origin. And of dependent columns it is
the last that has no coefficient, as in R, even where the solver left out a noisier one.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from separatrix.problem.reduction import Problem
from separatrix.table.inputs import Matrix
from separatrix.table.matrices import scale_rows, stack

MOST_DENSE = 100  # columns; up to here, sparse matrices cost more to set up than they save


class Coefficients(NamedTuple):
    columns: np.ndarray  # of Z, that have a coefficient
    map: Matrix  # (columns, kept) in the scales of Z
    error: Matrix  # how far its entries may be off

    @classmethod
    def of(cls, problem: Problem, origins: Matrix | None = None) -> "Coefficients":
        """Where a family has centred its columns, its coefficients are b + origins @ b, in its own units."""
        columns, kept, aliasing = problem.kept, problem.kept, problem.aliasing
        is_small = len(kept) <= MOST_DENSE
        matrix = np.asarray if is_small else sparse.csr_array
        linear = np.eye(len(kept)) if is_small else sparse.eye_array(len(kept), format="csr")
        error = 0 * linear
        if aliasing is not None and aliasing.later is not None:
            involved = np.union1d(kept, aliasing.dropped)
            null, later = aliasing.null_space(involved), np.isin(involved, aliasing.later)
            null = np.linalg.solve(null[later].T, null.T).T  # each states one later column's dependence
            residuals = problem.Z[:, involved] @ null / problem.norms[:, None]
            noise = 10 * np.abs(residuals).max(axis=0) + 1e-13 * np.abs(null).max(axis=0)
            null[np.abs(null) <= noise] = 0.0
            embedding = sparse.eye_array(len(involved), format="csr")[:, np.searchsorted(involved, kept)]
            columns = involved[~later]
            linear = embedding[~later] - matrix(null[~later]) @ embedding[later]
            error = matrix((null[~later] != 0) * noise) @ embedding[later]
        if problem.fit_intercept:
            origin = matrix(np.append(1.0, -problem.shift[columns[1:]])[None])
            linear = stack(origin @ linear, linear[1:])
            error = stack(abs(origin) @ error + matrix(problem.typical_delta[None, kept]), error[1:])
        if origins is not None:
            scale = problem.scale[columns]
            moves = scale_rows(origins[columns][:, columns], scale) @ sparse.diags_array(1 / scale)
            is_moved = sparse.csr_array(abs(moves).sum(axis=1)[:, None] > 0)
            linear = linear + moves @ linear
            error = (
                error
                + abs(moves) @ error
                + is_moved @ sparse.csr_array(2 * problem.typical_delta[None, kept])
            )
        return cls(columns, linear, error)
