"""Opening a file or standard input, and choosing its reader."""

import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from io import BytesIO
from pathlib import Path
from typing import IO

import pyarrow as pa

from separatrix.core.errors import InputError
from separatrix.core.text import listing
from separatrix.readers import limits
from separatrix.readers.delimited import read_delimited
from separatrix.readers.options import Format, ReadOptions
from separatrix.readers.svmlight import read_svmlight
from separatrix.readers.table import Table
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
_ONLY_FOR = {"sep": ["csv"], "skip_rows": ["csv", "excel"], "sheet": ["excel"]}
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}  # Arrow unpacks these as it reads
_PACKED = (*_COMPRESSIONS, ".xz", ".zip")


def format_of(path: str | Path, options: ReadOptions) -> Format:
    file = Path(path)
    name = file.stem if file.suffix.lower() in _PACKED else file.name
    if file.suffix.lower() == ".zip" and file.is_file():
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(file) as archive:  # reading reports these
            name = _only_member(archive)
    return options.format or _FORMATS.get(Path(name).suffix.lower(), "csv")


def read_table(
    path: str | Path, options: ReadOptions, wanted: str | None = None, spelled: Sequence[str] | None = None
) -> Table:
    """Read the file at `path`, or standard input for "-". `wanted` is a name in its header.

    Given `spelled`, a CSV file's numbers may come converted, except in the columns that it mentions.
    """
    if (options.skip_rows or 0) < 0:
        raise InputError(f"--skip-rows is {options.skip_rows}; give a number of lines, 0 or more.")
    try:
        table = _read(path, options, wanted, spelled)
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror or error}.") from None
    if len(table) == 0:
        raise InputError("The file has no rows of data.")
    table.missing_words = options.missing_words
    return table


def _read(path: str | Path, options: ReadOptions, wanted: str | None, spelled: Sequence[str] | None) -> Table:
    format = format_of(path, options)
    for option, formats in _ONLY_FOR.items():
        if getattr(options, option) is not None and format not in formats:
            flag = "--" + option.replace("_", "-")
            raise InputError(f"{flag} does not apply to a file read as {format}; drop it, or give --format.")
    file = Path(path)
    piped = None  # a pipe can be read only once, so its bytes are kept
    if str(path) == "-" or not file.is_file():
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else file.open("rb") as pipe:
            piped = _drain(pipe)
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
        return read_delimited(open_bytes, options, wanted, spelled)
    if format == "svmlight" or compression:
        with open_bytes() as stream:
            piped = _drain(stream)
        if format == "svmlight":
            return read_svmlight(piped if options.encoding == "utf-8" else _recoded(piped, options.encoding))
    with file.open("rb") if piped is None else BytesIO(piped) as stream:
        if format == "excel":
            limits.check_workbook(size)
            return read_workbook(stream, options, wanted)
        return (
            read_parquet(stream, options)
            if format == "parquet"
            else read_statistical(stream, format, options)
        )


def _recoded(contents: bytes, encoding: str) -> bytes:
    try:
        return contents.decode(encoding).encode()
    except (LookupError, UnicodeError):
        raise InputError(f"The file is not {encoding} text; name its --encoding, such as cp1252.") from None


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
