"""When two spellings are the same word, and how messages show and list words."""

import math
import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime, timedelta

LONGEST_LABEL = 36
_INVISIBLE = re.compile(r"[\x00\u00ad\u200b\u2060\ufeff]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def tidy(text: str) -> str:
    """`text` as it looks: without stray spaces and invisible marks, and with its accents composed."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def fold(text: str) -> str:
    """A key shared by spellings that differ only in spaces, letter case, letter width or a closing period."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold().removesuffix(".")


def matches(word: str, words: Sequence[str]) -> list[int]:
    """The positions of `word` among `words`: as spelled if there are any, else in any spelling."""
    spelled, key = tidy(word), fold(word)
    exact = [k for k, other in enumerate(words) if other == spelled]
    return exact or [k for k, other in enumerate(words) if fold(other) == key]


def natural_order(label: str) -> tuple[float, str]:
    """Numbers by value, then words by spelling."""
    return float(label) if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", label) else math.inf, label


def text_order(level: str) -> tuple[float, str, str]:
    """The order of levels and labels: numbers by value, then words whatever their letter case."""
    return *natural_order(fold(level)), level


def cell_text(value: object) -> str:
    """A stored value as a person would type it: the level 2.0 is "2"."""
    value = value.item() if type(value).__module__ == "numpy" and hasattr(value, "item") else value
    if value is None:
        return ""
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def harmless(line: str) -> str:
    """`line` with escape codes, line breaks and changes of writing direction spelled out."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], line)


def mentions(folded: str, name: str) -> bool:
    """Whether a name stands as a whole word in text that is folded."""
    return re.search(rf"(?<!\w){re.escape(fold(name))}(?!\w)", folded) is not None


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def quoted(value: object) -> str:
    """A cell as a message shows it: short, and in quotes if it is text."""
    if isinstance(value, str):
        return repr(clipped(value, 60))
    return repr(value).removesuffix(".0")


def series(words: list[str], most: int = 8) -> str:
    """Names within a sentence: "a, b and c"."""
    words = words if len(words) <= most else [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def listing(values: Sequence[object], most: int = 8) -> str:
    """Cells within a message, each quoted."""
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quoted, values[:most])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def date_text(days: float) -> str:
    """Days since 1970-01-01 as a date, with the time of day if there is one."""
    try:
        moment = datetime(1970, 1, 1) + timedelta(milliseconds=round(days * 86_400_000))
    except OverflowError:
        return f"{days:.15g} days since 1970"
    return str(moment).removesuffix(" 00:00:00")


def amount(weight: float) -> str:
    """A count, or a sum of fractional weights."""
    return f"{int(weight):,}" if weight == int(weight) and weight < 1e15 else f"{weight:,.12g}"


def rounded_amount(weight: float) -> str:
    """A count, or a sum of fractional weights to six digits."""
    return amount(float(f"{weight:.6g}") if weight % 1 else weight)


def label(text: object, longest: int = LONGEST_LABEL) -> str:
    """A user's text as matplotlib will show it unchanged, with no `$` that starts mathematics."""
    shown = harmless(str(text))
    if len(shown) > longest:  # long names tend to differ at their ends
        shown = f"{shown[: longest // 2 - 1]}...{shown[2 - longest // 2 :]}"
    return shown.replace("$", r"\$")
