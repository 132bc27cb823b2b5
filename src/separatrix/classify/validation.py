"""Reading an estimator's data: in this package's forms, and with the checks that scikit-learn expects."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.model_selection import check_cv
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from separatrix.classify.folds import FOLDS, stratified_splits
from separatrix.core.errors import InputError
from separatrix.core.text import listing
from separatrix.table import inputs
from separatrix.table.coding import Coding
from separatrix.table.design import Design
from separatrix.table.inputs import Matrix
from separatrix.table.models import is_model
from separatrix.table.predictors import holds_numbers_only
from separatrix.table.reading import NO_OUTCOME, Data, read_data, read_design


class Training(NamedTuple):
    design: Design
    y: Any
    sample_weight: Any
    groups: Any


def read_training(
    estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any = None, *, fit_intercept: bool = True
) -> Training:
    """The data of `fit`, in any form. The estimator forgets its last fit, and remembers these columns."""
    _forget_fit(estimator)
    vectors: dict[str, Any] = {"sample_weight": sample_weight, "groups": groups}
    names_columns = any(isinstance(vector, str) for vector in vectors.values())
    if isinstance(X, Design):
        design = X
    elif isinstance(X, str) or (y is None and is_model(X)):
        data = read_data(X, y, missing=None, fit_intercept=fit_intercept, **vectors)
        design, groups = data.design, data.vectors.get("groups")
        y, sample_weight = _one_label_each(data)
    else:
        X = _check_X(estimator, X, reset=True)
        inputs.check_alignment(inputs.index_of(X), y=y, **vectors)
        if names_columns:
            data = read_data(X, NO_OUTCOME, missing=None, fit_intercept=fit_intercept, **vectors)
            design, sample_weight, groups = data.design, data.weights, data.vectors.get("groups")
        else:
            design = read_design(X, fit_intercept=fit_intercept)
    if not design.names:
        raise InputError("No column is left to predict from.")
    if (coding := design.coding) is None:
        if is_model(X):
            estimator.feature_names_in_ = np.array(design.names, dtype=object)
        estimator.n_features_in_ = len(design.names)
    elif names_columns or isinstance(X, Design) or not coding.changes_nothing:
        if coding.formula is not None:
            coding.formula.check_rowwise()
        remember_columns(estimator, coding)
    return Training(design, y, sample_weight, groups)


def remember_columns(estimator: Any, coding: Coding) -> None:
    estimator._coding, estimator.n_features_in_ = coding, len(coding.terms)
    estimator.feature_names_in_ = np.array([term.column for term in coding.terms], dtype=object)


def _one_label_each(data: Data) -> tuple[np.ndarray, np.ndarray]:
    """Labels and weights. A statsmodels model gives its labels as counts."""
    if data.outcome.form == "single":
        return data.outcome.values, data.weights
    counts = data.outcome.counts()
    if counts.all(axis=1).any():
        raise InputError(
            "An estimator takes one label for each row. Give grouped data as a row for the successes and a "
            "row for the failures, with their counts as sample_weight."
        )
    labels = np.array(data.outcome.class_names or (0, 1))[(counts[:, 0] > 0).astype(np.intp)]
    return labels, data.weights * counts.sum(axis=1)


def _forget_fit(estimator: Any) -> None:
    """Remove the fitted rule, so that a failed fit cannot leave it beside the new column names."""
    fitted = ("_classifier", "_fitted", "coef_", "_trial", "_performances")
    for name in (*fitted, "_table", "_coding", "feature_names_in_"):
        vars(estimator).pop(name, None)


def _check_X(estimator: Any, X: Any, *, reset: bool) -> Any:
    """A frame, array or sparse matrix, whose columns are recorded with `reset` and otherwise compared."""
    try:
        if not inputs.is_frame(X) and not np.ma.isMaskedArray(X):
            X = check_array(X, accept_sparse="csr", ensure_all_finite=False, estimator=estimator)
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    except ValueError as error:
        cure = (
            "Give the columns of feature_names_in_, in that order." if "feature names" in str(error) else ""
        )
        raise InputError(f"{error}{cure}") from None
    if len(X.shape) == 2 and X.shape[1] == 0:
        raise InputError("X has no columns.")
    return X


def read_X(estimator: Any, X: Any) -> Matrix:
    """New rows as finite float64 values, coded as those of the fit were. A `Design` is coded already."""
    if isinstance(X, Design):
        return X.matrix
    coding = getattr(estimator, "_coding", None)
    if coding is not None and not _is_coded(estimator, coding, X):
        if not inputs.is_frame(X):
            raise InputError(
                "X has no column names; give a data frame with the columns of feature_names_in_."
            )
        return read_design(X, coding=coding).matrix
    return inputs.read_features(_check_X(estimator, X, reset=False))[0]


def read_scored(
    estimator: Any, X: Any, y: Any, sample_weight: Any, missing: str
) -> tuple[Any, np.ndarray, np.ndarray]:
    """Labelled rows in any form, for a fitted estimator: what to predict, the labels and their weights."""
    table, coding = y if isinstance(X, str) else X, getattr(estimator, "_coding", None)
    if not hasattr(estimator, "predictor_names_"):  # such as a pipeline, which codes its own columns
        labels = inputs.as_array(y)
        return X, labels, inputs.read_weights(sample_weight, len(labels))
    if coding is not None and _is_coded(estimator, coding, table):
        coding = None
    data = read_data(X, y, sample_weight=sample_weight, missing=missing, coding=coding)
    names, wanted = data.design.names, estimator.predictor_names_.tolist()
    is_named = inputs.is_frame(table) and hasattr(estimator, "feature_names_in_")
    if len(names) != len(wanted) or (is_named and names != wanted):
        raise InputError(f"The model takes the columns {listing(wanted)}; give those, in that order.")
    return data.design, *_one_label_each(data)


def _is_coded(estimator: Any, coding: Coding, X: Any) -> bool:
    """A model from `separatrix fit` takes its predictors as numbers, as well as the file's own columns."""
    if "target" not in getattr(estimator, "_table", {}):
        return False
    return not inputs.is_frame(X) or (list(inputs.column_names(X)) == coding.names and holds_numbers_only(X))


