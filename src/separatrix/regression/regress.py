"""`regress`: finite estimates, intervals and tests, whether or not the data are separated."""

from dataclasses import replace
from typing import Any

import numpy as np

from separatrix.core.errors import InputError, check_choice, mention
from separatrix.regression.estimates import Estimates
from separatrix.regression.families import FAMILIES
from separatrix.regression.given_variance import variance_of
from separatrix.regression.result import INTERVALS, Regression, read_alpha
from separatrix.regression.sampling import Sampling
from separatrix.regression.variables import Variables
from separatrix.table.data import Data
from separatrix.table.models import is_model
from separatrix.table.reading import read_data, takes_formula


@takes_formula
def regress(
    X: Any,
    y: Any = None,
    *,
    family: str | None = None,
    positive: Any = None,
    method: str | None = None,
    sample_weight: Any = None,
    weight_type: str = "auto",
    cluster: Any = None,
    dispersion: float | str = "auto",
    offset: Any = None,
    strata: Any = None,
    ties: str | None = None,
    fit_intercept: bool = True,
    missing: str = "raise",
    intervals: str = "profile",
    alpha: float = 0.05,
    n_jobs: int | None = -1,
) -> Regression:
    """Fit a regression that survives separation: logistic, unless `family` says otherwise.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (rows, columns); a formula; or a statsmodels model
        A frame's text and categorical columns become dummies. A model brings its own family, outcome,
        weights, offset, strata and intercept, and its result its clusters or scale.
    y : array of shape (rows,) or (rows, 2), or a column's name; after a formula, its data frame
        Two labels, of which one is the event (see `positive`); or each row's successes and failures.
        In other families: labels, counts, or two columns of times and events.
    family : {"binomial", "multinomial", "ordinal", "poisson", "conditional", "cox"}, optional
        The default is "binomial", or "cox" for a formula with `Surv(time, event)` or
        `Surv(start, stop, event)`.
    positive : label, optional
        The class that is the event. All others then form one class. By default it is the later level of an
        ordered categorical, case beside control, or else the later label, such as 1 or yes.
    method : {"firth", "flic", "flac", "mel", "ml"}, optional
        Firth's penalized likelihood; that with the intercept corrected, or with an added covariate, so that
        predictions are calibrated; the hidden logistic model; or maximum likelihood, whose estimates may be
        infinite. The default is "firth". The middle three are binomial only.
    sample_weight : array of shape (rows,), or the name of a column, optional
    weight_type : {"auto", "frequency", "sampling"}
        A frequency of 2 counts as two rows. Sampling weights, as of a survey, have no unit. "auto" takes
        whole numbers as frequencies, and any others as sampling weights.
    cluster : array of shape (rows,), or the name of a column, optional
        Rows that belong together, such as the visits of one patient.
    dispersion : "auto" or float
        The variance of counts, Poisson or binomial, as a multiple of the model's. "auto" is Pearson's
        chi-squared over its degrees of freedom, but at least 1.
    offset : array of shape (rows,), or the name of a column, optional
        Added to the linear predictor. A formula may have `offset(log(years))` instead.
    strata : array of shape (rows,), or the names of columns, optional
        The matched sets of "conditional", the strata of "cox", or the fixed effects of "poisson".
    ties : {"efron", "breslow"}, optional
        The Cox model's rule for events at the same time. The default is "efron", or a `PHReg`'s own.
    fit_intercept : bool
        A formula can also drop the intercept.
    missing : {"raise", "drop"}
        Whether a row that lacks a value is refused or left out.
    intervals : {"profile", "wald"}
        Profile intervals with likelihood-ratio tests, or Wald's, which are poor near separation.
    alpha : float
        One minus the level of the intervals in what is printed, and in the page, the CSV and the JSON.
    n_jobs : int
        Threads for the intervals and tests; -1 is every core.

    Raises
    ------
    InputError
        If the data or an option cannot be used.
    ArithmeticError
        If the fit does not converge, or if it needs a verdict on separation and none can be proved.
    """
    if is_model(X):
        own_clusters, own_dispersion = variance_of(X)
        cluster = own_clusters if cluster is None else cluster
        dispersion = own_dispersion if own_dispersion and dispersion == "auto" else dispersion
        ties = ties or getattr(getattr(X, "model", X), "ties", None)
    sampling, alpha = Sampling(weight_type, dispersion, ties or "efron"), read_alpha(alpha)
    vectors = {"sample_weight": sample_weight, "offset": offset, "strata": strata, "cluster": cluster}
    data = _unshared(
        read_data(
            X, y, family=family, positive=positive, missing=missing, fit_intercept=fit_intercept, **vectors
        )
    )
    kind = FAMILIES[data.family]
    method = kind.methods[0] if method is None else method
    if method not in kind.methods and method in FAMILIES["binomial"].methods:
        choices = " or ".join(map(repr, kind.methods))
        raise InputError(
            f"{mention('method')} is {method!r}, which the {kind.name} family lacks; choose {choices}."
        )
    check_choice("method", method, kind.methods)
    check_choice("intervals", intervals, INTERVALS)
    if ties is not None and data.family != "cox":
        raise InputError(f"{mention('ties')} is for the Cox model, and this is the {data.family} family.")
    variables = Variables(data, y if isinstance(X, str) else X)
    return Regression(Estimates(kind(data, sampling), method, n_jobs), variables, intervals, alpha)


def _unshared(data: Data) -> Data:
    """Intervals are computed on first use, and by then the caller may have changed their arrays."""
    design, outcome = data.design, data.outcome
    X = design.matrix
    if isinstance(X, np.ndarray) and (design.coding is None and X is design.X):
        X = X.copy()
    return replace(
        data,
        design=replace(design, X=X, given_eps=design.eps),
        outcome=replace(outcome, values=outcome.values.copy()),
        weights=data.weights.copy(),
        vectors={name: vector.copy() for name, vector in data.vectors.items()},
    )
