"""The matrix of predictors, and what its columns are called."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from separatrix.core.errors import InputError


@dataclass(frozen=True)
class Design:
    """Predictors in terms. A term is a number column, a text column's dummies, or a term of a formula."""

    X: Any  # (observations, predictors), a pandas frame or a CSR array; it has no column for the intercept
    terms: dict[str, list[str]]  # for each term, the names of its columns; together, X's columns in order
    references: dict[str, str]  # for each factor, the level that has no dummy
    fit_intercept: bool = True

    def __post_init__(self) -> None:
        if not self.terms:
            raise InputError("No column is left to predict from; check --features, --exclude or --formula.")
        name, count = Counter(self.names).most_common(1)[0]
        if count > 1:
            raise InputError(f"Two predictors would both be called {name!r}; rename one of their columns.")

    @property
    def names(self) -> list[str]:
        return [name for names in self.terms.values() for name in names]


def frame_of(columns: Sequence[np.ndarray], names: Sequence[str]) -> Any:
    """A pandas frame that shares the memory of `columns` and keeps their types."""
    import pandas as pd

    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
    frame.columns = list(names)
    return frame
