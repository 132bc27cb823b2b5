"""The charts of the reports, on a matplotlib axis.

Each function draws on `ax`, or on a new figure, and returns the axis. Results do not keep their data, so
these are passed in, in any form that `min_errors` takes. For a tuning path along lambda, see the
estimators' `plot_path`.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from separatrix.classify import charts as models
from separatrix.classify.costs import CostsAndPriors
from separatrix.core.errors import InputError
from separatrix.fewest import charts as rules
from separatrix.fewest.baseline import logistic_errors
from separatrix.fewest.results import ErrorBounds
from separatrix.kernels import charts as tuning
from separatrix.table import inputs
from separatrix.table.inputs import Sample
from separatrix.table.matrices import dense
from separatrix.table.reading import read_data

__all__ = [
    "baselines",
    "bounds",
    "calibration",
    "error_curve",
    "expected_cost",
    "plane",
    "scores",
    "tuning_surface",
]


def scores(
    result: ErrorBounds,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    missing: str = "raise",
    ax: Axes | None = None,
) -> Axes:
    """Both classes along `X @ result.coef`, with the cut and the errors marked."""
    sample = _sample(result, X, y, sample_weight, missing)
    rules.along_direction(ax := _axis(ax), _rows(result, sample), sample.X @ result.coef, -result.intercept)
    return ax


def plane(
    result: ErrorBounds,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    missing: str = "raise",
    ax: Axes | None = None,
) -> Axes:
    """The rows of two columns as points, with the rule's line and the errors marked."""
    sample = _sample(result, X, y, sample_weight, missing)
    if len(result.coef) != 2:
        raise InputError(f"plane draws two columns, and this rule has {len(result.coef)}; use plot.scores.")
    rows, points = _rows(result, sample), dense(sample.X)
    rules.plane(ax := _axis(ax), rows, points, result.feature_names, result.coef, -result.intercept)
    return ax


def bounds(result: ErrorBounds, *, ax: Axes | None = None) -> Axes:
    """The lower and the upper bound over the time of the search."""
    _check_result(result)
    rules.history(ax := _axis(ax), result)
    return ax


def error_curve(curve: Any, *, ax: Axes | None = None) -> Axes:
    """The errors of the best rule against its number of columns, from `separatrix.error_curve`."""
    if "result" not in getattr(curve, "columns", ()) or len(curve) == 0:
        raise InputError(f"curve is a {type(curve).__name__}; give the table that error_curve returned.")
    rules.by_size(ax := _axis(ax), list(curve["result"]))
    return ax


def baselines(
    result: ErrorBounds,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    missing: str = "raise",
    ax: Axes | None = None,
) -> Axes:
    """The bounds from `min_errors`, beside the errors of the larger class and of logistic regression.

    This fits the logistic regression, with an intercept unless the rule's is 0. If that takes over
    10 seconds, its bar is left out.
    """
    sample = _sample(result, X, y, sample_weight, missing)
    if result.quantity != "n_co":
        raise InputError(
            f"baselines compares errors, and this result bounds {result.quantity}; use min_errors."
        )
    rules.baselines(ax := _axis(ax), result, logistic_errors(sample, fit_intercept=result.intercept != 0))
    return ax


def tuning_surface(model: Any, *, ax: Axes | None = None) -> Axes:
    """A `TunedSVC`'s or `TunedKernelLogistic`'s criterion over lambda and gamma, with the choice marked."""
    _check_model(model, "path_", "was not tuned over a kernel")
    if np.isnan(model.gamma_):
        raise InputError("This kernel has no gamma, and so no surface; use the model's plot_path.")
    tuning.tuning_surface(ax := _axis(ax), model)
    return ax


def calibration(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    missing: str = "fill",
    ax: Axes | None = None,
) -> Axes:
    """Observed against predicted probabilities, for the model's `priors`. Give rows that it has not seen."""
    _check_model(model, "predict_proba", "gives no probabilities")
    X, positive, weights, costs_priors = _cases(model, X, y, sample_weight, missing)
    probability = model.predict_proba(X)[:, 1]
    models.calibration(ax := _axis(ax), probability, positive, weights, costs_priors, model.classes_[1])
    return ax


