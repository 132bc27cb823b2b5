"""The use of n_co in learning theory: a bound on the error rate for new rows."""

import math
from numbers import Real

import numpy as np
from scipy.special import logsumexp

from separatrix.core.errors import InputError


def vc_bound(errors: float, rows: int, dimension: int, *, confidence: float = 0.95) -> float:
    """The Vapnik-Chervonenkis bound on a hyperplane's error rate for new rows, at most 1.

        errors / n + sqrt(8 / n * log(4 * m / (1 - confidence))),    m = sum_{i <= p} binomial(2 n, i)

    It holds for all hyperplanes at once, so also for one that was chosen for its few errors.

    Parameters
    ----------
    errors : int
        The rows that the hyperplane misclassifies: `upper` in the result of `min_errors`.
    rows : int
        n, the number of rows, which are independent draws from the population.
    dimension : int
        p, the VC dimension: the number of columns, plus 1 for the intercept.
    confidence : float
        The share of samples for which the bound holds, at the least.
    """
    for name, value in (("rows", rows), ("dimension", dimension)):
        if not (isinstance(value, Real) and value >= 1 and float(value).is_integer()):
            raise InputError(f"{name} is {value!r}; give a whole number, 1 or more.")
    if not (isinstance(errors, Real) and 0 <= errors <= rows):
        raise InputError(f"errors is {errors!r}; give a count from 0 to {rows}, such as a result's `upper`.")
    if not (isinstance(confidence, Real) and 0 < confidence < 1):
        raise InputError(f"confidence is {confidence!r}; give a number between 0 and 1, such as 0.95.")
    if dimension >= rows:
        return 1.0
    i = np.arange(1.0, dimension + 1)
    log_growth = logsumexp(np.r_[0.0, np.cumsum(np.log((2.0 * rows + 1 - i) / i))])
    return min(
        1.0, float(errors / rows) + math.sqrt(8 / rows * (log_growth + math.log(4 / (1 - confidence))))
    )
