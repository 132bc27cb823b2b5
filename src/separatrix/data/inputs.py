"""Checking what callers pass as X, y and sample_weight, and turning it into plain arrays."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from separatrix.core.errors import InputError
from separatrix.core.memory import check_memory

Matrix: TypeAlias = Any  # a float64 array of shape (rows, columns), or a canonical SciPy CSR array

EPS = float(np.finfo(np.float64).eps)
LARGEST, SMALLEST = 1e150, 1e-150  # a product of two magnitudes in this range neither overflows nor vanishes
DEFAULT_RESOLUTION, FINEST, COARSEST = 1e-11, 1e-13, 1e-2
MIXED_LABELS = "y mixes labels of different types, such as 1 and '1'; use one type."
# get_dummies would silently put a missing value at the reference level.
_DUMMIES = "drop rows with missing values and make dummies, as pandas.get_dummies(X, drop_first=True) does"


@dataclass(frozen=True)
class Sample:
    """A labelled table."""

    X: Matrix
    names: tuple[str, ...]
    eps: np.ndarray  # (columns,) the machine epsilon of the type in which each column arrived
    classes: np.ndarray  # the sorted labels
    positive: np.ndarray  # (rows,) whether the label is classes[1]
    weights: np.ndarray  # (rows,) float64, finite and not negative


def read_sample(X: Any, y: Any, sample_weight: Any = None, *, one_class: bool = False) -> Sample:
    """Validate a labelled table. With `one_class`, a y that holds a single label is accepted."""
    _check_room_to_solve(X)
    values, names, eps = read_features(X)
    _check_alignment(X, y=y, sample_weight=sample_weight)
    classes, positive = read_labels(y, values.shape[0], one_class=one_class)
    return Sample(values, names, eps, classes, positive, read_weights(sample_weight, values.shape[0]))


def read_trials(X: Any, y: Any, sample_weight: Any = None) -> tuple[Sample, np.ndarray]:
    """A table whose y is one or two labels, or two columns of successes and failures.

    Returns a sample with a row for each outcome that occurs in a line, and the line of each row.
    """
    if isinstance(y, list | tuple) and y and isinstance(y[0], list | tuple):
        y = np.array(y)
    if getattr(y, "shape", ())[1:] != (2,):
        sample = read_sample(X, y, sample_weight, one_class=True)
        return sample, np.arange(len(sample.weights))
    _check_room_to_solve(X)
    values, names, eps = read_features(X)
    _check_alignment(X, y=y, sample_weight=sample_weight)
    counts = _numbers(np.asarray(y.to_numpy() if hasattr(y, "to_numpy") else y), "y")[0][:, ::-1]
    if len(counts) != values.shape[0]:
        raise InputError(f"y has {len(counts)} rows, but X has {values.shape[0]}; give one for each.")
    if not (sound := ((counts >= 0) & (counts <= LARGEST)).all(axis=1)).all():
        raise InputError(f"y has a count in row {sound.argmin()} that is missing or negative; correct it.")
    counts = counts * read_weights(sample_weight, len(counts))[:, None]
    lines, outcomes = np.nonzero(counts)
    weights = read_weights(counts[lines, outcomes], len(lines))
    return Sample(values[lines], names, eps, np.array([0, 1]), outcomes == 1, weights), lines


def read_numbers(values: Any, name: str, count: int, reason: str) -> tuple[np.ndarray, float]:
    """`count` finite numbers, and the epsilon of their type."""
    numbers, eps = _numbers(np.ravel(values.toarray() if sparse.issparse(values) else values), name)
    if len(numbers) != count:
        raise InputError(f"{name} has {len(numbers)} values, but {reason}; give one for each.")
    if not (sound := np.abs(numbers) <= LARGEST).all():
        raise InputError(
            f"{name} is {numbers[sound.argmin()]} at position {sound.argmin()}; give finite numbers."
        )
    return numbers, eps


def read_features(X: Any) -> tuple[Matrix, tuple[str, ...], np.ndarray]:
    """The values of an array, sparse matrix or data frame, its column names, and each column's epsilon."""
    if _is_sparse_frame(X):
        names = tuple(str(name) for name in X.columns)
        values, eps = _read_sparse_frame(X)
    elif hasattr(X, "columns"):
        names = tuple(str(name) for name in X.columns)
        _check_room((len(X), len(names)), 8)
        columns = [X.iloc[:, j] if hasattr(X, "iloc") else X[name] for j, name in enumerate(names)]
        values = np.empty((len(X), len(names)))
        eps = np.empty(len(names))
        for j, column in enumerate(columns):
            values[:, j], eps[j] = _read_column(column, names[j])
    else:
        values, common_eps = _read_matrix(X)
        names = tuple(f"x{j}" for j in range(values.shape[1]))
        eps = np.full(len(names), common_eps)
    if values.shape[0] == 0:
        raise InputError("X has no rows.")
    _check_magnitudes(values, names)
    return values, names, eps