def expected_cost(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    missing: str = "fill",
    ax: Axes | None = None,
) -> Axes:
    """The cost per case under the model's `costs` and `priors`. Give rows that it has not seen."""
    _check_model(model, "costs", "is not one of separatrix's classifiers")
    X, positive, weights, costs_priors = _cases(model, X, y, sample_weight, missing)
    predicted = model.predict(X) == model.classes_[1]
    missed = np.bincount(positive, weights * (predicted != positive)) / weights.sum()
    cost = float(missed @ (costs_priors.costs * costs_priors.to_population))
    models.expected_cost(ax := _axis(ax), cost, costs_priors, model.classes_)
    return ax


def _axis(ax: Axes | None) -> Axes:
    import matplotlib.pyplot as plt

    return ax or plt.subplots(layout="constrained")[1]


def _check_result(result: Any) -> None:
    if not isinstance(result, ErrorBounds):
        raise InputError(
            f"result is a {type(result).__name__}; give what min_errors or min_overlap returned."
        )


def _sample(result: ErrorBounds, X: Any, y: Any, sample_weight: Any, missing: str) -> Sample:
    _check_result(result)
    data = read_data(
        X, y, sample_weight=sample_weight, missing=missing, coding=result._description.design.coding
    )
    result._check_columns(data.design.names)
    sample = data.sample()
    _check_classes(sample.classes, result.classes)
    return sample


def _rows(result: ErrorBounds, sample: Sample) -> rules.ClassifiedRows:
    margins = (sample.X @ result.coef + result.intercept) * np.where(sample.positive, 1, -1)
    if result.quantity == "n_co":
        wrong = margins <= 0
    else:  # a row on the plane is not one to remove, whichever way it rounds
        wrong = margins < -1e-9 * np.ptp(margins) - 8 * (abs(sample.X) @ (sample.eps * np.abs(result.coef)))
    first, second = (
        name if result._description.is_grouped else f"class {name}" for name in result._description.classes
    )
    return rules.ClassifiedRows(sample.positive, wrong, sample.weights, (first, second))


def _check_model(model: Any, needed: str, lack: str) -> None:
    if len(getattr(model, "classes_", ())) != 2:
        raise InputError("model is not fitted to two classes; give a classifier that is.")
    if not hasattr(model, needed):
        raise InputError(f"A {type(model).__name__} {lack}; give a TunedSVC or TunedKernelLogistic.")


def _cases(
    model: Any, X: Any, y: Any, sample_weight: Any, missing: str
) -> tuple[Any, np.ndarray, np.ndarray, CostsAndPriors]:
    """The rows to predict, with their classes and weights."""
    from separatrix.classify.validation import read_new

    if hasattr(model, "predictor_names_"):
        data = read_new(model, X, y, sample_weight=sample_weight, missing=missing)
        sample = data.sample()
        X, weights = (
            data.design.take(
                np.searchsorted(data.design.rows, sample.callers_rows(np.arange(len(sample.weights))))
            ),
            sample.weights,
        )
        labels = np.array(data.outcome.class_names or sample.classes)[sample.positive.astype(np.intp)]
    else:  # such as a pipeline, which codes its own columns
        labels = inputs.as_array(y)
        weights = inputs.read_weights(sample_weight, len(labels))
    _check_classes(classes := np.unique(labels), model.classes_)
    positive = labels == classes[1]
    if not (totals := np.bincount(positive, weights)).all():
        raise InputError("One class has a total weight of zero; both must occur.")
    costs, priors = getattr(model, "costs", None), getattr(model, "priors", None)
    return X, positive, weights, CostsAndPriors.read(costs, priors, classes, totals)


def _check_classes(given: np.ndarray, expected: np.ndarray) -> None:
    if given.tolist() != expected.tolist():
        raise InputError(f"y holds {given.tolist()}, not {expected.tolist()}; give the labels of the fit.")
