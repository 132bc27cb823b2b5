"""Columns that are not what their type says: numbers or dates as text, ids, and codes for a missing value."""

import re
from collections.abc import Callable, Sequence
from contextvars import ContextVar

import numpy as np

from separatrix.core.errors import InputError, either, option
from separatrix.core.text import fold, quoted
from separatrix.table.written import DATE_OR_TIME, NUMBER, matching, other_uses

FEW_LEVELS = 10
ARE_SUSPENDED = ContextVar(
    "ARE_SUSPENDED", default=False
)  # for a stored file that is older than these checks
_CURRENCY = (
    r"\pL{0,3}\p{Sc}|USD|EUR|GBP|CHF|JPY|INR|CNY|RMB|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|ZAR|MXN"
    r"|kr\.?|Rs\.?|Rp|Fr\."
)
_DIGITS = r"[-+\x{2212}]?\d[\d.,'\s\x{a0}\x{202f}]*"
_UNIT = r"[%‰°\p{Sc}\pL][%°/^.\pL\pN ]*"
_NO_AMOUNT = r"(?i)^\d+(st|nd|rd|th)\b|\d[^\d]{21}"  # a rank, or a sentence that starts with a number
_PRICE = rf"(?:{_CURRENCY})[\s\x{{a0}}]?{_DIGITS}[kKMm]?|\pL{{2,4}}\.? \d[\d,' ]*[.,]\d\d+"
_AMOUNT = rf"^[-+(]?(?:{_PRICE}|{_DIGITS}{_UNIT})\)?$"
_BOUND = rf"^[<>≤≥~]=? ?{_DIGITS}$|^\({_DIGITS}\)$"
_NUMBERED = r"(subj(ect)?|pat(ient)?|case|record|row|obs|person|participant)[_ .]?(id|no|nr|num(ber)?)?"
ID = re.compile(rf"(?i:(.*[_ .])?id|id[_ .].*|{_NUMBERED}|row[_.]?names|seqn|unnamed: 0)|.*[a-z](ID|Id)")
_CODE = re.compile(r"-9|-?(9+[6-9](\.9+)?|8{2,}|7{2,})")

Cell = Callable[[int], str]  # from a level's position to the start of a message about its first cell


def check_text(levels: Sequence[str], counts: np.ndarray, cell: Cell) -> None:
    """Refuse text whose order dummies would lose. `levels` are in the order in which they first appear."""
    import pyarrow as pa
    import pyarrow.compute as pc

    texts = pc.utf8_trim_whitespace(pa.array(levels, pa.string()))
    numbers, most = matching(texts, NUMBER["."]) | matching(texts, NUMBER[","]), 0.8 * counts.sum()
    amounts = matching(texts, r"\d") & ~matching(texts, _NO_AMOUNT) & ~numbers
    if amounts.any():  # compiling this pattern takes longer than a small fit
        amounts &= matching(texts, _AMOUNT)
    if all(matching(texts, rf"(?i)^\d+{letter}$").any() for letter in "ab"):  # stages, such as 2a and 2b
        amounts &= ~matching(texts, r"(?i)^\d+[a-h]$")
    units = {
        fold(re.sub(r"[-+()\d.,'\s]", "", levels[at])).removesuffix("s")
        for at in np.flatnonzero(amounts)[:5000]
    }
    is_measured = amounts.sum() >= max(2, 2 * len(units))
    if len(levels) > FEW_LEVELS:
        amounts |= matching(texts, _BOUND)
        is_measured |= not units
    if is_measured and counts[amounts | numbers].sum() > most and amounts.any():
        fault = "which looks like a number with a unit or a sign; write the bare numbers."
        raise InputError(f"{cell(int(amounts.argmax()))}, {fault} {other_uses()}")
    if numbers.all() and (len(levels) > FEW_LEVELS or not all(map(str.isdigit, levels))):
        raise InputError(f"{cell(0)} as text; convert the column to numbers. {other_uses()}")
    if numbers.any() and not numbers.all():
        word = int(numbers.argmin())
        if 2 * counts[numbers].sum() < counts.sum():
            other = cell(word).partition(" has ")[2]
            raise InputError(
                f"{cell(int(numbers.argmax()))} but {other}, so it mixes numbers and text. {other_uses()}"
            )
        raise InputError(f"{cell(word)}, which is not a number. {stray_cure()} {other_uses()}")
    if counts[moments := matching(texts, DATE_OR_TIME)].sum() > most:
        fault = "which looks like a date or a time; write dates like 2024-01-31 and times as numbers."
        raise InputError(f"{cell(int(moments.argmax()))}, {fault} {other_uses()}")


def stray_cure() -> str:
    gap = either("make it missing", "name it in --missing and pass --drop-missing")
    return f"Correct the cell or, if it means no value, {gap}."


def check_not_names(name: str, levels: Sequence[str], rows: int, *, is_grouped: bool) -> None:
    """Refuse text that would separate any classes. A row of grouped data may be a level's only row."""
    if (len(levels) == rows > 2 and not is_grouped) or len(levels) > max(FEW_LEVELS, 0.8 * rows):
        cure = either(
            "Leave it out or make it the index; if its values are categories, give it a categorical type.",
            "Name it in --id to label the rows with it, or in --exclude.",
        )
        raise InputError(
            f"Column {name!r} has different text in {'' if len(levels) == rows else 'nearly '}every row, "
            f"such as {quoted(levels[0])}, so it would separate any classes. {cure}"
        )


def check_not_numbering(name: str, values: np.ndarray) -> None:
    """Refuse whole numbers that all differ, under a name such as ID."""
    if (
        values.dtype.kind in "iu"
        and len(values) >= FEW_LEVELS
        and ID.fullmatch(name)
        and len(np.unique(values)) == len(values)
    ):
        cure = either(
            "Leave it out or make it the index; if it is a measurement, give it a float type.",
            "Name it in --id or --exclude; if it is a measurement, in --numeric.",
        )
        raise InputError(
            f"Column {name!r} has a different whole number in every row, so it looks like an id. {cure}"
        )


def find_code(values: np.ndarray) -> int | None:
    """A row with a value such as -999 or 9999 that lies far from all the column's others."""
    if values.dtype.kind not in "iuf":
        return None
    for extreme in (np.fmin.reduce(values), np.fmax.reduce(values)):
        if not is_code(extreme):
            continue
        distinct = np.unique(values[values == values]).astype(float)
        inward = distinct if extreme == distinct[0] else distinct[::-1]
        count = next((at for at, value in enumerate(inward) if not is_code(value, at)), len(inward))
        if len(others := inward[count:]) > 1:
            is_far = abs(others[0] - inward[count - 1]) > 2 * np.ptp(others)
            if is_far or extreme < 0 <= others.min():
                return int((values == extreme).argmax())
    return None


def about_code(name: str, value: str, *, in_file: bool) -> str:
    """What follows the mention of such a cell."""
    fault = "which lies far from the column's other values and looks like a code for a missing value."
    if not in_file:
        return f"{fault} If it is one, replace it by NaN."
    missing = either(f"na_values={{{name!r}: {value}}}", f"--missing '{name}={value}'")
    numeric = either(f"numeric=[{name!r}]", f"{option('numeric')} '{name}'")
    return f"{fault} If it is one, read the file with {missing}; if it is a measurement, with {numeric}."


def is_code(value: float, after: int = 0) -> bool:
    """Codes come in runs, such as -9, -8 and -7, of which only the first is plain."""
    return bool(_CODE.fullmatch(f"{value:.15g}")) or (after > 0 and -9 < value < 0 and value % 1 == 0)
