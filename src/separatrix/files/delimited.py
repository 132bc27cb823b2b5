"""CSV and its relatives. Cells stay text, in Arrow's compact form, until their column is interpreted."""

import csv
import io
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from separatrix.core.errors import InputError
from separatrix.core.text import counted, matches, quoted
from separatrix.files import layout, limits
from separatrix.files.options import ReadOptions
from separatrix.files.table import Table

_SEPARATORS = ",;\t|"
_HEAD_CHARACTERS = _BLOCK_BYTES = 1 << 22


@dataclass(frozen=True)
class _Head:
    """The first rows of a file, as one separator splits them."""

    separator: str
    rows: list[list[str]]
    ends: list[int]  # the line on which each row ends
    header: int

    @property
    def widths(self) -> Counter[int]:
        return Counter(len(row) for row in self.rows[self.header + 1 :] if layout.filled(row))

    def merit(self, wanted: str | None) -> tuple[bool, bool, int]:
        names = self.rows[self.header]
        return bool(wanted and matches(wanted, names)), len(names) > 1, self.widths[len(names)]


def read_delimited(
    open_bytes: Callable[[], pa.NativeFile], options: ReadOptions, wanted: str | None
) -> Table:
    """Read a text table from a source that can be opened again. `wanted` is a name in its header."""
    try:
        head = _read_head(open_bytes(), options, wanted)
        _survey(open_bytes(), options.encoding, head.ends[head.header])
        return _read_body(open_bytes(), head, options.encoding)
    except UnicodeError:
        raise InputError(
            f"The file is not {options.encoding} text. Name its encoding, as in --encoding cp1252 (Excel's "
            "CSV on Windows) or --encoding utf-16 (its Unicode text); if it is not text, name its --format."
        ) from None
    except (pa.ArrowInvalid, csv.Error):
        raise InputError(
            "The file has a row that does not end; look for a quotation mark that is never closed, "
            "or name the file's format with --format."
        ) from None


def _read_head(stream: pa.NativeFile, options: ReadOptions, wanted: str | None) -> _Head:
    skipped = options.skip_rows or 0
    try:
        reader = io.TextIOWrapper(stream, options.encoding, newline="")
    except LookupError:
        raise InputError(f"--encoding {options.encoding!r} is unknown; try cp1252 or utf-16.") from None
    with reader:
        text = io.StringIO(reader.read(_HEAD_CHARACTERS).removeprefix("\ufeff"), newline="")
    lines = list(islice(text, skipped, skipped + layout.HEAD_ROWS))
    if "\0" in "".join(lines[:1]):  # it decodes, but no text has it
        raise UnicodeError
    if not "".join(lines).strip(_SEPARATORS + '" \r\n'):
        raise InputError(f"The file is empty{f' after --skip-rows {skipped}' if skipped else ''}.")

    heads = []
    for separator in _given_separator(options.sep) or _SEPARATORS:
        records = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
        try:
            numbered = [(row, skipped + records.line_num) for row in records]
        except csv.Error:  # the lines of a wide file are too long for a field, under a wrong separator
            continue
        rows, ends = [row for row, _ in numbered], [end for _, end in numbered]
        header = layout.find_header(rows, wanted, skip_titles=options.skip_rows is None)
        heads.append(_Head(separator, rows, ends, header))
    if not heads:
        raise csv.Error
    best, *others = sorted(heads, key=lambda head: head.merit(wanted), reverse=True)
    if others and others[0].merit(wanted) == best.merit(wanted) and len(best.rows[best.header]) > 1:
        raise InputError(
            f"The fields could be separated by {best.separator!r} or by {others[0].separator!r}; "
            "say which with --sep."
        )
    return best


def _given_separator(sep: str | None) -> str | None:
    sep = "\t" if sep in ("tab", r"\t") else sep
    if sep is not None and not (len(sep) == 1 and sep.isascii() and sep not in '"\r\n\0'):
        raise InputError(f"--sep is {sep!r}; give one character, such as ';', or the word tab.")
    return sep


def _survey(stream: pa.NativeFile, encoding: str, above: int) -> None:
    """Check the encoding, the number of rows and the unpacked size, in a quick pass that keeps nothing."""
    size, rows = 0, -above
    with io.TextIOWrapper(stream, encoding) as reader:
        while block := reader.read(1 << 18):
            size, rows = size + len(block), rows + block.count("\n")
            limits.check_rows(rows)
            limits.check_bytes(size)


