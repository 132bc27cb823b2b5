"""Patterns for what people write in a cell. Python's engine and Arrow's both read them."""

import re
from typing import Any

import numpy as np

from separatrix.core.errors import either


def _number(mark: str, grouping: str) -> str:
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}([{grouping}][0-9]{{3}})+)"
    return rf"(?i)^[+-]?(({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)(e[+-]?[0-9]+)?|inf|infinity)$"


# By the decimal mark. With none known, a comma might be either kind, so no number may contain one.
NUMBER = {".": _number(".", ", '"), ",": _number(",", ". '"), None: _number(".", " '")}
AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"  # 1.234 is another number under each mark
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE_OR_TIME = (
    r"(?i)^(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(\b|T)|\d+:\d\d"
    rf"|\d\d?[- .]*{_MONTH}[- ,]*\d\d|{_MONTH} \d\d?,? \d\d)"
)


def looks_numeric(text: str) -> bool:
    """Whether `text` is a number under either decimal mark."""
    return any(re.match(NUMBER[mark], text.strip()) for mark in ".,")


def matching(texts: Any, pattern: str) -> np.ndarray:
    """Which of an Arrow array's texts fit the pattern."""
    import pyarrow.compute as pc

    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))


def other_uses() -> str:
    """What to do with a column that is not what it seems."""
    return either(
        "If its values are categories, give it a categorical type; otherwise leave it out.",
        "If its values are categories, name it in --categorical; to leave it out, in --exclude or --id.",
    )
