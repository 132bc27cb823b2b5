"""SVMlight and LIBSVM files: on each line a label, then `number:value` for the predictors that are not 0."""

import math
from io import BytesIO

import numpy as np
import pyarrow as pa
from scipy import sparse

from separatrix.core.errors import InputError, option
from separatrix.core.text import quoted
from separatrix.readers import limits
from separatrix.readers.cells import Cells
from separatrix.table.inputs import LARGEST

LABEL = "y"


def read_svmlight(contents: bytes) -> Cells:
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
    return Cells(
        [LABEL], [pa.chunked_array([labels])], np.array(lines), "line", matrix=sparse.csr_array(matrix)
    )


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
                    f"or name the file's {option('format')}."
                )
    return InputError(f"The file cannot be read as SVMlight; name its {option('format')}.")


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
