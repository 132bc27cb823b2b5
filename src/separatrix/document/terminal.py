"""Blocks as lines of text. Control characters in users' text are spelled out."""

import textwrap
from collections.abc import Sequence

from rich.cells import cell_len

from separatrix.core.text import harmless
from separatrix.document.blocks import Block, Bullets, Code, Folded, Group, SideBySide, Table

WIDTH = 88


def lines(blocks: Sequence[Block]) -> list[str]:
    return [line for block in blocks if block and (own := _lines(block)) for line in ["", *own]][1:]


def _lines(block: Block) -> list[str]:
    match block:
        case SideBySide():
            return lines(block.blocks)
        case Group():
            return [line for part in block.blocks for line in _lines(part)]
        case Bullets():
            return [line for item in block.items for line in _wrapped(item, "  ", "    ")]
        case Code():
            return [f"  {harmless(line)}" for line in block.items]
        case Table():
            return _aligned(block)
        case Folded():
            return []
    return _wrapped(block)


def _wrapped(text: str, first: str = "", rest: str = "") -> list[str]:
    wrapper = textwrap.TextWrapper(WIDTH, first, rest, break_long_words=False, break_on_hyphens=False)
    return wrapper.wrap(harmless(text))


def _aligned(table: Table) -> list[str]:
    rows, shown = [[harmless(cell) for cell in row] for row in table.rows], []
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [cell + gaps[at] if at < table.left else gaps[at] + cell for at, cell in enumerate(row)]
        start = ("  " if table.indented else "") + "".join(f"{cell}  " for cell in cells[:-1])
        if table.wraps and row[-1]:
            shown += _wrapped(row[-1], start, " " * cell_len(start))
        else:
            shown.append((start + cells[-1]).rstrip())
    return shown
