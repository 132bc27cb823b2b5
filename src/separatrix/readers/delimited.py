"""CSV and its relatives. Cells stay text, in Arrow's compact form, until their column is interpreted.

On request, columns of plain numbers are converted while the file is parsed, which saves time and memory.
"""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from separatrix.core.errors import InputError, mention, option
from separatrix.core.text import counted, fold, matches, quoted
from separatrix.readers import layout, limits
from separatrix.readers.cells import Cells
from separatrix.readers.options import ReadOptions

_SEPARATORS = ",;\t|"
_SPACES = "spaces"  # any run of them separates two fields
_SPACED_FIELD = re.compile(r'(?:"[^"]*"|[^ \t\r\n])+')
_PLAIN_NUMBER = re.compile(r"([-+]?[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?)?")
_HEAD_CHARACTERS = _BLOCK_BYTES = 1 << 22
_THREAD_BLOCK_BYTES = 1 << 18  # small enough to stay in the cache


@dataclass(frozen=True)
class _Head:
    """The first rows of a file, as one separator splits them."""

    separator: str
    rows: list[list[str]]
    ends: list[int]  # the line on which each row ends
    header: int
    opens_quoted: list[bool]  # whether each row's first field is in quotes
    aligned: bool  # whether a run of spaces counts as one

    @cached_property
    def widths(self) -> Counter[int]:
        return Counter(len(row) for row in self.rows[self.header + 1 :] if layout.filled(row))

    def merit(self, wanted: str | None) -> tuple[bool, bool, int]:
        names = self.rows[self.header]
        return bool(wanted and matches(wanted, names)), len(names) > 1, self.widths[len(names)]

    @property
    def is_regular(self) -> bool:
        """Whether most rows have a field for each name, and perhaps one for a row name."""
        width = len(self.rows[self.header])
        return width > 1 and 2 * (self.widths[width] + self.widths[width + 1]) > self.widths.total()

    def outdoes(self, other: "_Head", wanted: str | None) -> bool:
        if other.separator == self.separator:
            return len(self.widths) == 1 and (len(other.widths) > 1 or other.has_shifting_gaps)
        return self.merit(wanted)[:2] > other.merit(wanted)[:2]

    @property
    def has_shifting_gaps(self) -> bool:
        """Whether values stand under empty names, as they do when aligned text is split at every space."""
        nameless = [k for k, name in enumerate(self.rows[self.header]) if k and not name]
        return any(row[k : k + 1] not in ([], [""]) for row in self.rows[self.header + 1 :] for k in nameless)


def read_delimited(
    open_bytes: Callable[[], pa.NativeFile],
    options: ReadOptions,
    wanted: str | None,
    spelled: Sequence[str] | None = None,
) -> Cells:
    """Read a text table from a source that can be opened again. `wanted` is a name in its header.

    Given `spelled`, only the columns that these options mention are sure to stay text.
    """
    try:
        head = _read_head(open_bytes(), options, wanted)
        encoding = options.encoding
        has_quotes = _survey(open_bytes(), encoding, head.ends[head.header])
        if head.aligned:
            open_bytes, encoding = partial(pa.BufferReader, _single_spaced(open_bytes(), encoding)), "utf-8"
        read = partial(_read_body, open_bytes, head, encoding, has_quotes)
        if spelled is None or options.decimal == ",":
            return read([])
        table = read(_number_columns(head, spelled))
        table.as_written = cache(partial(read, []))
        return table
    except UnicodeError:
        raise InputError(
            f"The file is not {options.encoding} text. Name its encoding, as in "
            f"{option('encoding', 'cp1252')} (Excel's "
            f"CSV on Windows) or {option('encoding', 'utf-16')} (its Unicode text); if it is not text, name "
            f"its {option('format')}."
        ) from None
    except (pa.ArrowInvalid, csv.Error):
        raise InputError(
            "The file has a row that does not end; look for a quotation mark that is never closed, "
            f"or name the file's format with {option('format')}."
        ) from None


