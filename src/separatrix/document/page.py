"""A report as one HTML file: no script, and nothing to fetch. All text is escaped by the template."""

import io
import os
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib.style
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from separatrix.core.atomic import atomic_write
from separatrix.core.replacing import check_replaceable
from separatrix.core.text import harmless
from separatrix.core.version import __version__

WIDTH = 4.3  # inches: two charts fit across a sheet of paper, and one across a phone
_PHRASE = re.compile(r"(?<!\S)(\S{1,12} = \S{1,12}|--[a-z-]{1,16})(?!\S)")
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "separatrix", "font.size": 10}


@dataclass(frozen=True)
class Chart:
    draw: Callable[[Axes], object]
    caption: str
    height: float = 3.2

    def svg(self) -> Markup:
        """Its labels stay text, in the reader's fonts, so a glyph that matplotlib lacks is no loss."""
        stream = io.StringIO()
        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            figure = Figure((WIDTH, self.height), layout="constrained")
            self.draw(figure.subplots())
            figure.savefig(
                stream, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
            )
        text = stream.getvalue()
        return Markup(text[text.index("<svg") :])


class TableBlock(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    wraps: bool = False  # whether the last column holds running text


class Code(NamedTuple):
    lines: Sequence[str]


class Bullets(NamedTuple):
    items: Sequence[str]


class Folded(NamedTuple):
    """Long matter, which opens on a click."""

    summary: str
    blocks: Sequence["Block"]


class SideBySide(NamedTuple):
    left: Sequence["Block"]
    right: Sequence["Block"]


Block = str | TableBlock | Code | Bullets | Folded | SideBySide


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]
    charts: Sequence[Chart] = ()  # one stands beside the blocks; more stand below them


class Card(NamedTuple):
    """A headline figure."""

    name: str
    value: str
    remark: str


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    verdict: str
    cards: Sequence[Card]
    sections: Sequence[Section]
    is_compact: bool = False  # whether it is printed small, to fit one sheet
    definitions: str = ""  # of the cards' terms

    def save(self, path: str | os.PathLike[str]) -> None:
        environment = Environment(
            loader=PackageLoader("separatrix.document", "."),
            autoescape=True,
            undefined=StrictUndefined,
            finalize=_shown,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters["phrased"] = _phrased
        environment.tests["a"] = lambda block, kind: type(block).__name__ == kind
        text = environment.get_template("page.html").render(page=self, version=__version__)
        check_replaceable(path, "report")
        with atomic_write(path) as stream:
            stream.write(text.encode(errors="backslashreplace"))


def _phrased(text: str) -> Markup:
    """No line breaks inside "y = 1" or "--time-limit"."""
    parts = _PHRASE.split(harmless(text))
    return Markup().join(Markup("<span>%s</span>") % part if k % 2 else part for k, part in enumerate(parts))


def _shown(value: Any) -> Any:
    return value if isinstance(value, Markup) else harmless(str(value))
