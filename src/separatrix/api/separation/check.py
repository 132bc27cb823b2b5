"""`check_separation`: does logistic regression have a maximum likelihood estimate on these data?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from separatrix.api.separation.causes import Wording
from separatrix.api.separation.diagnosis import Diagnosis
from separatrix.api.separation.result import Separation
from separatrix.core.clock import Clock
from separatrix.core.threads import one_blas_thread
from separatrix.data.inputs import read_trials
from separatrix.data.models import read_model
from separatrix.data.problem import prepare
from separatrix.data.resolution import DEFAULT_RESOLUTION


def check_separation(
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    terms: Mapping[str, Sequence[str]] | None = None,
    fit_intercept: bool = True,
    time_limit: float | None = None,
    resolution: float = DEFAULT_RESOLUTION,
) -> Separation:
    """Find the rows whose fitted probability tends to 0 or 1, and what that does to the coefficients.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (rows, columns); or a statsmodels model or result
        A Logit, Probit, or binomial GLM or GEE brings its own response, weights, terms and intercept.
    y : array of shape (rows,) or (rows, 2)
        One or two labels; or for grouped data, each row's successes and failures.
    sample_weight : array of shape (rows,), optional
        Rows of weight zero are absent.
    terms : mapping from a name to column names, optional
        Columns that count as one term, such as a factor's dummies. Every other column is a term of its own.
    fit_intercept : bool
    time_limit : float or None
        Seconds for the verdict.
    resolution : float
        Rows closer to a hyperplane than this share of the columns' spread lie on it.

    Raises
    ------
    InputError
        If the data or an option cannot be used.
    TimeoutError
        If the time limit ends first.
    ArithmeticError
        If rows are so nearly tied that no verdict can be proved at this resolution.
    """
    clock = Clock(time_limit)
    if y is None:
        model = read_model(X)
        sample, lines = read_trials(model.X, model.y, sample_weight)
        sample, terms = replace(sample, names=model.names), terms or model.terms
        fit_intercept, wording = (
            model.has_intercept,
            Wording(model.response, references=model.references, has_estimates=model.is_plain_logit),
        )
    else:
        sample, lines = read_trials(X, y, sample_weight)
        wording = Wording(None if np.shape(y)[1:] == (2,) else str(getattr(y, "name", None) or "y"))
    with one_blas_thread():
        problem = prepare(sample, fit_intercept=bool(fit_intercept), resolution=resolution, cancel=False)
        return Separation(Diagnosis(problem, lines, terms or {}, wording, clock))
