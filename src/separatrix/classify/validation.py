"""Reading an estimator's data: in this package's forms, and with the checks that scikit-learn expects."""

from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
import numpy as np
from scipy import sparse
from sklearn.model_selection import check_cv
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from separatrix.classify.folds import FOLDS, stratified_splits
from separatrix.classify.saving import Origin
from separatrix.core.errors import InputError, Note, check_choice, warn
from separatrix.core.text import listing
from separatrix.table import inputs
from separatrix.table.coding import Coding
from separatrix.table.columns import Term
from separatrix.table.data import Data
from separatrix.table.description import Description
from separatrix.table.design import Design
from separatrix.table.filling import filled_matrix
from separatrix.table.inputs import Matrix
from separatrix.table.levels import label_order
from separatrix.table.missing import UNLABELLED
from separatrix.table.models import is_model
from separatrix.table.outcome import Outcome
from separatrix.table.predictors import holds_numbers_only
from separatrix.table.provenance import provenance_of
from separatrix.table.reading import NO_OUTCOME, declared_levels, name_of, read_data

PIECES = 20  # a grouped line's trials are dealt into the folds in at most this many parts
MOST_CLASSES_IN_A_FILE = 50


class Training(NamedTuple):
    design: Design
    y: Any
    classes: np.ndarray  # sorted
    labels: np.ndarray  # (rows,) positions in `classes`
    weights: np.ndarray
    groups: Any


def read_training(
    estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any = None, *, fit_intercept: bool = True
) -> Training:
    """The data of `fit`, in any form. The estimator forgets its last fit, and remembers these columns."""
    _forget_fit(estimator)
    vectors: dict[str, Any] = {"sample_weight": sample_weight, "groups": groups}
    names_columns = (
        any(isinstance(vector, str) for vector in (y, *vectors.values())) or provenance_of(X) is not None
    )
    options: dict[str, Any] = {
        "missing": None,
        "fit_intercept": fit_intercept,
        "fills": takes_gaps(estimator),
    }
    if has_outcome := isinstance(X, Data | str) or isinstance(y, str) or (y is None and is_model(X)):
        data = X if isinstance(X, Data) else read_data(X, y, **options, **vectors)
        design, y, sample_weight, groups = _cases(data)
    else:
        if not isinstance(X, Design):
            X = _check_X(estimator, X, reset=True)
            inputs.check_alignment(inputs.index_of(X), y=y, **vectors)
        data = read_data(X, NO_OUTCOME, **options, **(vectors if names_columns else {}))
        design = data.design
        if names_columns:
            sample_weight, groups = data.weights, data.vectors.get("groups")
    if not design.names:
        raise InputError("No column is left to predict from.")
    if (coding := design.coding) is None:
        if is_model(X):
            estimator.feature_names_in_ = np.array(design.names, dtype=object)
        estimator._fills = design.fills
        estimator.n_features_in_ = len(design.fills.terms if design.fills else design.names)
    elif names_columns or isinstance(X, Design | Data) or not coding.changes_nothing:
        if coding.formula is not None:
            coding.formula.check_rowwise()
        remember_columns(estimator, coding)
    elif takes_gaps(estimator):
        estimator._fills = coding
    classes, labels, weights = read_y(y, sample_weight, len(design.rows))
    if not has_outcome:
        data = replace(
            data,
            outcome=Outcome(classes[labels], design.rows, name=name_of(y), **declared_levels(y)),
            weights=weights,
        )
    _remember_outcome(estimator, data, classes, by_command=isinstance(X, Data))
    return Training(design, y, classes, labels, weights, groups)


def takes_gaps(estimator: Any) -> bool:
    return getattr(estimator, "kernel", None) != "precomputed"


def _cases(data: Data) -> tuple[Design, np.ndarray, np.ndarray, Any]:
    """The design, labels, weights and groups of the units that are held out one by one."""
    groups, outcome = data.vectors.get("groups"), data.outcome
    if outcome.form == "single":
        if data.source and len(labels := outcome.labels().tolist()) > 2:
            rarest = np.bincount(outcome.categories()[1]).min()
            if len(labels) > MOST_CLASSES_IN_A_FILE or rarest < 2 or float in map(type, labels):
                need = (
                    f"at most {MOST_CLASSES_IN_A_FILE} are taken, each in two rows or more and "
                    "none a fraction"
                )
                raise outcome.too_many_classes(need)
        return data.design, outcome.values, data.weights, groups
    counts = outcome.counts()[:, ::-1] * data.weights[:, None]
    at, sides = np.nonzero(counts)
    pieces = np.clip(counts[at, sides], 1, PIECES if outcome.name is None else 1).astype(np.intp)
    case = np.repeat(np.arange(len(at)), pieces)
    # Whole trials make whole pieces, which would otherwise pass for sampling weights.
    each, rest = np.divmod(counts[at, sides][case], pieces[case])
    weights = each + np.clip(rest - (np.arange(len(case)) - (np.cumsum(pieces) - pieces)[case]), 0, 1)
    labels = np.array(Description(data).classes)[sides[case]]
    return data.design.take(at[case]), labels, weights, None if groups is None else groups[at[case]]


