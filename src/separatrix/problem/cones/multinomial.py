"""Baseline-category logits: no class scores above a row's own (Albert and Anderson 1984)."""

from functools import cached_property

import numpy as np
from scipy import sparse

from separatrix.problem.cones.cone import CONSTANT, Cone, beside, moving_constants
from separatrix.table.families import Observations
from separatrix.table.inputs import Matrix
from separatrix.table.matrices import centred

MOST_DENSE_BLOCKS = 4


class MultinomialCone(Cone):
    """A row (e_y - e_k) (x) (1, x) for each class k other than y, less the first class's block."""

    def __init__(self, observed: Observations, resolution: float) -> None:
        super().__init__(observed, resolution)
        self.blocks, self.centre = observed.y.max(), self.centre * observed.fit_intercept
        self.owners, self.rivals = np.nonzero(observed.y[:, None] != np.arange(self.blocks + 1))

    @cached_property
    def predictors(self) -> np.ndarray:
        return np.tile(np.arange(CONSTANT * self.observed.fit_intercept, len(self.centre)), self.blocks)

    @property
    def origins(self) -> Matrix | None:
        block = moving_constants(int(self.observed.fit_intercept), -self.centre)
        return sparse.block_diag([block] * self.blocks, format="csr")

    @property
    def copies(self) -> int:
        return self.blocks if self._is_dense else 4

    @property
    def _is_dense(self) -> bool:
        return not sparse.issparse(self.observed.X) and self.blocks <= MOST_DENSE_BLOCKS

    def rows(self, at: np.ndarray) -> Matrix:
        X, own, rivals = self.observed.X, self.observed.y[self.owners[at]], self.rivals[at]
        ones = np.ones((len(at), int(self.observed.fit_intercept)))
        U = beside(ones, centred(X[self.owners[at]], self.centre))
        width = U.shape[1]
        if self._is_dense:
            signs = [(own == k) * 1.0 - (rivals == k) for k in range(1, self.blocks + 1)]
            return (np.transpose(signs)[:, :, None] * U[:, None]).reshape(len(at), -1)
        U = sparse.csr_array(U)

        def placed(classes: np.ndarray) -> Matrix:
            columns = U.indices + width * np.repeat(classes, np.diff(U.indptr))
            return sparse.csr_array((U.data, columns, U.indptr), (len(at), (self.blocks + 1) * width))

        return (placed(own) - placed(rivals))[:, width:]

    def margins(self, b: np.ndarray) -> np.ndarray:
        B = np.vstack([np.zeros(len(b) // self.blocks), b.reshape(self.blocks, -1)]).T
        intercepts, slopes = np.split(B, [int(self.observed.fit_intercept)])
        scores = self.observed.X @ slopes + (intercepts.sum(axis=0) - self.centre @ slopes)
        return scores[self.owners, self.observed.y[self.owners]] - scores[self.owners, self.rivals]
