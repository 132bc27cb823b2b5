"""The container of certificates and checkpoints: a ZIP archive of one JSON header and little-endian arrays.

In the header an array stands as {"array": its member's name, "type": ..., "shape": [...]}.
"""

import json
import os
import zipfile
import zlib
from typing import Any, BinaryIO

import numpy as np

from separatrix.core.atomic import atomic_write
from separatrix.core.replacing import ARCHIVES, check_replaceable

HEADER = "header.json"
MOST_HEADER_BYTES = 1 << 26
MOST_BYTES = 1 << 32  # once unpacked
MOST_INFLATION = 200  # of a large file; honest ones unpack to about 4 times their size
INTEGER_TYPES = ("|u1", "<i2", "<i4", "<i8")

# What reading a damaged or foreign file can raise
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    LookupError,
    TypeError,
    ValueError,
    ArithmeticError,
)


def write_archive(path: str | os.PathLike[str], header: dict[str, Any]) -> None:
    if kind := ARCHIVES.get(header.get("format", "")):
        check_replaceable(path, kind)
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:

        def store(name: str, data: bytes) -> None:
            archive.writestr(
                zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 6 if len(data) < 1 << 20 else 1
            )

        def stand_in(array: np.ndarray) -> dict[str, Any]:
            name, array = str(len(archive.filelist)), _narrowed(array)
            store(name, array.tobytes())
            return {"array": name, "type": array.dtype.str, "shape": array.shape}

        store(HEADER, json.dumps(header, default=stand_in).encode())


def read_archive(stream: BinaryIO) -> dict[str, Any]:
    """The header with its arrays in place. Raises one of `DAMAGE` if the file is not sound."""
    with zipfile.ZipFile(stream) as archive:
        unread = {entry.filename: entry for entry in archive.infolist()}
        unpacked = sum(entry.file_size for entry in unread.values())
        most = min(MOST_BYTES, MOST_HEADER_BYTES + MOST_INFLATION * stream.seek(0, os.SEEK_END))
        if unpacked > most or unread[HEADER].file_size > MOST_HEADER_BYTES:
            raise ValueError(f"it would unpack to {unpacked:,} bytes, which is too large")

        def member(name: str) -> bytes:
            entry = unread.pop(name)
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("it is compressed by another method")
            with archive.open(entry) as part:
                return part.read(entry.file_size + 1)  # never more than was declared

        def in_place(item: dict[str, Any]) -> Any:
            if "array" not in item:
                return item
            if item["type"] not in ("<f8", *INTEGER_TYPES):
                raise TypeError("an array has an unknown type")
            return np.frombuffer(member(item["array"]), item["type"]).reshape(item["shape"])

        return dict(json.loads(member(HEADER), object_hook=in_place))


def reals(record: dict[str, Any], name: str, *shape: int) -> np.ndarray:
    """A finite array of this shape, from a header that was read."""
    array = np.array(record[name], np.float64)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"{name} has the wrong shape or values")
    return array


def _narrowed(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind == "f":
        return array.astype("<f8")
    low, high = array.min(initial=0), array.max(initial=0)
    return array.astype(next(t for t in INTEGER_TYPES if np.iinfo(t).min <= low and high <= np.iinfo(t).max))