def _remember_outcome(estimator: Any, data: Data, classes: np.ndarray, *, by_command: bool) -> None:
    outcome, labels, source = data.outcome, classes.tolist(), data.source
    declared = outcome.class_names or (outcome.levels if outcome.is_ordered or len(labels) > 2 else ())
    order = label_order(labels, declared)
    if outcome.form == "single":  # without the labels that have no weight
        values = (
            np.where(data.weights > 0, outcome.values, classes[:1])
            if not data.weights.all()
            else outcome.values
        )
        data = replace(data, outcome=replace(outcome, values=values))
    estimator._description = Description(data)
    estimator._origin = Origin(
        order=order,
        target=estimator._description.target if source or outcome.name != "y" or data.formula else None,
        codes=dict(outcome.codes or {}),
        id=data.design.places.id_name,
        missing=None
        if source is None or source.options.na_values is None
        else ",".join(source.options.na_values),
        by_command=by_command,
    )
    set_order(estimator, order, classes)


def set_order(estimator: Any, order: list[int], classes: np.ndarray) -> None:
    """Put the classes in the order in which reports give them, with the event second of two."""
    estimator._origin = msgspec.structs.replace(estimator._origin, order=order)
    estimator._description = estimator._description.in_order(classes[order].tolist())


def remember_columns(estimator: Any, coding: Coding) -> None:
    estimator._coding, estimator.n_features_in_ = coding, len(coding.terms)
    estimator.feature_names_in_ = np.array([term.column for term in coding.terms], dtype=object)


def _forget_fit(estimator: Any) -> None:
    """Remove the fitted rule, so that a failed fit cannot leave it beside the new column names."""
    fitted = (
        "_classifier",
        "_fitted",
        "coef_",
        "_trial",
        "_performances",
        "_held",
        "_is_validated",
        "_is_interrupted",
    )
    for name in (*fitted, "_origin", "_description", "_coding", "_fills", "feature_names_in_"):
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


def coding_for(estimator: Any, X: Any) -> Coding | None:
    """How these new rows are coded. None if they are the predictors themselves, to be taken by position."""
    coding = getattr(estimator, "_coding", None)
    if coding is not None and estimator._origin.by_command:  # such a model takes its predictors too
        is_coded = (
            list(inputs.column_names(X)) == coding.names and holds_numbers_only(X)
            if inputs.is_frame(X)
            else True
        )
        coding = None if is_coded and not provenance_of(X) else coding
    if coding is not None and not inputs.is_frame(X):
        raise InputError("X has no column names; give a data frame with the columns of feature_names_in_.")
    used = estimator._used_predictors()
    if coding is None and inputs.is_frame(X) and hasattr(estimator, "feature_names_in_"):
        names = list(
            map(str, estimator.feature_names_in_ if estimator._fills else estimator.predictor_names_)
        )
        lacks_columns = (
            used is not None
            and not {(estimator._fills.owners if estimator._fills else names)[j] for j in used}
            - set(inputs.column_names(X))
            and _has_gaps(X, names)
        )
        if provenance_of(X) or lacks_columns:
            coding = estimator._fills or Coding(tuple(map(Term, names)))
    return coding if coding is None or used is None else coding.only_for(used)


def _has_gaps(frame: Any, names: list[str]) -> bool:
    """Whether a frame lacks one of these columns, or a value."""
    if set(names) - set(inputs.column_names(frame)) or not holds_numbers_only(frame):
        return True
    return bool(np.isnan(inputs.as_array(frame).astype(float)).any())


def is_plain(estimator: Any, X: Any) -> bool:
    """Whether X is an array that `read_X` would return unchanged and unremarked, if its cells are sound."""
    is_coded = getattr(estimator, "_coding", None) or (estimator._fills and estimator._fills.indicated)
    if is_coded or hasattr(estimator, "feature_names_in_") or type(X) is not np.ndarray:
        return False
    return X.dtype == np.float64 and X.size > 0 and X.shape[1:] == (estimator.n_features_in_,)


def read_X(estimator: Any, X: Any) -> Matrix:
    """New rows as finite float64 values, coded as those of the fit were. A `Design` is coded already."""
    if isinstance(X, Design):
        return X.matrix
    if (coding := coding_for(estimator, X)) is not None:
        return read_data(X, NO_OUTCOME, missing=None, coding=coding, fills=True).design.matrix
    X = _check_X(estimator, X, reset=False)
    if estimator._fills is None or (inputs.is_sparse(X) and not estimator._fills.indicated):
        return inputs.read_features(X)[0]
    if not estimator._fills.indicated and inputs.is_ready(X):
        return X
    values = inputs.read_features(X, allow_missing=True)[0]
    values, notes = filled_matrix(
        values.toarray() if sparse.issparse(values) else values, estimator._fills.terms
    )
    for note in notes:
        warn(note, Note)
    return values


def read_new(estimator: Any, X: Any, y: Any = NO_OUTCOME, *, missing: str = "fill", **options: Any) -> Data:
    """New rows with their outcome or without, as `read_data` takes them.

    A frame's other columns are ignored.
    """
    check_choice("missing", missing, ("fill", "raise", "drop", UNLABELLED))
    table = y if isinstance(X, str) else X
    coding, wanted = coding_for(estimator, table), estimator.predictor_names_.tolist()
    if coding is None and inputs.is_frame(table) and hasattr(estimator, "feature_names_in_"):
        coding = estimator._fills or Coding(tuple(Term(str(name)) for name in wanted))
    elif coding is None and provenance_of(table):
        raise InputError(
            "The model was fitted to an array, so it has no column names to look for; fit it to a data "
            "frame, or with `separatrix fit`."
        )
    elif coding is None and estimator._fills:
        coding, X = estimator._fills, inputs.as_array(X) if inputs.is_frame(X) else X
    fills, missing = missing != "raise" and coding is not None, "raise" if missing == "fill" else missing
    data = read_data(X, y, coding=coding, missing=missing, fills=fills, **options)
    if len(data.design.names) != len(wanted):
        raise InputError(f"The model takes the columns {listing(wanted)}; give those, in that order.")
    return data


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
