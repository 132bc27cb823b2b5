"""A model's terms, looked up in a file."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from separatrix.data.coding import Coding
from separatrix.data.columns import Column
from separatrix.files import svmlight
from separatrix.files.columns import interpret
from separatrix.files.table import Table


def read_columns(coding: Coding, table: Table, decimal: str | None) -> list[Column]:
    """Each term's column in another table, found by name and read as the same kind."""
    if table.matrix is not None:
        return []
    return [interpret(table, table.find(t.column, "the model"), decimal, t.kind) for t in coding.terms]


def predictors(coding: Coding, table: Table, columns: Sequence[Column], rows: np.ndarray) -> Any:
    if table.matrix is not None:
        return svmlight.predictors(table, coding.names)[rows]
    return coding.design(table, columns, rows)
