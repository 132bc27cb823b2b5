"""Baseline-category logits: no class scores above a row's own (Albert and Anderson 1984)."""

import numpy as np
from scipy import sparse

from separatrix.data.cones.cone import Cone, check_room
from separatrix.data.inputs import Matrix

MOST_DENSE_CLASSES = 5


class Multinomial(Cone):
    """A row (e_y - e_k) (x) x for each class k other than y, less the first class's block."""

    others: np.ndarray  # for each row of A, its k

    def _rows(self) -> Matrix:
        y, blocks = self.observed.y, self.observed.y.max()
        self.owners, self.others = np.nonzero(y[:, None] != np.arange(blocks + 1))
        U, own = self._with_intercept(blocks), y[self.owners]
        rows, width = len(own), U.shape[1]
        if not sparse.issparse(U) and blocks < MOST_DENSE_CLASSES:
            check_room(U, rows * blocks)
            A = np.zeros((rows, blocks, width))
            for classes, sign in ((own, 1.0), (self.others, -1.0)):
                at = np.flatnonzero(classes)
                A[at, classes[at] - 1] = sign * U[self.owners[at]]
            return A.reshape(rows, blocks * width)
        check_room(U, 4 * rows)
        R = sparse.csr_array(U)[self.owners]

        def placed(classes: np.ndarray) -> Matrix:
            columns = R.indices + width * np.repeat(classes, np.diff(R.indptr))
            return sparse.csr_array((R.data, columns, R.indptr), (rows, (blocks + 1) * width))

        return (placed(own) - placed(self.others))[:, width:]
