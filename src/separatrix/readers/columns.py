"""What a column holds: numbers, dates or categories. A column that could be taken two ways is refused."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from separatrix.core.errors import InputError
from separatrix.core.text import fold, listing, natural_order, quoted, tidy
from separatrix.readers import dates, limits
from separatrix.readers.numbers import looks_numeric, matching, plain_numbers, written_numbers
from separatrix.readers.table import Table, cell_text
from separatrix.table.columns import Column, Kind
from separatrix.table.inputs import LARGEST

MISSING_WORDS = (".", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "NULL", "null")
# An empty cell and a spreadsheet's errors are missing whatever --missing says.
_NO_VALUE = ["", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]
_NO_VALUE += ["#SPILL!", "#CALC!", "#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#GETTING_DATA"]
_ISO_DATE = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?Z?)?$"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_OR_TIME = (
    r"(?i)^(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(\b|T)|\d+:\d\d"
    rf"|\d\d?[- .]*{_MONTH}[- ,]*\d\d|{_MONTH} \d\d?,? \d\d)"
)
_QUANTITY = r"^[-+(]?[$€£¥<>≤≥~]?=? ?[-+]?\d[\d.,]* ?(%|[$€£¥)]|[\pL°/]{1,5}\d?)?$"
_OTHER_USES = "If its values are categories, name it in --categorical; to leave it out, in --exclude or --id."


def interpret(table: Table, column: int, decimal: str | None, kind: Kind | None = None) -> Column:
    """Read a column as `kind`, or as what it plainly is."""
    name, cells = table.names[column], table.cells[column]
    if name in table.refusals:
        raise InputError(table.refusals[name])
    if kind in ("text", "category"):
        return categories(table, column, level_texts(table, column), kind)
    if pa.types.is_dictionary(cells.type) and kind is None:  # the file itself declares a factor
        return _factor(table, column, level_texts(table, column))
    if (pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type)) and kind != "number":
        if (outside := dates.out_of_range(cells)).any():
            raise InputError(f"{table.describe(column, int(outside.argmax()))}, {dates.OUT_OF_RANGE}")
        return Column(name, "date", dates.days(cells))
    if kind != "date" and (values := _clean_numbers(cells, decimal)) is not None:
        return _numbers(table, column, values)

    texts = trimmed_texts(table, column, missing_words(table))
    if kind != "date" and (values := plain_numbers(texts, decimal)) is not None:
        return _numbers(table, column, values)
    present = texts.is_valid().to_numpy()
    if kind != "number" and (found := _dates(table, column, texts, present, required=kind == "date")):
        return found
    values = written_numbers(texts, decimal)
    stray = present & np.isnan(values)
    if not stray.any():
        return _numbers(table, column, values)
    if kind == "number" or (present & ~stray).any():
        raise _stray_text(table, column, stray, present, offer_other_uses=kind is None)
    _refuse_disguised_numbers(table, column, texts, present)
    return _factor(table, column, level_texts(table, column) if table.has_nulls else texts)


def interpret_labels(table: Table, column: int, decimal: str | None) -> Column:
    """Read a column of class labels: as numbers if all of them are, else as text."""
    try:
        return _spelled_labels(table, column, interpret(table, column, decimal, "number"))
    except InputError:
        labels = interpret(table, column, decimal, "text")
        if all(map(looks_numeric, labels.levels)):  # an infinity, or a mix of decimal marks
            raise
    if labels.name in table.value_labels:
        return labels
    # Only codes say which class is the later one. The order of a Parquet file's categories does not.
    order = sorted(range(len(labels.levels)), key=lambda level: natural_order(fold(labels.levels[level])))
    positions = np.append(np.argsort(order), -1).astype(np.int32)
    return Column(labels.name, labels.kind, positions[labels.values], tuple(labels.levels[k] for k in order))


def _spelled_labels(table: Table, column: int, numbers: Column) -> Column:
    """Labels such as 01 and 02 stay as they are written, in the order of their values."""
    cells = table.cells[column]
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return numbers
    distinct = pc.unique(cells.cast(pa.string())).drop_null()
    if len(distinct) > limits.LEVELS:
        return numbers
    spellings = {text.strip() for text in distinct.to_pylist()}
    spellings = {text for text in spellings if looks_numeric(text)} - {*missing_words(table)}
    if not all(re.fullmatch("[0-9]+", text) for text in spellings):
        return numbers
    spelling_of = {float(text): text for text in spellings}
    if len(spelling_of) < len(spellings) or all(cell_text(v) == text for v, text in spelling_of.items()):
        return numbers
    values = np.unique(numbers.values[~numbers.missing])
    positions = np.where(numbers.missing, -1, np.searchsorted(values, numbers.values)).astype(np.int32)
    return Column(numbers.name, "text", positions, tuple(spelling_of[value] for value in values.tolist()))


def missing_words(table: Table) -> Sequence[str]:
    return MISSING_WORDS if table.missing_words is None else table.missing_words


def _clean_numbers(cells: pa.ChunkedArray, decimal: str | None) -> np.ndarray | None:
    if pa.types.is_floating(cells.type):
        return cells.to_numpy()
    if pa.types.is_integer(cells.type):
        return cells.cast(pa.float64(), safe=False).to_numpy()
    return plain_numbers(cells, decimal) if pa.types.is_string(cells.type) else None


def level_texts(table: Table, column: int) -> pa.ChunkedArray:
    """The cells as categories. Where a format has its own mark for a missing value, NA is a level."""
    if not table.has_nulls or table.missing_words is not None:
        return trimmed_texts(table, column, missing_words(table))
    texts = trimmed_texts(table, column, ())
    if words := [word for word in pc.unique(texts).to_pylist() if word in MISSING_WORDS]:
        table.notes.append(
            f"Column {table.names[column]!r} has {listing(words)} as a level; "
            "if that stands for a missing value, name it in --missing."
        )
    return texts


def trimmed_texts(table: Table, column: int, absent: Sequence[str]) -> pa.ChunkedArray:
    """The trimmed cells, null where they have no value or hold one of the words `absent`."""
    cells = table.cells[column]
    try:
        texts = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    except pa.ArrowException:
        raise InputError(
            f"Column {table.names[column]!r} has the type {cells.type}, which is neither a number nor text; "
            "leave it out with --exclude."
        ) from None
    if pa.types.is_duration(cells.type):
        raise InputError(
            f"Column {table.names[column]!r} holds durations; store them as numbers, or use --exclude."
        )
    is_missing = pc.is_in(texts, pa.array([*_NO_VALUE, *absent]))
    if codes := _missing_codes(absent):  # -999 stands for -999.0 too
        is_missing = pc.or_(is_missing, np.isin(written_numbers(texts, None), codes))
    if labelled := table.value_labels.get(table.names[column]):
        is_missing = pc.or_(is_missing, labelled.among(absent))
    return pc.if_else(is_missing, None, texts)


def _missing_codes(words: Sequence[str]) -> list[float]:
    return [float(word) for word in words if re.fullmatch(r"[-+]?[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?", word)]


def _numbers(table: Table, column: int, values: np.ndarray) -> Column:
    if table.missing_words:
        is_missing = np.isin(values, np.array(_missing_codes(table.missing_words), values.dtype))
        if labelled := table.value_labels.get(table.names[column]):
            is_missing |= labelled.among(table.missing_words)
        values = np.where(is_missing, np.nan, values)
    if max(np.fmax.reduce(values), -np.fmin.reduce(values)) > np.float64(LARGEST):
        huge = np.abs(values) > np.float64(LARGEST)
        raise InputError(
            f"{table.describe(column, int(huge.argmax()))}; numbers must be finite and below {LARGEST:g}. "
            "Correct the cell, or empty it and pass --drop-missing."
        )
    return Column(table.names[column], "number", values)


def _dates(
    table: Table, column: int, texts: pa.ChunkedArray, present: np.ndarray, *, required: bool
) -> Column | None:
    """The column as dates, or None if it does not look like dates and need not be."""
    name, standard = table.names[column], matching(texts, _ISO_DATE)
    stray, other_uses = present & ~standard, "" if required else f" {_OTHER_USES}"
    if not stray.any() and (required or standard.any()):
        try:
            return Column(name, "date", dates.days(pc.utf8_rtrim(texts, "Z")))
        except pa.ArrowInvalid as error:  # a day that the calendar lacks; Arrow's message quotes it
            stray = np.array([f"'{text}'" in str(error) for text in texts.to_pylist()])
    elif re.match(_DATE_OR_TIME, table.text(column, int(present.argmax()))) and (
        readings := dates.readings(texts)
    ):
        best, *others = sorted(readings, key=lambda values: np.isnan(values).sum())
        stray = present & np.isnan(best)
        if not stray.any():
            _refuse_other_readings(table, column, best, others, other_uses)
            return Column(name, "date", best)
    elif not (required or standard.any()):
        return None
    raise InputError(
        f"{table.describe(column, int(stray.argmax()))}, where a date belongs; write all of the column's "
        f"dates one way, such as 2024-01-31.{other_uses}"
    )


def _refuse_other_readings(
    table: Table, column: int, best: np.ndarray, others: list[np.ndarray], other_uses: str
) -> None:
    for other in others:
        differs = np.abs(other - best) > 0
        if differs.any() and np.isnan(other).sum() == np.isnan(best).sum():
            raise InputError(
                f"{table.describe(column, int(differs.argmax()))}, where the day or the month may come "
                f"first; write dates like 2024-01-31.{other_uses}"
            )


def _stray_text(
    table: Table, column: int, stray: np.ndarray, present: np.ndarray, *, offer_other_uses: bool
) -> InputError:
    row = int(stray.argmax())
    if looks_numeric(table.text(column, row)):
        return InputError(
            f"{table.describe(column, row)}, which does not fit the decimal mark of the other numbers; "
            "write all of them one way, or name the mark with --decimal."
        )
    if offer_other_uses and stray.sum() > present.sum() / 2:
        number = int((present & ~stray).argmax())
        fault = (
            f"{table.describe(column, number)} but {quoted(table.text(column, row))} in {table.place(row)}"
        )
        return InputError(f"{fault}, so it mixes numbers and text. {_OTHER_USES}")
    cure = "Correct the cell or, if it means no value, name it in --missing and pass --drop-missing."
    if row == 0 and stray.sum() == 1:
        cure = "Correct the cell, or delete the row if it holds units or a second header."
    if offer_other_uses:
        cure += f" {_OTHER_USES}"
    return InputError(f"{table.describe(column, row)}, which is not a number. {cure}")


def _refuse_disguised_numbers(table: Table, column: int, texts: pa.ChunkedArray, present: np.ndarray) -> None:
    """Dates, times and amounts with a unit have an order that dummies would lose."""
    for pattern, what in [
        (_DATE_OR_TIME, "a date or a time; write dates like 2024-01-31 and times as numbers"),
        (r"^[+-]?[\d.,]*[.,]\d+$", "a number with another decimal mark; name the mark with --decimal"),
        (_QUANTITY, "a number with a unit or a sign; write the bare numbers"),
    ]:
        fits = matching(texts, pattern)
        if fits.sum() > 0.8 * present.sum():
            raise InputError(
                f"{table.describe(column, int(fits.argmax()))}, which looks like {what}. {_OTHER_USES}"
            )


def _factor(table: Table, column: int, texts: pa.ChunkedArray) -> Column:
    """Text as a predictor. Names are refused: with a dummy for nearly every row, any labels separate."""
    present = texts.is_valid().to_numpy()
    distinct, rows = pc.count_distinct(texts).as_py(), int(present.sum())
    if (distinct == rows > 2 and not table.is_grouped) or distinct > max(10, 0.8 * rows):
        raise InputError(
            f"Column {table.names[column]!r} has different text in {'' if distinct == rows else 'nearly '}"
            f"every row, such as {quoted(table.text(column, int(present.argmax())))}, so it would separate "
            "any classes. Name it in --id to label the rows with it, or in --exclude."
        )
    return categories(table, column, texts, "text")


def categories(table: Table, column: int, texts: pa.ChunkedArray, kind: Kind) -> Column:
    name = table.names[column]
    tally = pc.value_counts(texts.drop_null())
    spellings = tally.field("values")
    if len(spellings) > 10 * limits.LEVELS:
        limits.check_levels(name, len(spellings))
    key = fold if kind == "text" else tidy
    variants: dict[str, list[str]] = {}
    counts = tally.field("counts").to_pylist()
    for _, spelling in sorted(zip((-count for count in counts), spellings.to_pylist(), strict=True)):
        variants.setdefault(key(spelling), []).append(tidy(spelling))  # the commonest comes first
    limits.check_levels(name, len(variants))
    if merged := next((list(dict.fromkeys(v)) for v in variants.values() if len(set(v)) > 1), None):
        table.notes.append(f"In column {name!r}, spellings such as {listing(merged)} count as one label.")

    declared = {key(level): position for position, level in enumerate(table.level_orders.get(name, ()))}
    keys = sorted(variants, key=lambda level: (declared.get(level, len(declared)), natural_order(level)))
    level_of = {key: level for level, key in enumerate(keys)}
    levels = np.array([level_of[key(spelling)] for spelling in spellings.to_pylist()] + [-1], dtype=np.int32)
    codes = levels[pc.index_in(texts, spellings).fill_null(-1).to_numpy()]
    return Column(name, kind, codes, tuple(variants[key][0] for key in keys))
