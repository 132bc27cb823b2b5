"""What all charts share: colours that survive colour blindness and a grey printer, and safe labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from separatrix.core.text import label as label

CLASSES = ("#2b7bba", "#e69500")
MARKERS = ("o", "^")
INK, ACCENT, PALE, GREY = "#1c2430", "#17785f", "#a9d8c9", "#a8b0ba"


class Bar(NamedTuple):
    text: str
    length: float
    colour: str = GREY


def number(value: float) -> str:
    return f"{value:,.0f}" if value % 1 == 0 or value >= 1e5 else f"{value:,.6g}"


def bars(ax: Axes, rows: Sequence[Bar], xlabel: str) -> None:
    """Each bar has its text above it, where a narrow figure has room."""
    for place, bar in enumerate(rows):
        ax.barh(place, bar.length, 0.36, color=bar.colour)
        ax.annotate(bar.text, (0, place - 0.18), (4, 3), textcoords="offset points", color=INK)
    ax.set(xlim=(0, 1.03 * max(bar.length for bar in rows) or 1), ylim=(len(rows) - 0.55, -0.75))
    ax.set(yticks=[], xlabel=xlabel)
    ax.locator_params("x", nbins=5)
    plain_ticks(ax.xaxis)
    ax.spines[["top", "right"]].set_visible(False)


def plain_ticks(axis: Any) -> None:
    axis.set_major_formatter(lambda value, _: number(value))


def legend_above(ax: Axes, columns: int) -> None:
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        borderaxespad=0,
        handletextpad=0.4,
        columnspacing=1,
        handlelength=1.4,
    )
    ax.spines[["top", "right"]].set_visible(False)
