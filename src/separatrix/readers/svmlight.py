"""SVMlight and LIBSVM files: on each line a label, then `number:value` for the predictors that are not 0."""

import math
import re
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from separatrix.core.errors import InputError
from separatrix.core.text import quoted
from separatrix.readers import limits
from separatrix.readers.table import Table
from separatrix.table.inputs import LARGEST

LABEL = "y"


def read_svmlight(contents: bytes) -> Table:
    from sklearn.datasets import load_svmlight_file

    contents = contents.removeprefix(b"\xef\xbb\xbf")
    limits.check_rows(contents.count(b"\n"))
    lines = [number for number, line in enumerate(BytesIO(contents), 1) if line.lstrip()[:1] not in b"#"]
    try:
        matrix, labels = load_svmlight_file(BytesIO(contents), zero_based=True)
    except (ValueError, OverflowError):
        raise _first_fault(contents) from None
    if not (np.abs(matrix.data) <= LARGEST).all():
        raise _first_fault(contents)
    limits.check_columns(matrix.shape[1] - 1, sparse=True)
    return Table(
        [LABEL], [pa.chunked_array([labels])], np.array(lines), "line", matrix=sparse.csr_array(matrix)
    )


def predictor_names(table: Table) -> list[str]:
    """x1, x2, ... by the file's own numbers, and x0 if the file uses it."""
    first = 0 if (table.matrix.indices == 0).any() else 1
    return [f"x{number}" for number in range(first, table.matrix.shape[1])]


def predictors(table: Table, names: Sequence[str]) -> Any:
    """The named columns as a CSR array. One past the file's last holds zeros."""
    for name in names:
        if not re.fullmatch(r"x[0-9]{1,7}", name):
            raise InputError(f"The file has no column {name!r}; an SVMlight file has x1, x2 and so on.")
    numbers = [int(name[1:]) for name in names]
    stored = table.matrix
    shape = (stored.shape[0], max(stored.shape[1], max(numbers, default=0) + 1))
    return sparse.csr_array((stored.data, stored.indices, stored.indptr), shape=shape)[:, numbers]


def _first_fault(contents: bytes) -> InputError:
    for number, line in enumerate(BytesIO(contents), 1):
        previous = -1.0
        for position, word in enumerate(line.partition(b"#")[0].decode(errors="replace").split()):
            index, _, value = word.rpartition(":")
            if position == 0 or index == "qid":
                sound = math.isfinite(_number(value if position else word))
            else:
                sound = index.isdecimal() and previous < _number(index) <= limits.SPARSE_COLUMNS
                sound, previous = sound and abs(_number(value)) <= LARGEST, _number(index)
            if not sound:
                return InputError(
                    f"Line {number} has {quoted(word)}. An SVMlight line is a label, then number:value with "
                    f"finite values and rising numbers up to {limits.SPARSE_COLUMNS:,}; correct the line, "
                    "or name the file's --format."
                )
    return InputError("The file cannot be read as SVMlight; name its --format.")


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
