"""What a document is made of. Empty text and empty tables are left out wherever they stand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

Rows = Sequence[Sequence[str]]  # a header and the rows of a table; or nothing


@dataclass(frozen=True)
class Table:
    rows: Rows
    left: int = 1  # so many columns are flush left, and the others flush right
    wraps: bool = False  # whether the last column holds running text
    indented: bool = True  # in the terminal

    def __bool__(self) -> bool:
        return bool(self.rows)


@dataclass(frozen=True)
class _Texts:
    items: Sequence[str]

    def __bool__(self) -> bool:
        return bool(self.items)


class Bullets(_Texts):
    """Sentences under the one before them."""


class Code(_Texts):
    """Lines that are never wrapped."""


class Group:
    """Blocks that belong together. In the terminal no empty line comes between them."""

    def __init__(self, *blocks: "Block") -> None:
        self.blocks = [block for block in blocks if block]

    def __bool__(self) -> bool:
        return bool(self.blocks)


class SideBySide(Group):
    """Two blocks, beside each other where there is room."""


class Folded(NamedTuple):
    """Long matter, which opens on a click. The terminal leaves it out."""

    summary: str
    blocks: Sequence["Block"]


Block = str | Table | Bullets | Code | Group | Folded


@dataclass(frozen=True)
class Chart:
    name: str  # as `plot` takes it
    draw: Callable[[Any], object]  # on a matplotlib axis
    caption: str = ""
    height: float = 3.2  # inches
    width: float = 4.3  # two such charts fit across a sheet of paper, and one across a phone


class Section(NamedTuple):
    title: str  # which only a page shows
    blocks: Sequence[Block]
    charts: Sequence[Chart] = ()  # one stands beside the blocks; more stand below them


class Headline(NamedTuple):
    """A headline figure."""

    name: str
    value: str
    remark: str


@dataclass(frozen=True, repr=False)
class Document:
    """The terminal and a notebook show the sections' blocks. A page has the rest too."""

    title: str
    sections: Sequence[Section]
    subtitle: str = ""
    verdict: str = ""
    cards: Sequence[Headline] = ()
    definitions: str = ""  # of the cards' terms
    is_compact: bool = False  # whether it is printed small, to fit one sheet

    def followed_by(self, *sections: Section) -> "Document":
        return replace(self, sections=[*self.sections, *sections])

    def __repr__(self) -> str:
        from separatrix.document.terminal import lines

        return "\n".join(lines([block for section in self.sections for block in section.blocks]))

    def _repr_html_(self) -> str:
        from separatrix.document.page import notebook_html

        return notebook_html(self)
