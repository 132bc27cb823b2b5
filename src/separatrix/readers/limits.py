"""The largest inputs that the readers accept, and the refusals past them."""

from separatrix.core.errors import InputError
from separatrix.core.memory import check_memory

FILE_BYTES = 8 * 10**9
WORKBOOK_BYTES = 200 * 10**6  # its cells are compressed, and each becomes a Python object
ROWS = 20_000_000
COLUMNS = 20_000
SPARSE_COLUMNS = 1_000_000


def check_bytes(size: int) -> None:
    if size > FILE_BYTES:
        raise InputError(
            f"The file holds more than the limit of {FILE_BYTES / 1e9:g} GB; "
            "save a sample of its rows, or only the columns that you need."
        )
    check_memory(2 * size, "Reading the file")


def check_workbook(size: int) -> None:
    if size > WORKBOOK_BYTES:
        raise InputError(
            f"The workbook is larger than the limit of {WORKBOOK_BYTES / 1e6:g} MB; save the sheet as CSV."
        )


def check_rows(rows: int) -> None:
    if rows > ROWS:
        raise InputError(f"The file has more than the limit of {ROWS:,} rows; save a sample of them.")


def check_columns(columns: int, *, sparse: bool = False) -> None:
    limit = SPARSE_COLUMNS if sparse else COLUMNS
    if columns > limit:
        cure = "renumber the ones in use" if sparse else "save fewer, or write sparse data as SVMlight"
        raise InputError(f"The file has {columns:,} columns and the limit is {limit:,}; {cure}.")
