"""Checking the numbers, labels and weights that callers pass, and turning them into plain arrays."""

from collections.abc import Callable
from dataclasses import dataclass, replace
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


@dataclass(frozen=True)
class Sample:
    """A labelled table."""

    X: Matrix
    names: tuple[str, ...]
    eps: np.ndarray  # (columns,) the machine epsilon of the type in which each column arrived
    classes: np.ndarray  # the sorted labels
    positive: np.ndarray  # (rows,) whether the label is classes[1]
    weights: np.ndarray  # (rows,) float64, finite and not negative
    positions: np.ndarray | None = None  # (rows,) among the caller's rows, where those differ

    def on_columns(self, columns: list[int]) -> "Sample":
        X = self.X[:, columns]
        X = X.sorted_indices() if sparse.issparse(X) else np.ascontiguousarray(X)
        return replace(self, X=X, names=tuple(self.names[j] for j in columns), eps=self.eps[columns])

    def callers_rows(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.positions is None else self.positions[rows]


def read_numbers(values: Any, name: str, count: int, reason: str) -> tuple[np.ndarray, float]:
    """`count` finite numbers, and the epsilon of their type."""
    numbers, eps = as_numbers(np.ravel(values.toarray() if sparse.issparse(values) else values), name)
    if len(numbers) != count:
        raise InputError(f"{name} has {len(numbers)} values, but {reason}; give one for each.")
    if not (sound := np.abs(numbers) <= LARGEST).all():
        raise InputError(
            f"{name} is {numbers[sound.argmin()]} at position {sound.argmin()}; give finite numbers."
        )
    return numbers, eps


def read_features(X: Any, *, allow_missing: bool = False) -> tuple[Matrix, tuple[str, ...], np.ndarray]:
    """The values of an array, sparse matrix or frame of numbers, its column names, and each one's epsilon."""
    if _is_sparse_frame(X):
        names = column_names(X)
        values, eps = _read_sparse_frame(X)
    elif is_frame(X):
        names = column_names(X)
        _check_room((len(X), len(names)), 8)
        values = np.empty((len(X), len(names)))
        eps = np.empty(len(names))
        for j, name in enumerate(names):
            values[:, j], eps[j] = _read_column(column_at(X, j, name), name)
    else:
        values, common_eps = _read_matrix(X)
        names = tuple(f"x{j}" for j in range(values.shape[1]))
        eps = np.full(len(names), common_eps)
    if values.shape[0] == 0:
        raise InputError("X has no rows.")
    _check_magnitudes(values, names, allow_missing)
    return values, names, eps


def is_frame(X: Any) -> bool:
    """Whether X is a table of pandas, polars or pyarrow."""
    if hasattr(X, "collect") and not hasattr(X, "__len__"):
        raise InputError("The frame is lazy; call its collect() first.")
    return hasattr(X, "columns")


def column_names(frame: Any) -> tuple[str, ...]:
    return tuple(map(str, frame.column_names if hasattr(type(frame), "column_names") else frame.columns))


def column_at(frame: Any, position: int, name: str) -> Any:
    return frame.iloc[:, position] if hasattr(frame, "iloc") else frame[name]


def is_categorical(column: Any) -> bool:
    stored = getattr(column, "dtype" if hasattr(column, "dtype") else "type", None)
    return str(stored).lower().startswith(("categor", "enum", "dictionary"))


def as_array(values: Any) -> np.ndarray:
    """A series, a frame or a list as an array, in its own type. Masked cells become missing values."""
    if np.ma.isMaskedArray(values) and np.ma.is_masked(values):
        return np.where(values.mask, np.nan if values.dtype.kind in "biuf" else None, values.data)  # type: ignore[arg-type]
    array = np.asarray(values.to_numpy() if hasattr(values, "iloc") else values)
    stored = getattr(getattr(values, "array", None), "sp_values", None)
    if stored is not None and stored.dtype.kind == array.dtype.kind == "f":
        return array.astype(stored.dtype)  # pandas widens a sparse float32 column as it fills it in
    if array.dtype.kind == "U" and isinstance(values, list | tuple) and len(set(map(type, values))) > 1:
        return np.array(values, dtype=object)  # NumPy would turn a number or NaN among text into text
    return array


def missing_values(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "O":
        return values != values
    import pandas as pd

    return np.asarray(pd.isna(values))


def refuse_missing_labels(labels: np.ndarray) -> None:
    if (missing := missing_values(labels)).any():
        raise InputError(f"y is missing in row {missing.argmax()}; drop that row or fill in its label.")


def read_weights(
    sample_weight: Any, rows: int, what: str = "sample_weight", place: Callable[[int], str] = "row {}".format
) -> np.ndarray:
    """Finite weights, none negative and not all zero. None means 1 for every row."""
    if sample_weight is None:
        return np.ones(rows)
    weights, _ = as_numbers(read_vector(sample_weight, what, rows), what)
    if (bad := ~((weights >= 0) & (weights <= LARGEST))).any():
        row = int(bad.argmax())
        raise InputError(
            f"{what} has {weights[row]:g} in {place(row)}; weights must be finite and not negative."
        )
    if not weights.any():
        raise InputError(f"{what} gives every row a weight of zero; at least one row must count.")
    return weights


def index_of(table: Any) -> Any:
    return table.index if hasattr(table, "iloc") else None


def check_alignment(index: Any, **others: Any) -> None:
    """Rows are paired by position. Where pandas would pair them otherwise, either could be meant."""
    for name, other in others.items():
        has_other_index = index is not None and hasattr(other, "iloc") and not index.equals(other.index)
        if has_other_index and len(index) == len(other) and set(index) == set(other.index):
            raise InputError(
                f"X and {name} have the same index in different orders; give {name}.loc[X.index] to pair "
                f"the rows by index, or {name}.to_numpy() to pair them by position."
            )


def is_sparse(X: Any) -> bool:
    return sparse.issparse(X) or _is_sparse_frame(X)


def _is_sparse_frame(X: Any) -> bool:
    return hasattr(X, "iloc") and hasattr(X, "columns") and X.shape[1] > 0 and hasattr(X, "sparse")


def _read_matrix(X: Any) -> tuple[Matrix, float]:
    try:
        matrix = X if sparse.issparse(X) else as_array(X)
    except ValueError:
        raise InputError("The rows of X differ in length; give every row the same columns.") from None
    if matrix.ndim != 2:
        raise InputError(
            f"X has shape {matrix.shape}; give rows by columns, as X.reshape(-1, 1) for one column."
        )
    if not sparse.issparse(matrix):
        if not (matrix.dtype == np.float64 and matrix.flags.c_contiguous):
            _check_room(matrix.shape, 8)
        values, eps = as_numbers(matrix, "X")
        return np.ascontiguousarray(values), eps
    values = sparse.csr_array(matrix, copy=True)
    values.data, eps = as_numbers(values.data, "X")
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
            values, eps[j] = as_numbers(stored.sp_values, f"Column {str(name)!r} of X")
        else:
            at = np.arange(len(column))
            values, eps[j] = _read_column(column, str(name))
        rows.append(at[values != 0])
        cells.append(values[values != 0])
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csc_array((np.concatenate(cells), np.concatenate(rows), starts), X.shape).tocsr(), eps


def _read_column(column: Any, name: str) -> tuple[np.ndarray, float]:
    if is_categorical(column):
        raise InputError(f"Column {name!r} of X is categorical; give numbers.")
    return as_numbers(as_array(column), f"Column {name!r} of X")


def _check_room(shape: tuple[int, ...], bytes_per_cell: int) -> None:
    rows, columns = shape
    check_memory(bytes_per_cell * rows * columns, f"X, with {rows:,} rows and {columns:,} columns,")


def check_room_to_solve(X: Any) -> None:
    """Before any pass over X: a solver holds a dense table at least twice, as given and reduced."""
    shape = getattr(X, "shape", ())
    if len(shape) == 2 and not (sparse.issparse(X) or _is_sparse_frame(X)):
        _check_room(shape, 8 if isinstance(X, np.memmap) else 16)


def as_numbers(values: np.ndarray, what: str) -> tuple[np.ndarray, float]:
    """`values` as float64, and the epsilon of the type that they came in."""
    kind = values.dtype.kind
    if kind in "Mm":
        raise InputError(
            f"{what} holds dates or durations; turn them into numbers, such as days since a start."
        )
    if kind == "O":
        values = np.where(missing_values(values), np.nan, values)
        text = next((value for value in values.flat if isinstance(value, str | bytes)), None)
    else:
        text = values.flat[0].item() if kind in "US" and values.size else None
    if text is not None:
        cure = "give a data frame, in which each column has its own type" if what == "X" else "give numbers"
        raise InputError(f"{what} holds text, such as {text!r}; {cure}.")
    try:
        converted = values.astype(np.float64, casting="unsafe" if kind == "O" else "same_kind", copy=False)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{what} holds values of type {values.dtype} that are not real numbers.") from None
    return converted, max(EPS, float(np.finfo(values.dtype).eps)) if kind == "f" else EPS


def read_vector(values: Any, name: str, rows: int) -> np.ndarray:
    vector = as_array(values)
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.shape != (rows,):
        raise InputError(
            f"{name} has shape {vector.shape}, but X has {rows} rows; give one value for each row."
        )
    return vector


def is_ready(X: Any) -> bool:
    """Whether X is an array that `read_features` would return as it is, with no gap."""
    is_plain = type(X) is np.ndarray and X.dtype == np.float64 and X.flags.c_contiguous
    return is_plain and _are_sound(X.reshape(-1))


def _are_sound(cells: np.ndarray) -> bool:
    """True only if no cell is missing or too large. It takes one quick pass."""
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.sqrt(cells @ cells) <= LARGEST)


def _check_magnitudes(X: Matrix, names: tuple[str, ...], allow_missing: bool) -> None:
    cells = X.data if sparse.issparse(X) else X.reshape(-1)
    if _are_sound(cells):
        return
    faulty = np.abs(cells) > LARGEST if allow_missing else ~(np.abs(cells) <= LARGEST)
    if not faulty.any():
        return
    at = int(faulty.argmax())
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