def _read_head(stream: pa.NativeFile, options: ReadOptions, wanted: str | None) -> _Head:
    skipped = options.skip_rows or 0
    try:
        reader = io.TextIOWrapper(stream, options.encoding, newline="")
    except LookupError:
        raise InputError(
            f"{option('encoding')} {options.encoding!r} is unknown; try cp1252 or utf-16."
        ) from None
    with reader:
        for _ in range(skipped):
            if not reader.readline(_HEAD_CHARACTERS):
                break
        lines: list[str] = []
        room = _HEAD_CHARACTERS
        while len(lines) < layout.HEAD_ROWS and (line := reader.readline(room)):
            lines.append(line if lines else line.removeprefix("\ufeff"))
            room -= len(line)
    if "\0" in "".join(lines[:1]):  # it decodes, but no text has it
        raise UnicodeError
    if not "".join(lines).strip(_SEPARATORS + '" \r\n'):
        raise InputError(
            f"The file is empty after {option('skip_rows', skipped)}." if skipped else "The file is empty."
        )

    def split(separator: str) -> _Head | None:
        aligned = separator == _SPACES
        texts, separator = (list(map(_with_single_spaces, lines)), " ") if aligned else (lines, separator)
        records = csv.reader(texts, delimiter=separator, skipinitialspace=separator != " ")
        try:
            numbered = [(row, records.line_num) for row in records]
        except csv.Error:  # the lines of a wide file are too long for a field, under a wrong separator
            return None
        rows, ends = [row for row, _ in numbered], [end for _, end in numbered]
        header = layout.find_header(rows, wanted, skip_titles=options.skip_rows is None)
        opens_quoted = [texts[start].startswith('"') for start in [0, *ends[:-1]]]
        return _Head(separator, rows, [skipped + end for end in ends], header, opens_quoted, aligned)

    given = _given_separator(options.sep)
    heads = [head for separator in ([given] if given else _SEPARATORS) if (head := split(separator))]
    heads.sort(key=lambda head: head.merit(wanted), reverse=True)
    best = heads[0] if heads else None
    # Spaces also occur within names and values, so they are the last resort.
    if given == " " or (given is None and not (best and best.merit(wanted)[0])):
        spaced = split(_SPACES)
        if spaced and spaced.is_regular and (best is None or spaced.outdoes(best, wanted)):
            return spaced
    if best is None:
        raise csv.Error
    rival = heads[1] if len(heads) > 1 else None
    if rival and rival.merit(wanted) == best.merit(wanted) and len(best.rows[best.header]) > 1:
        raise InputError(
            f"The fields could be separated by {best.separator!r} or by {rival.separator!r}; "
            f"say which with {option('sep')}."
        )
    return best


def _number_columns(head: _Head, spelled: Sequence[str]) -> list[int]:
    """The columns that start with plain numbers, in a file where a decimal comma would need quotes."""
    names = head.rows[head.header]
    mentioned = {fold(part) for option in spelled for part in (option, *option.split(","))}
    if head.separator != "," or set(head.widths) != {len(names)}:
        return []
    body = [row for row in head.rows[head.header + 1 :][:20] if len(row) == len(names)]
    return [
        column
        for column, name in enumerate(names)
        if fold(name) not in mentioned and all(_PLAIN_NUMBER.fullmatch(row[column]) for row in body)
        if any(row[column] for row in body)
    ]


def _given_separator(sep: str | None) -> str | None:
    sep = "\t" if sep in ("tab", r"\t") else sep
    if sep is not None and sep != _SPACES and not (len(sep) == 1 and sep.isascii() and sep not in '"\r\n\0'):
        raise InputError(
            f"{mention('sep')} is {sep!r}; give one character, such as ';', or the word tab or spaces."
        )
    return sep


def _with_single_spaces(line: str) -> str:
    return " ".join(_SPACED_FIELD.findall(line)) + "\n"


def _single_spaced(stream: pa.NativeFile, encoding: str) -> bytes:
    kept = io.BytesIO()
    with io.TextIOWrapper(stream, encoding) as reader:
        kept.writelines(_with_single_spaces(line).encode() for line in reader)
    return kept.getvalue()


def _survey(stream: pa.NativeFile, encoding: str, above: int) -> bool:
    """Check the encoding, the number of rows and the unpacked size, in a quick pass that keeps nothing.

    The result says whether a quotation mark stands below the first `above` lines.
    """
    size, feeds, returns, has_quotes = 0, 0, 0, False
    decoder = codecs.getincrementaldecoder("utf-8")()
    with pa.transcoding_input_stream(stream, encoding, "utf-8") as source:
        while block := source.read(1 << 18):
            decoder.decode(block)
            if not has_quotes and b'"' in block:
                passed = max(feeds, returns) + len(block[: block.rindex(b'"') + 1].splitlines())
                has_quotes = passed > above
            characters = np.frombuffer(block, np.uint8)
            size, feeds = size + len(block), feeds + int(np.count_nonzero(characters == ord("\n")))
            if b"\r" in block:
                returns += int(np.count_nonzero(characters == ord("\r")))
            limits.check_rows(max(feeds, returns) - above)
            limits.check_bytes(size)
    decoder.decode(b"", final=True)
    return has_quotes


