"""The paper's two simulated examples."""

from numbers import Integral

import numpy as np
from scipy.special import expit

from separatrix.core.errors import InputError

DUMMY_SHARES = (0.2, 0.3, 0.4, 0.5, 0.6)
NORMAL_COLUMNS = 15
THRESHOLD = 5.0


def simulated_example(
    *, separated: bool, rows: int = 10_000, random_state: int | np.random.Generator | None = 0
) -> tuple[np.ndarray, np.ndarray]:
    """X of shape (rows, 20) and y of 0 and 1, by the recipe of Christmann, Fischer and Joachims.

    Five columns are dummies that are 1 with probability 0.2 to 0.6, and fifteen are standard normal.
    A row's score is 1 plus the sum of its columns. One seed gives both examples the same X.

    Parameters
    ----------
    separated : bool
        If True, y is 1 where the score exceeds 5. If False, y is 1 with probability expit(score).
    rows : int
    random_state : int, Generator or None
    """
    if not (isinstance(rows, Integral) and rows >= 1):
        raise InputError(f"rows is {rows!r}; give a whole number, 1 or more.")
    rng = np.random.default_rng(random_state)
    dummies = rng.random((rows, len(DUMMY_SHARES))) < DUMMY_SHARES
    X = np.hstack([dummies, rng.standard_normal((rows, NORMAL_COLUMNS))])
    scores = 1 + X.sum(axis=1)
    return X, (scores > THRESHOLD if separated else rng.random(rows) < expit(scores)).astype(np.int64)
