"""Formats that store each column's name and type: Parquet, Stata, SPSS and SAS."""

from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from separatrix.core.errors import InputError
from separatrix.core.memory import check_memory
from separatrix.core.text import tidy
from separatrix.files import limits
from separatrix.files.table import Table


def read_parquet(stream: BinaryIO) -> Table:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(stream)
        _check_shape(file.metadata.num_rows, file.metadata.num_columns)
        contents = file.read()
        contents.validate(full=True)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise _unreadable("parquet", error) from None
    # pandas stores a frame's nameless index under such a name
    names = ["" if name.startswith("__index_level_") else tidy(name) for name in contents.column_names]
    return Table(names, contents.columns, 1 + np.arange(len(contents)))


def read_statistical(stream: BinaryIO, format: str, encoding: str) -> Table:
    """Read a file of Stata, SPSS or SAS. A column in which every value has a label holds those labels."""
    import pyreadstat

    reader = {"stata": "read_dta", "spss": "read_sav", "sas": "read_sas7bdat", "xport": "read_xport"}[format]

    def read(**options: Any) -> Any:
        stream.seek(0)
        declared = None if encoding == "utf-8" else encoding  # these files name their own
        try:
            return getattr(pyreadstat, reader)(stream, encoding=declared, **options)
        except UnicodeError:
            raise InputError("The file's text is not in the encoding it declares; give --encoding.") from None
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
            raise _unreadable(format, error) from None

    _, about = read(metadataonly=True)
    _check_shape(about.number_rows or 0, about.number_columns)
    frame, about = read()
    table = Table([tidy(str(name)) for name in frame.columns], [], 1 + np.arange(len(frame)))
    for name, values in frame.items():
        labels = about.variable_value_labels.get(name, {})
        labelled = values.isin(list(labels))
        if labels and (labelled | values.isna()).all():
            values = values.map(labels).astype("category")
        elif about.readstat_variable_types[name] == "float" and values.dtype == np.float64:
            values = values.astype(np.float32)
        table.cells.append(pa.chunked_array([pa.array(values)]))
    return table


def _check_shape(rows: int, columns: int) -> None:
    limits.check_rows(rows)
    limits.check_columns(columns)
    check_memory(16 * rows * columns, "Reading the file")


def _unreadable(format: str, error: Exception) -> InputError:
    return InputError(f"The file cannot be read as {format} ({error}); save it again, or name its --format.")
