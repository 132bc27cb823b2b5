"""What every result and fitted model can do with its document and its record."""

import json
import math
import os
from typing import TYPE_CHECKING, Any

from separatrix.core.atomic import atomic_write
from separatrix.core.errors import InputError
from separatrix.core.replacing import check_replaceable
from separatrix.core.text import listing
from separatrix.core.version import __version__
from separatrix.document.blocks import Chart, Document

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Reported:
    """A subclass composes one document, and one record for JSON, which is a contract."""

    def _document(self, full: bool) -> Document:
        """With `full`, it also has the charts and the details that only a page shows."""
        raise NotImplementedError

    def _record(self) -> dict[str, Any]:
        raise NotImplementedError

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report as one page with its charts. With a `path`, it is also written there."""
        from separatrix.document.page import page_html

        return page_html(self._document(full=True), path)

    def to_json(self, path: str | os.PathLike[str] | None = None) -> str:
        """What the command prints with --json. With a `path`, it is also written there."""
        text = json_text(self._record())
        if path is not None:
            check_replaceable(path, "JSON")
            with atomic_write(path) as stream:
                stream.write(f"{text}\n".encode())
        return text

    def plot(self, chart: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw one of the report's charts, by default the first. A wrong name gets the list of them.

        It returns the axis, so ``.figure.savefig(path)`` saves the picture.
        """
        chosen = self._chart(chart)
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(figsize=(max(6, chosen.width), 1.2 * chosen.height), layout="constrained")[1]
        chosen.draw(ax)
        return ax

    def _chart(self, chart: str | None) -> Chart:
        charts = {each.name: each for part in self._document(full=True).sections for each in part.charts}
        if (chosen := charts.get(chart or next(iter(charts), ""))) is None:
            cure = f"choose one of {listing(list(charts), 30)}" if charts else "it has none"
            raise InputError(f"This report has no chart {chart!r}; {cure}.")
        return chosen


class Result(Reported):
    """A result prints its document, and a notebook shows it."""

    def __str__(self) -> str:
        return str(self._document(full=False))

    def _repr_html_(self) -> str:
        return self._document(full=False)._repr_html_()


def json_text(record: dict[str, Any]) -> str:
    """JSON has no infinity, so that is "+inf" or "-inf"; NaN is null."""

    def plain(value: Any) -> Any:
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, dict):
            return {name: plain(part) for name, part in value.items()}
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        if isinstance(value, float) and not math.isfinite(value):
            return None if math.isnan(value) else f"{value:+}"
        return value

    return json.dumps(plain(record) | {"separatrix": __version__}, default=str)