def _read_body(stream: pa.NativeFile, head: _Head, encoding: str) -> Table:
    above = head.ends[head.header]
    names = _fit_header(head, layout.column_names(head.rows[head.header], f"line {above}"))
    limits.check_columns(len(names))
    if not head.widths:
        raise InputError("The file has a header but no rows of data.")
    cells, uneven = _parse(stream, head.separator, encoding, above, len(names))

    # Arrow numbers records. A record is a line, except where a quoted cell holds line breaks.
    records = np.arange(len(cells[0]) + len(uneven))
    rows = np.delete(records, [record.number - above - 1 for record in uneven])
    breaks = np.zeros(len(records), dtype=np.int64)
    for column, texts in enumerate(cells):
        if _contains_any(texts, b'\r\n"'):
            breaks[rows] += pc.count_substring_regex(texts, r"\r\n?|\n").to_numpy()
            # After a space, Arrow takes quotes for part of the text.
            cells[column] = pc.replace_substring_regex(texts, r'^ +"(.*)" *$', r"\1")
    lines = above + 1 + records + np.cumsum(breaks) - breaks
    if uneven and not _is_empty(uneven[-1], head.separator):
        raise _uneven_row(uneven[-1], lines[uneven[-1].number - above - 1], head.separator)

    notes = layout.skipped_notes(head.rows[: head.header], f"line {above}")
    table = Table(names, cells, lines[rows], "line", head.separator, notes=notes)
    if breaks.any():
        _account_for_breaks(table, breaks[rows])
    return layout.without_padding(table)


def _fit_header(head: _Head, names: list[str]) -> list[str]:
    """`names`, lengthened or shortened where the header and all the rows differ in a well-known way."""
    if len(head.widths) != 1:
        return names
    (width,) = head.widths
    if width < len(names) and not any(names[width:]):
        return names[:width]
    body = [row for row in head.rows[head.header + 1 :] if layout.filled(row)]
    if width > len(names) and not any(layout.filled(row[len(names) :]) for row in body):
        return names + [""] * (width - len(names))
    if width == len(names) + 1 and [row[0] for row in body] == [str(k + 1) for k in range(len(body))]:
        return ["", *names]  # R's write.table gives its row numbers no header
    return names


def _parse(
    stream: pa.NativeFile, separator: str, encoding: str, above: int, width: int
) -> tuple[list[pa.ChunkedArray], list[arrow_csv.InvalidRow]]:
    """The columns, and the records of another width up to the first that is not empty."""
    uneven: list[arrow_csv.InvalidRow] = []

    def set_aside(record: arrow_csv.InvalidRow) -> str:
        if not uneven or _is_empty(uneven[-1], separator):
            uneven.append(record)
        return "skip"

    schema = pa.schema([(str(column), pa.string()) for column in range(width)])
    reading = arrow_csv.ReadOptions(
        column_names=schema.names,
        skip_rows=above,
        encoding=encoding,
        block_size=_BLOCK_BYTES,
        use_threads=False,  # threads do not know their records' numbers
    )
    parsing = arrow_csv.ParseOptions(
        delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
    )
    converting = arrow_csv.ConvertOptions(column_types=schema, check_utf8=False)
    batches = []
    with stream:
        for batch in arrow_csv.open_csv(stream, reading, parsing, converting):
            batches.append(batch)
            if uneven and not _is_empty(uneven[-1], separator):
                break
    return pa.Table.from_batches(batches, schema).columns, uneven


def _is_empty(record: arrow_csv.InvalidRow, separator: str) -> bool:
    return not record.text.replace(separator, "").strip()


def _contains_any(texts: pa.ChunkedArray, characters: bytes) -> bool:
    """A search of the cells' joined bytes, which is many times quicker than one of each cell."""
    joined = (chunk.buffers()[2].to_pybytes() for chunk in texts.chunks if len(chunk))
    return any(character in block for block in joined for character in characters)


def _uneven_row(record: arrow_csv.InvalidRow, line: int, separator: str) -> InputError:
    if record.actual_columns > record.expected_columns:
        cure = f"Put quotes around a value that contains {separator!r}"
    else:
        cure = "Complete or delete the line, and close any open quotation mark"
    return InputError(
        f"Line {line} has {counted(record.actual_columns, 'field')} but the header has "
        f"{record.expected_columns:,}: {quoted(record.text)}. {cure}. If the separator or the header was "
        "mistaken, give --sep or --skip-rows."
    )


def _account_for_breaks(table: Table, breaks: np.ndarray) -> None:
    """A stray quotation mark swallows the lines after it, so no cell spans lines unannounced."""
    if breaks[-1] and (table.text(-1, -1).count(table.separator or "") >= len(table.names) - 1 > 0):
        raise InputError(
            f"A quotation mark in {table.place(-1)} takes in the rest of the file; close it or remove it."
        )
    longest = int(breaks.argmax())
    table.notes.append(
        f"Quoted text spans several lines in {counted(int((breaks > 0).sum()), 'row')}; "
        f"the longest starts in {table.place(longest)} and has {breaks[longest] + 1:,} lines."
    )