def _read_body(
    open_bytes: Callable[[], pa.NativeFile], head: _Head, encoding: str, has_quotes: bool, numbers: list[int]
) -> Cells:
    above = head.ends[head.header]
    names = _fit_header(head, layout.column_names(head.rows[head.header], f"line {above}"))
    limits.check_columns(len(names))
    if not head.widths:
        raise InputError("The file has a header but no rows of data.")
    cells, uneven = _parse(open_bytes, head.separator, encoding, above, len(names), has_quotes, numbers)

    # Arrow numbers records. A record is a line, except where a quoted cell holds line breaks.
    records = np.arange(len(cells[0]) + len(uneven))
    rows = np.delete(records, [record.number - above - 1 for record in uneven])
    breaks = np.zeros(len(records), dtype=np.int64)
    for column, texts in enumerate(cells):
        if has_quotes and pa.types.is_string(texts.type) and _contains_any(texts, b'\r\n"'):
            breaks[rows] += pc.count_substring_regex(texts, r"\r\n?|\n").to_numpy()
            # After a space, Arrow takes quotes for part of the text.
            cells[column] = pc.replace_substring_regex(texts, r'^ +"(.*)" *$', r"\1")
    lines = above + 1 + records + np.cumsum(breaks) - breaks
    if uneven and not _is_empty(uneven[-1], head.separator):
        raise _uneven_row(uneven[-1], lines[uneven[-1].number - above - 1], head.separator)

    notes = layout.skipped_notes(head.rows[: head.header], f"line {above}")
    table = Cells(names, cells, lines[rows], "line", head.separator, notes=notes)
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
    if width == len(names) + 1 and _has_row_names(head):
        return ["", *names]
    return names


def _has_row_names(head: _Head) -> bool:
    """Whether each row starts with a name that has no header, as R's write.table and print give it."""
    body = [k for k in range(head.header + 1, len(head.rows)) if layout.filled(head.rows[k])]
    firsts = [head.rows[k][0] for k in body]
    if firsts == [str(k + 1) for k in range(len(body))]:
        return True
    if head.separator == "," or len(set(firsts)) < len(firsts):  # a decimal comma also adds a field
        return False
    return firsts == [str(k) for k in range(len(body))] or all(head.opens_quoted[k] for k in body)


def _parse(
    open_bytes: Callable[[], pa.NativeFile],
    separator: str,
    encoding: str,
    above: int,
    width: int,
    has_quotes: bool,
    numbers: list[int],
) -> tuple[list[pa.ChunkedArray], list[arrow_csv.InvalidRow]]:
    """The columns, and the records of another width up to the first that is not empty.

    The columns `numbers` are converted if their cells are plain numbers or empty, and no cell has a comma.
    """
    uneven: list[arrow_csv.InvalidRow] = []

    def set_aside(record: arrow_csv.InvalidRow) -> str:
        if not uneven or _is_empty(uneven[-1], separator):
            uneven.append(record)
        return "skip"

    schema = pa.schema([(str(column), pa.string()) for column in range(width)])
    reading = partial(arrow_csv.ReadOptions, column_names=schema.names, skip_rows=above, encoding=encoding)
    parsing = partial(
        arrow_csv.ParseOptions, delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False
    )
    converting = arrow_csv.ConvertOptions(column_types=schema, check_utf8=False)
    # Threads do not know their records' numbers, so a file with an uneven record is read again without them.
    # Any other encoding is decoded by Python, on one thread.
    if encoding == "utf-8":
        threaded = reading(block_size=max(_THREAD_BLOCK_BYTES, width << 12))
        if numbers:
            types = dict.fromkeys(schema.names, pa.string()) | {str(k): pa.float64() for k in numbers}
            typed = arrow_csv.ConvertOptions(column_types=types, check_utf8=False, null_values=[""])
            with suppress(pa.ArrowInvalid):  # the stream stays open for threads that outlast a failure
                cells = arrow_csv.read_csv(open_bytes(), threaded, parsing(), typed).columns
                texts = (column for column in cells if pa.types.is_string(column.type))
                if not (has_quotes and any(_contains_any(column, b",") for column in texts)):
                    return cells, []
        with suppress(pa.ArrowInvalid):
            return arrow_csv.read_csv(open_bytes(), threaded, parsing(), converting).columns, []

    batches = []
    with open_bytes() as stream:
        serial = reading(block_size=_BLOCK_BYTES, use_threads=False)
        for batch in arrow_csv.open_csv(stream, serial, parsing(invalid_row_handler=set_aside), converting):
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
        f"mistaken, give {option('sep')} or {option('skip_rows')}."
    )


def _account_for_breaks(table: Cells, breaks: np.ndarray) -> None:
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