def read_labels(y: Any, rows: int, *, one_class: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The sorted labels, and which rows carry the second.

    A lone label counts as the second unless it is 0, False or negative.
    """
    labels = _vector(y, "y", rows)
    refuse_missing_labels(labels)
    try:
        classes = np.unique(labels)
    except TypeError:
        raise InputError(MIXED_LABELS) from None
    shown = ", ".join(map(repr, classes[:5].tolist())) + (", ..." if len(classes) > 5 else "")
    if len(classes) > 2:
        raise InputError(
            f"y has {len(classes)} classes ({shown}); compare two, as with y == {shown.split(',')[0]}."
        )
    if len(classes) == 2:
        return classes, labels == classes[1]
    if not one_class:
        raise InputError(f"y has one class only ({shown}); two are needed.")
    lone = classes.tolist()[0]
    return classes, np.full(rows, not (isinstance(lone, int | float) and lone <= 0))


def refuse_missing_labels(labels: np.ndarray) -> None:
    missing = _missing_objects(labels) if labels.dtype.kind == "O" else labels != labels
    if missing.any():
        raise InputError(f"y is missing in row {missing.argmax()}; drop that row or fill in its label.")


def read_weights(sample_weight: Any, rows: int) -> np.ndarray:
    """Finite weights, none negative and not all zero. None means 1 for every row."""
    if sample_weight is None:
        return np.ones(rows)
    weights, _ = _numbers(_vector(sample_weight, "sample_weight", rows), "sample_weight")
    bad = ~((weights >= 0) & (weights <= LARGEST))
    if bad.any():
        row = bad.argmax()
        raise InputError(
            f"sample_weight is {weights[row]} in row {row}; weights must be finite and not negative."
        )
    if not weights.any():
        raise InputError("Every weight in sample_weight is zero; at least one row must count.")
    return weights


def _check_alignment(X: Any, **others: Any) -> None:
    """Rows are paired by position. Where pandas would pair them otherwise, either could be meant."""
    for name, other in others.items():
        has_other_index = hasattr(X, "iloc") and hasattr(other, "iloc") and not X.index.equals(other.index)
        if has_other_index and len(X) == len(other) and set(X.index) == set(other.index):
            raise InputError(
                f"X and {name} have the same index in different orders; give {name}.loc[X.index] to pair "
                f"the rows by index, or {name}.to_numpy() to pair them by position."
            )


def _is_sparse_frame(X: Any) -> bool:
    return hasattr(X, "iloc") and hasattr(X, "columns") and X.shape[1] > 0 and hasattr(X, "sparse")


def _read_matrix(X: Any) -> tuple[Matrix, float]:
    if np.ma.isMaskedArray(X) and np.ma.is_masked(X):
        raise InputError("X has masked cells; drop their rows or fill them in.")
    try:
        matrix = X if sparse.issparse(X) else np.asarray(X)
    except ValueError:
        raise InputError("The rows of X differ in length; give every row the same columns.") from None
    if matrix.ndim != 2:
        raise InputError(
            f"X has shape {matrix.shape}; give rows by columns, as X.reshape(-1, 1) for one column."
        )
    if not sparse.issparse(matrix):
        if not (matrix.dtype == np.float64 and matrix.flags.c_contiguous):
            _check_room(matrix.shape, 8)
        values, eps = _numbers(matrix, "X")
        return np.ascontiguousarray(values), eps
    values = sparse.csr_array(matrix, copy=True)
    values.data, eps = _numbers(values.data, "X")
    values.sum_duplicates()
    values.eliminate_zeros()
    return values, eps


def _read_sparse_frame(X: Any) -> tuple[Matrix, np.ndarray]:
    """Each column has its own type, and its own value in the cells that it does not store."""
    rows, cells, eps = [], [], np.empty(X.shape[1])
    for j, (name, column) in enumerate(X.items()):
        stored = column.array
        if isinstance(stored.fill_value, int | float | np.number) and stored.fill_value == 0:
            at = stored.sp_index.to_int_index().indices
            values, eps[j] = _numbers(stored.sp_values, f"Column {str(name)!r} of X")
        else:
            at = np.arange(len(column))
            values, eps[j] = _read_column(column, str(name))
        rows.append(at[values != 0])
        cells.append(values[values != 0])
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csc_array((np.concatenate(cells), np.concatenate(rows), starts), X.shape).tocsr(), eps


def _read_column(column: Any, name: str) -> tuple[np.ndarray, float]:
    if str(column.dtype).lower().startswith(("categor", "enum")):
        raise InputError(f"Column {name!r} of X is categorical; {_DUMMIES}.")
    values, what = np.asarray(column.to_numpy()), f"Column {name!r} of X"
    stored = getattr(getattr(column, "array", None), "sp_values", None)
    if stored is not None and stored.dtype.kind == values.dtype.kind == "f":
        values = values.astype(stored.dtype)  # pandas widens a sparse float32 column as it fills it in
    return _numbers(values, what)


def _check_room(shape: tuple[int, ...], bytes_per_cell: int) -> None:
    rows, columns = shape
    check_memory(bytes_per_cell * rows * columns, f"X, with {rows:,} rows and {columns:,} columns,")


def _check_room_to_solve(X: Any) -> None:
    """Before any pass over X: a solver holds a dense table at least twice, as given and reduced."""
    shape = getattr(X, "shape", ())
    if len(shape) == 2 and not (sparse.issparse(X) or _is_sparse_frame(X)):
        _check_room(shape, 8 if isinstance(X, np.memmap) else 16)


def _numbers(values: np.ndarray, what: str) -> tuple[np.ndarray, float]:
    """`values` as float64, and the epsilon of the type that they came in."""
    kind = values.dtype.kind
    if kind in "Mm":
        raise InputError(
            f"{what} holds dates or durations; turn them into numbers, such as days since a start."
        )
    if kind == "O":
        values = np.where(_missing_objects(values), np.nan, values)
        text = next((value for value in values.flat if isinstance(value, str | bytes)), None)
    else:
        text = values.flat[0].item() if kind in "US" and values.size else None
    if text is not None:
        cure = f"leave it out if it is an id, or else {_DUMMIES}" if what.endswith("X") else "give numbers"
        raise InputError(f"{what} holds text, such as {text!r}; {cure}.")
    try:
        converted = values.astype(np.float64, casting="unsafe" if kind == "O" else "same_kind", copy=False)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{what} holds values of type {values.dtype} that are not real numbers.") from None
    return converted, max(EPS, float(np.finfo(values.dtype).eps)) if kind == "f" else EPS


def _missing_objects(values: np.ndarray) -> np.ndarray:
    import pandas as pd

    return np.asarray(pd.isna(values))


def _vector(values: Any, name: str, rows: int) -> np.ndarray:
    if np.ma.isMaskedArray(values) and np.ma.is_masked(values):
        raise InputError(f"{name} has masked cells; drop their rows or fill them in.")
    vector = np.asarray(values.to_numpy() if hasattr(values, "to_numpy") else values)
    if vector.dtype.kind == "U" and isinstance(values, list | tuple) and len(set(map(type, values))) > 1:
        vector = np.array(values, dtype=object)  # NumPy would turn a number or NaN among text into text
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.shape != (rows,):
        raise InputError(
            f"{name} has shape {vector.shape}, but X has {rows} rows; give one value for each row."
        )
    return vector


def _check_magnitudes(X: Matrix, names: tuple[str, ...]) -> None:
    cells = X.data if sparse.issparse(X) else X.reshape(-1)
    if cells.size == 0 or (cells.min() >= -LARGEST and cells.max() <= LARGEST):
        return
    at = int(np.argmin(np.abs(cells) <= LARGEST))
    if sparse.issparse(X):
        row, column = int(np.searchsorted(X.indptr, at, side="right")) - 1, X.indices[at]
    else:
        row, column = divmod(at, X.shape[1])
    where = f"Column {names[column]!r} of X"
    if np.isnan(cells[at]):
        raise InputError(
            f"{where} is missing (NaN) in row {row}, counting from 0; drop such rows, or fill the values in."
        )
    cure = "drop that row or correct the value" if np.isinf(cells[at]) else f"rescale it to below {LARGEST:g}"
    raise InputError(f"{where} is {cells[at]} in row {row}; {cure}.")
