"""Whether a stored file is about a given table. docs/internals/formats.md defines the digest.

A logarithm, a power or a spline differs in its last bits from one processor to another. So beside the hash of
the whole table, a digest has a hash without the computed columns, and a checksum of each that allows for
rounding.
"""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from separatrix.table.families import Observations
from separatrix.table.inputs import Sample

ROUNDING = 1e-11  # by which a checksum may differ, times the square root of the number of rows


def digest(table: Sample | Observations) -> str:
    """The same whether the table is dense or sparse."""
    words, computed = [_hash(table, [])], computed_columns(table)
    if computed:
        words.append(_hash(table, computed))
    for j in computed:
        values = _column(table, j)
        exponent = int(np.frexp(np.median(np.abs(values[values != 0])))[1])
        words.append(f"{j}:{exponent}:{_checksum(values, exponent)!r}")
    return " ".join(words)


def is_digest_of(stored: str, table: Sample | Observations) -> bool:
    """Whether the table is the one that gave `stored`, but for rounding in its computed columns."""
    if is_exactly_of(stored, table):
        return True
    words = stored.split(" ")[1:]
    try:
        parts = (word.split(":") for word in words[1:])
        checksums = {int(j): (int(exponent), float(total)) for j, exponent, total in parts}
        slack = ROUNDING * np.sqrt(table.X.shape[0])
        return words[0] == _hash(table, list(checksums)) and all(
            abs(_checksum(_column(table, j), exponent) - total) <= slack
            for j, (exponent, total) in checksums.items()
        )
    except (ValueError, IndexError, OverflowError):  # it has no checksums, or none of these columns
        return False


def is_exactly_of(stored: str, table: Sample | Observations) -> bool:
    return stored.partition(" ")[0] == _hash(table, [])


def are_same_units(stored: Sequence[Any], own: Sequence[Any]) -> bool:
    """Whether two pairs of centres and scales are the same, but for the rounding of the centres."""
    return np.array_equal(stored[1], own[1]) and np.allclose(
        stored[0], own[0], 1e-15, ROUNDING * np.array(own[1])
    )


def has_checksums(stored: str) -> bool:
    return " " in stored


def computed_columns(table: Sample | Observations) -> list[int]:
    """The columns that a formula names after a call or a power, such as log(dose), dummies aside."""
    called = (j for j, name in enumerate(table.names) if "(" in name or "**" in name)
    return [j for j in called if not np.isin(_column(table, j), (0, 1)).all()]


def _column(table: Sample | Observations, j: int) -> np.ndarray:
    return table.X[:, [j]].toarray()[:, 0] if sparse.issparse(table.X) else table.X[:, j]


@np.errstate(all="ignore")
def _checksum(values: np.ndarray, exponent: int) -> float:
    """Each row has a factor of its own, and arcsinh keeps a huge cell from hiding a change in the others."""
    rows = np.arange(len(values), dtype=np.uint64)
    factors = np.where(rows % 2, -1, 1) * (1 + rows**2 * 2654435761 % 2**32 / 2**32)
    return float(np.sum(factors * np.arcsinh(np.ldexp(values, -exponent))))


def _hash(table: Sample | Observations, without: list[int]) -> str:
    X, kept = table.X, np.delete(np.arange(table.X.shape[1]), without)
    summary = hashlib.sha256(np.array(X.shape, "<i8").tobytes())
    for start in range(0, X.shape[0], 4096):
        rows = X[start : start + 4096]
        block = sparse.csr_array(rows[:, kept] if without else rows).sorted_indices()
        for part in (block.indptr.astype("<i8"), block.indices.astype("<i8"), block.data.astype("<f8")):
            summary.update(part)
    if isinstance(table, Sample):
        summary.update(table.positive.astype("u1").tobytes())
        vectors = [table.weights]
    else:
        summary.update(table.family.encode())
        if table.entries is not None:
            summary.update(b" with entries")
        given = table.y, table.times, table.entries, table.strata, table.weights
        vectors = [vector for vector in given if vector is not None]
    for vector in vectors:
        summary.update((vector + 0.0).astype("<f8").tobytes())
    return summary.hexdigest()
