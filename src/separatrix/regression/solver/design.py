"""The design matrix in orthonormal columns, served in blocks of rows.

Every fit works on these columns, so it cannot depend on the units or origins of the caller's. A unit step
in the parameters moves the linear predictor by 1 in root mean square.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, sparse

from separatrix.core.errors import InputError
from separatrix.table.matrices import dense

BLOCK_CELLS = 2**17  # about a processor's second cache
STORED_CELLS = 2**22  # a design of up to 32 MB is kept; a larger one is recomputed on each pass
ALIASED = 1e-14  # a column is aliased if the others leave less than this share of its length


class AliasedError(InputError):
    """The columns do not have full rank."""


def require(condition: Any, message: str) -> None:
    if not condition:
        raise InputError(message)


def column(values: Any, rows: int, name: str, default: float = 0.0, *, signed: bool = False) -> np.ndarray:
    """One finite number for each row, which is not negative unless `signed`."""
    if values is None:
        return np.full(rows, default)
    array = np.asarray(values, dtype=float)
    require(array.shape == (rows,), f"{name} must have one value for each of the {rows} rows")
    require(np.isfinite(array).all(), f"{name} must be finite: drop or fill in the rows where it is not")
    require(signed or (array >= 0).all(), f"{name} must not be negative")
    return array


class OrthonormalDesign:
    """Z = [1, X] @ transform, with Z' diag(weights) Z = sum(weights) I. X is read but never copied whole.

    Rows of weight 0 are served as zeros.
    """

    def __init__(self, X: Any, weights: np.ndarray, intercept: bool) -> None:
        self.X: Any = X.tocsr() if sparse.issparse(X) else np.asarray(X)
        require(self.X.ndim == 2, "X must be a table with one row for each observation")
        self.weights, self.intercept = weights, intercept
        self.size = self.X.shape[1] + intercept
        require(self.size, "the model has no coefficient: add a column or an intercept")
        require(weights.any(), "no row has a positive weight")
        step = max(BLOCK_CELLS // self.size, 256)
        self.slices = [slice(at, at + step) for at in range(0, len(weights), step)]
        # Subtracting a row of the table is exact where a column lies far from its origin.
        heaviest = int(weights.argmax())
        self.origin = self._read(slice(heaviest, heaviest + 1))[0] * intercept
        self.whitening = self._whitening()
        self.transform = self.whitening.copy()
        if intercept:
            self.transform[0] -= self.origin @ self.whitening[1:]
        self.stored = self._block(slice(None)) if len(weights) * self.size <= STORED_CELLS else None

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Positions of rows, and those rows of Z transposed: (size, rows)."""
        for rows in self.slices:
            yield rows, self._block(rows) if self.stored is None else self.stored[:, rows]

    def whole(self) -> np.ndarray:
        return np.hstack([Z for _, Z in self.blocks()]) if self.stored is None else self.stored

    def rows(self, at: np.ndarray) -> np.ndarray:
        """(size, rows) those rows of Z, transposed."""
        return self._block(at) if self.stored is None else self.stored[:, at]

    def by_level(self, is_chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The chosen rows that are in no level, and then all the rows of the others' levels.

        Also where each of those levels starts among them, and for each of its rows the level's number.
        """
        levels = self._levels
        is_wanted = np.zeros(self.size + 2, bool)
        is_wanted[levels[is_chosen]] = True
        is_wanted[-1] = False
        rows = np.flatnonzero(is_wanted[levels] | is_chosen)
        rows = rows[levels[rows].argsort(kind="stable")]
        wanted, inside = np.flatnonzero(is_wanted), levels[rows]
        return rows, inside.searchsorted(wanted), wanted.searchsorted(inside[inside >= 0])

    @cached_property
    def _levels(self) -> np.ndarray:
        """Numbers disjoint sets of rows whose indicators the columns span, the rarest dummies first.

        Else -1.
        """
        present = self.weights.nonzero()[0]
        few, dummies = np.sort(self._read(present[:16]), axis=0), list[np.ndarray]()
        for j in ((few[1:] != few[:-1]).sum(axis=0) < 2).nonzero()[0]:
            values = dense(self.X[:, j : j + 1])[present, 0]
            differs = values != (values[0] if self.intercept else 0)
            if (values[differs] == values[differs.argmax()]).all():
                dummies += [present[differs], present[~differs]][: 1 + self.intercept]
        levels, count = np.full(len(self.weights), -1), 0
        for rows in [*sorted(dummies, key=len), None][: len(dummies) + self.intercept]:
            rows = present[levels[present] < 0] if rows is None else rows  # the intercept spans the rest
            if (levels[rows] < 0).all():
                levels[rows], count = count, count + 1
        return levels

    def _read(self, rows: slice | np.ndarray) -> np.ndarray:
        block = self.X[rows]
        return np.asarray(block.toarray() if sparse.issparse(block) else block, dtype=float)

    def _shifted(self, rows: slice | np.ndarray) -> np.ndarray:
        block = self._read(rows)
        shifted = np.ones((self.size, len(block)))
        np.subtract(block.T, self.origin[:, None], out=shifted[int(self.intercept) :])
        return shifted

    def _block(self, rows: slice | np.ndarray) -> np.ndarray:
        Z = self.whitening.T @ self._shifted(rows)
        Z[:, self.weights[rows] == 0] = 0
        return Z

    def _whitening(self) -> np.ndarray:
        R, total = np.zeros((self.size, self.size), order="F"), self.weights.sum()
        for rows in self.slices:
            with np.errstate(invalid="ignore"):
                block = self._shifted(rows) * np.sqrt(self.weights[rows] / total)
            require(np.isfinite(block).all(), "X must be finite: drop or fill in the rows where it is not")
            R = linalg.lapack.dtpqrt(0, min(self.size, 8), R, block.T, overwrite_a=True, overwrite_b=True)[0]
        aliased = np.flatnonzero(np.abs(R.diagonal()) <= ALIASED * np.abs(R).max(axis=0)) - self.intercept
        if len(aliased):
            raise AliasedError(f"the columns of X at {aliased.tolist()} are aliased: leave them out")
        return linalg.lapack.dtrtri(R * np.sign(R.diagonal())[:, None])[0]


def class_codes(classes: Any, weights: np.ndarray) -> tuple[np.ndarray, int]:
    """The classes as integers, and their number."""
    values = column(classes, len(weights), "classes")
    present = np.unique(values[weights > 0])
    require(len(present) > 1, "the outcome must have at least two classes")
    require((present == np.arange(len(present))).all(), "code the classes 0, 1, 2, ..., with none left empty")
    return np.where(weights > 0, values, 0).astype(np.intp), len(present)
