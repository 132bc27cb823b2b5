"""A document as HTML: no script, and nothing to fetch. All text is escaped by the templates."""

import io
import os
import re
import warnings
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from separatrix.core.atomic import atomic_write
from separatrix.core.replacing import check_replaceable
from separatrix.core.text import harmless
from separatrix.core.version import __version__
from separatrix.document.blocks import Chart, Document

_PHRASE = re.compile(r"(?<!\S)(\S{1,12} = \S{1,12}|--[a-z-]{1,16}|\S{1,12}-\d\S{0,8})(?!\S)")
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "separatrix", "font.size": 10}


def page_html(document: Document, path: str | os.PathLike[str] | None = None) -> str:
    """The whole page, which is also written to `path` if there is one."""
    text = _environment().get_template("page.html").render(page=document, version=__version__)
    if path is not None:
        check_replaceable(path, "report")
        with atomic_write(path) as stream:
            stream.write(text.encode(errors="backslashreplace"))
    return text


def notebook_html(document: Document) -> str:
    return _environment().get_template("notebook.html").render(page=document)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("separatrix.document", "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"phrased": _phrased, "svg": _svg}
    environment.tests["a"] = lambda block, kind: type(block).__name__ == kind
    return environment


def _svg(chart: Chart) -> Markup:
    """Its labels stay text, in the reader's fonts, so a glyph that matplotlib lacks is no loss."""
    import matplotlib.style
    from matplotlib.figure import Figure

    stream = io.StringIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure((chart.width, chart.height), layout="constrained")
        chart.draw(figure.subplots())
        figure.savefig(stream, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    text = stream.getvalue()
    return Markup(text[text.index("<svg") :])


def _phrased(text: str) -> Markup:
    """No line breaks inside "y = 1", "--time-limit" or "4.7e-05"."""
    parts = _PHRASE.split(harmless(text))
    return Markup().join(Markup("<span>%s</span>") % part if k % 2 else part for k, part in enumerate(parts))


def _shown(value: Any) -> Any:
    return value if isinstance(value, Markup) else harmless(str(value))