def take_rows(X: Any, rows: np.ndarray) -> Any:
    """Rows by position, in the container and the column types that X has."""
    if isinstance(X, Design):
        return X.take(rows)
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def read_y(y: Any, sample_weight: Any, rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sorted labels that have weight, each row's position among them, and the weights."""
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None.")
    weights = inputs.read_weights(sample_weight, rows)
    try:
        labels = column_or_1d(y, warn=True)
    except ValueError as error:
        raise InputError(str(error)) from None
    if len(labels) != rows:
        raise InputError(f"y has {len(labels)} labels, but X has {rows} rows; give one label for each row.")
    inputs.refuse_missing_labels(labels)
    if labels.dtype.kind == "f" and (infinite := np.isinf(labels)).any():
        raise InputError(f"y is inf in row {infinite.argmax()}; drop that row or correct its label.")
    try:
        classes = np.unique(labels[weights > 0])
        if len(classes) > 2 or labels.dtype.kind == "O":
            check_classification_targets(labels)
    except TypeError:
        raise InputError(inputs.MIXED_LABELS) from None
    except ValueError as error:
        raise InputError(str(error)) from None
    if len(classes) < 2:
        among = "" if weights.all() else " among the rows with weight"
        raise InputError(f"y has one class only{among} ({classes.tolist()[0]!r}); two are needed.")
    return classes, np.searchsorted(classes, labels).clip(max=len(classes) - 1), weights


def require_two_classes(classes: np.ndarray) -> None:
    if len(classes) > 2:
        raise InputError(
            f"Only binary classification is supported, and y has {len(classes)} classes; "
            "compare two, or wrap this estimator in sklearn.multiclass.OneVsOneClassifier."
        )


def is_fold_count(cv: Any) -> bool:
    """Whether the folds are ours to deal."""
    return cv is None or isinstance(cv, int | np.integer)


def read_splits(
    cv: Any, X: Matrix, y: Any, labels: np.ndarray, weights: np.ndarray, groups: Any, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The (train, test) positions of each fold. A number of folds is shuffled and stratified."""
    members = read_groups(groups, weights)
    if is_fold_count(cv):
        return stratified_splits(labels, np.flatnonzero(weights), members, read_fold_count(cv), seed)
    try:
        positions = np.arange(len(labels))
        splits = [(positions[a], positions[b]) for a, b in check_cv(cv).split(X, np.ravel(y), groups)]
    except (ValueError, IndexError) as error:
        raise InputError(f"cv cannot split these rows: {error}") from None
    if not splits:
        raise InputError("cv gives no folds; if it is a generator that was used before, pass a list.")
    if members is not None and any(np.isin(members[test], members[train]).any() for train, test in splits):
        raise InputError("cv splits a group across a fold; give a number of folds, or GroupKFold.")
    return splits


def read_fold_count(cv: Any) -> int:
    if cv is not None and cv < 2:
        raise InputError(f"cv is {cv}; give 2 folds or more.")
    return FOLDS if cv is None else int(cv)


def read_groups(groups: Any, weights: np.ndarray) -> np.ndarray | None:
    """Each row's group as 0, 1, ..., or None without groups."""
    if groups is None:
        return None
    import pandas as pd

    if np.shape(groups) != weights.shape:
        raise InputError(
            f"groups has shape {np.shape(groups)}; give one value for each of {len(weights)} rows."
        )
    members = pd.factorize(np.asarray(groups))[0]
    if members.min() < 0:
        raise InputError(f"groups is missing in row {members.argmin()}; give that row a group of its own.")
    if not np.ptp(members[weights > 0]):
        raise InputError("groups holds one group only, so none can be held out; leave groups out.")
    return members


def read_precomputed(K: Matrix, *, training: bool) -> np.ndarray:
    if sparse.issparse(K):
        raise InputError("A precomputed kernel cannot be sparse; pass X.toarray().")
    if not training:
        return K
    if K.shape[0] != K.shape[1]:
        raise InputError(f"X has shape {K.shape}, but a precomputed kernel must be a square matrix.")
    some = np.arange(0, len(K), max(1, len(K) // 500))
    sample = K[np.ix_(some, some)]
    if np.abs(sample - sample.T).max() > 1e-4 * np.abs(sample).max():
        raise InputError("The precomputed kernel is not symmetric; pass the kernel of X with itself.")
    if sample.max() > 0 >= K.diagonal().max():
        raise InputError(
            "The precomputed kernel's diagonal is not positive; pass similarities, not distances."
        )
    return K
