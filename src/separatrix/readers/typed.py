"""Formats that store each column's name and type: Parquet, Stata, SPSS and SAS."""

import codecs
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from separatrix.core.errors import InputError, option
from separatrix.core.memory import check_memory
from separatrix.core.text import cell_text, quoted, tidy
from separatrix.readers import limits
from separatrix.readers.cells import Cells
from separatrix.readers.dates import OUT_OF_RANGE
from separatrix.readers.options import ReadOptions

_READERS = {
    "stata": "read_dta",
    "spss": "read_sav",
    "por": "read_por",
    "sas": "read_sas7bdat",
    "xport": "read_xport",
}
_ICONV_NAMES = {"mac-roman": "macintosh", "mac-latin2": "maccentraleurope", "utf-8-sig": "utf-8"}


class _DateOutOfRange(Exception):
    pass


def read_parquet(stream: BinaryIO) -> Cells:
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
    about = {
        column["field_name"]: column for column in (contents.schema.pandas_metadata or {}).get("columns", ())
    }
    columns = [
        _as_declared(cells, about.get(name, {}))
        for name, cells in zip(contents.column_names, contents.columns, strict=True)
    ]
    return Cells(names, columns, 1 + np.arange(len(contents)), has_nulls=True)


def _as_declared(cells: pa.ChunkedArray, about: dict[str, Any]) -> pa.ChunkedArray:
    """Give text one type, and restore the numbered categories that Parquet stores as plain numbers."""
    if pa.types.is_large_string(cells.type) or pa.types.is_string_view(cells.type):
        return cells.cast(pa.string())
    if about.get("pandas_type") != "categorical" or pa.types.is_dictionary(cells.type):
        return cells
    levels, ordered = pc.unique(cells).drop_null().sort(), bool(about["metadata"]["ordered"])
    positions = pc.index_in(cells, levels).combine_chunks()
    return pa.chunked_array([pa.DictionaryArray.from_arrays(positions, levels, ordered=ordered)])


def read_statistical(stream: BinaryIO, format: str, options: ReadOptions) -> Cells:
    """Read a file of Stata, SPSS or SAS."""
    import pyreadstat

    # These files name their own encoding, and a portable file has a table of its characters.
    declared = options.encoding != "utf-8" and format != "por"
    encoding = {"encoding": _iconv_name(options.encoding)} if declared else {}

    def read(**wanted: Any) -> Any:
        stream.seek(0)
        try:
            return getattr(pyreadstat, _READERS[format])(stream, **encoding, **wanted)
        except UnicodeError:
            raise InputError(
                f"The file's text is not in the encoding it declares; give {option('encoding')}."
            ) from None
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            if "character set" in str(error) or "encoding" in str(error):
                raise InputError(
                    f"The file's text cannot be read as {options.encoding}; "
                    f"name its {option('encoding')}, such as cp1252."
                ) from None
            raise _unreadable(format, error) from None
        except (OverflowError, ValueError) as error:
            if wanted.get("metadataonly") or wanted.get("disable_datetime_conversion"):
                raise _unreadable(format, error) from None
            raise _DateOutOfRange from None

    _, about = read(metadataonly=True)
    _check_shape(about.number_rows or 0, about.number_columns)
    undated = []
    try:
        frame, about = read()
    except _DateOutOfRange:
        frame, about = read(disable_datetime_conversion=True)
        undated = _convert_dates(frame, list(frame.columns), read)

    names = [tidy(str(name)) for name in frame.columns]
    table = Cells(names, [], 1 + np.arange(len(frame)), has_nulls=True)
    for name, (stored_name, values) in zip(names, frame.items(), strict=True):
        if about.readstat_variable_types[stored_name] == "float" and values.dtype == np.float64:
            values = values.astype(np.float32)
        cells = pa.chunked_array([pa.array(values)])
        if labels := about.variable_value_labels.get(stored_name):
            table.value_labels[name] = {cell_text(code): tidy(label) for code, label in labels.items()}
        table.columns.append(cells)
        if stored_name in undated:
            row = int(values.abs().argmax())
            cell = f"Column {name!r} has {quoted(float(values.iloc[row]))} in {table.place(row)}"
            table.refusals[name] = f"{cell}, {OUT_OF_RANGE}"
    return table


def _iconv_name(encoding: str) -> str:
    """ReadStat's name for an encoding, given any of Python's."""
    try:
        name = codecs.lookup(encoding).name
    except LookupError:
        return encoding
    return _ICONV_NAMES.get(name, name.replace("iso8859", "iso-8859").replace("_", "-"))


def _convert_dates(frame: Any, names: list[str], read: Callable[..., Any]) -> list[str]:
    """Read the columns `names` into `frame` again, with dates as dates. Return those in which that fails."""
    try:
        frame[names] = read(usecols=names)[0][names]
    except _DateOutOfRange:
        if len(names) == 1:
            return names
        half = len(names) // 2
        return _convert_dates(frame, names[:half], read) + _convert_dates(frame, names[half:], read)
    return []


def _check_shape(rows: int, columns: int) -> None:
    limits.check_rows(rows)
    limits.check_columns(columns)
    check_memory(16 * rows * columns, "Reading the file")


def _unreadable(format: str, error: Exception) -> InputError:
    return InputError(
        f"The file cannot be read as {format} ({error}); save it again, or name its {option('format')}."
    )
