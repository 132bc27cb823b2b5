"""Wrapping text for the terminal."""

import textwrap
from collections.abc import Iterable, Sequence

_WIDTH = 88


def paragraphs(*blocks: Sequence[str]) -> list[str]:
    return [line for block in blocks if block for line in ["", *block]][1:]


def sentences(text: str, indent: str = "") -> list[str]:
    wrapper = textwrap.TextWrapper(_WIDTH, indent, 2 * indent, break_long_words=False, break_on_hyphens=False)
    return wrapper.wrap(text)


def wrapped(texts: Iterable[str], indent: str = "") -> list[str]:
    return [line for text in texts for line in sentences(text, indent)]


def filled(items: Sequence[str]) -> list[str]:
    """Indented lines that break between `items` only."""
    lines = [" "]
    for item in items:
        if lines[-1].strip() and len(lines[-1]) + len(item) >= _WIDTH:
            lines.append(" ")
        lines[-1] += f" {item}"
    return lines
