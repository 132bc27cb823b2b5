"""Opening a file or standard input, and choosing its reader."""

import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from io import BytesIO
from pathlib import Path
from typing import IO

import pyarrow as pa

from separatrix.core.errors import InputError, mention, option
from separatrix.core.text import listing
from separatrix.readers import limits
from separatrix.readers.cells import Cells
from separatrix.readers.delimited import read_delimited
from separatrix.readers.layout import without_further_headers
from separatrix.readers.options import Format, ReadOptions
from separatrix.readers.svmlight import read_svmlight
from separatrix.readers.typed import read_parquet, read_statistical
from separatrix.readers.workbook import read_workbook

_FORMATS: dict[str, Format] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "excel"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".sav", ".zsav"], "spss"),
    **dict.fromkeys([".svm", ".svmlight", ".libsvm"], "svmlight"),
    ".por": "por",
    ".dta": "stata",
    ".sas7bdat": "sas",
    ".xpt": "xport",
}
_ONLY_FOR = {
    "sep": ["csv"],
    "skip_rows": ["csv", "excel"],
    "header_rows": ["csv", "excel"],
    "sheet": ["excel"],
}
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}  # Arrow unpacks these as it reads
_PACKED = (*_COMPRESSIONS, ".xz", ".zip")


def format_of(path: str | Path, options: ReadOptions) -> Format:
    file = Path(path)
    name = file.stem if file.suffix.lower() in _PACKED else file.name
    if file.suffix.lower() == ".zip" and file.is_file():
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(file) as archive:  # reading reports these
            name = _only_member(archive)
    return options.format or _FORMATS.get(Path(name).suffix.lower(), "csv")


def read_cells(path: str | Path, piped: bytes | None, options: ReadOptions) -> Cells:
    """The cells of the file at `path`, or of the bytes that `piped_bytes` gave for it."""
    if (options.skip_rows or 0) < 0:
        raise InputError(f"{mention('skip_rows')} is {options.skip_rows}; give a number of lines, 0 or more.")
    if options.header_rows is not None and options.header_rows < 1:
        raise InputError(
            f"{mention('header_rows')} is {options.header_rows}; give a number of rows, 1 or more."
        )
    with _explained(path):
        table = _read(Path(path), piped, options)
    if not table.has_nulls and table.matrix is None:
        table = without_further_headers(table, options.header_rows)
    if len(table) == 0:
        raise InputError("The file has no rows of data.")
    return table


def piped_bytes(path: str | Path) -> bytes | None:
    """All that a pipe holds, or standard input for "-", since they can be read only once. None for a file."""
    with _explained(path):
        if str(path) != "-" and Path(path).is_file():
            return None
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else Path(path).open("rb") as pipe:
            return _drain(pipe)


@contextmanager
def _explained(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror or error}.") from None


def _read(file: Path, piped: bytes | None, options: ReadOptions) -> Cells:
    format, wanted = format_of(file, options), options.target
    for name, formats in _ONLY_FOR.items():
        if getattr(options, name) is not None and format not in formats:
            raise InputError(
                f"{mention(name)} does not apply to a file read as {format}; drop it, or give "
                f"{option('format')}."
            )
    size = file.stat().st_size if piped is None else len(piped)
    if size == 0:
        raise InputError("The file is empty.")
    limits.check_bytes(size)
    if file.suffix.lower() in (".xz", ".zip"):
        piped = _unpack(file if piped is None else BytesIO(piped), file.suffix.lower())
    compression = _COMPRESSIONS.get(file.suffix.lower())

    def open_bytes() -> pa.NativeFile:
        source = pa.OSFile(os.fsencode(file)) if piped is None else pa.py_buffer(piped)
        return pa.input_stream(source, compression)

    if format == "csv":
        spelled = [wanted or "", options.id or options.model_id or "", *options.categorical, *options.levels]
        spelled += options.model_levels
        return read_delimited(open_bytes, options, wanted, None if options.keep_cells else spelled)
    if format == "svmlight" or compression:
        with open_bytes() as stream:
            piped = _drain(stream)
        if format == "svmlight":
            return read_svmlight(piped if options.encoding == "utf-8" else _recoded(piped, options.encoding))
    with file.open("rb") if piped is None else BytesIO(piped) as stream:
        if format == "excel":
            limits.check_workbook(size)
            return read_workbook(stream, options, wanted)
        return read_parquet(stream) if format == "parquet" else read_statistical(stream, format, options)


def _recoded(contents: bytes, encoding: str) -> bytes:
    try:
        return contents.decode(encoding).encode()
    except (LookupError, UnicodeError):
        raise InputError(
            f"The file is not {encoding} text; name its {option('encoding')}, such as cp1252."
        ) from None


def _unpack(source: Path | BytesIO, suffix: str) -> bytes:
    try:
        if suffix == ".xz":
            with lzma.open(source) as unpacked:
                return _drain(unpacked)
        with zipfile.ZipFile(source) as archive, archive.open(_only_member(archive)) as stream:
            return _drain(stream)
    except (lzma.LZMAError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        cause = "it has a password" if "password" in str(error) else error
        raise InputError(f"The file cannot be unpacked ({cause}); give the table itself.") from None


def _only_member(archive: zipfile.ZipFile) -> str:
    """The file in an archive, leaving aside folders and the hidden files that macOS adds."""
    names = [name for name in archive.namelist() if not name.endswith("/") and Path(name).name[:1] != "."]
    if len(names) != 1:
        raise InputError(
            f"The archive holds {listing(names) or 'no file'}, and one table is needed; "
            "unpack it and name the file."
        )
    return names[0]


def _drain(stream: IO[bytes]) -> bytes:
    kept = BytesIO()
    while block := stream.read(1 << 24):
        limits.check_bytes(kept.tell() + len(block))
        kept.write(block)
    return kept.getvalue()
