"""A regression's charts: the forest plot of its table, and survival curves."""

import math
import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from separatrix.document.style import ACCENT, CLASSES, GREY, INK, label, legend_above
from separatrix.regression.tables import NOT_CONVERGED, PENALTY, REFERENCE
from separatrix.regression.views import ratio_texts

FARTHEST = math.log(1e5)  # one wide interval must not flatten the others
COLOURS = (ACCENT, *CLASSES, INK)
WIDEST_NAME = 32  # characters on a line
AXIS_WIDTH = 30  # in digits


def is_clipped(rows: pd.DataFrame) -> bool:
    return bool((rows[["coef_lower", "coef_upper"]].abs() > FARTHEST).any(axis=None))


def size(rows: pd.DataFrame) -> tuple[float, float]:
    """The chart's height and width, in inches."""
    names = [name.splitlines() or [""] for name in _names(rows)]
    widest = max(len(line) for name in names for line in name) + max(map(len, _numbers(rows)))
    return 0.9 + max(0.3, 0.17 * max(map(len, names))) * len(rows), 2.9 + 0.075 * widest


def draw(ax: Axes, rows: pd.DataFrame, ratio: str, level: str) -> None:
    """`rows` are from `Regression.table`. Positions are logarithms, since a ratio may overflow."""
    values = rows[["coef", "coef_lower", "coef_upper"]].to_numpy()
    seen = np.append(values[~np.isnan(values)], 0.0)
    finite = seen[np.isfinite(seen)].clip(-FARTHEST, FARTHEST)
    margin = 0.06 * (np.ptp(finite) or 1)
    low = finite.min() - margin * (1 + 3 * np.isneginf(seen).any())
    high = finite.max() + margin * (1 + 3 * np.isposinf(seen).any())
    ax.axvline(0, color=GREY, linestyle="--", linewidth=1)
    for place, ((coef, lower, upper), note) in enumerate(zip(values, rows["note"], strict=True)):
        if note == REFERENCE:
            ax.plot(0, place, "s", color=GREY, markersize=5)
            continue
        if note == NOT_CONVERGED:
            ax.annotate(note, (high, place), ha="right", va="center", color=INK, fontsize=8)
        ax.plot(np.clip([lower, upper], low, high), [place] * 2, color=ACCENT, linewidth=1.6)
        for is_beyond, edge, arrow in ((lower < -FARTHEST, low, "<"), (upper > FARTHEST, high, ">")):
            if is_beyond:
                ax.plot(
                    [edge, np.clip(lower if arrow == ">" else upper, low, high)], [place] * 2, color=ACCENT
                )
                ax.plot(edge, place, arrow, color=ACCENT, clip_on=False)
        if low <= coef <= high:
            ax.plot(coef, place, "o", color=ACCENT, markerfacecolor="white" if note == PENALTY else ACCENT)
    ticks = _ticks(low, high)
    ax.set_xticks(np.log(ticks), list(map(_tick_text, ticks)))
    ax.set_yticks(range(len(rows)), _names(rows))
    numbers = ax.secondary_yaxis("right")
    numbers.set_ticks(range(len(rows)), _numbers(rows))
    numbers.tick_params(length=0, pad=8)
    numbers.spines["right"].set_visible(False)
    ax.annotate(
        f"{ratio} ({level} CI)", (1, 1), (8, 0), "axes fraction", "offset points", va="bottom", color=INK
    )
    ax.set(xlim=(low, high), ylim=(len(rows) - 0.4, -0.6), xlabel=ratio)
    ax.tick_params(axis="y", length=0, pad=8)
    ax.spines[["top", "right", "left"]].set_visible(False)


def draw_curves(ax: Axes, curves: pd.DataFrame) -> None:
    """`curves` are from `Regression.survival`."""
    for at, (name, curve) in enumerate(curves.groupby(level=0, sort=False)):
        times, colour = curve.index.get_level_values(1), COLOURS[at % len(COLOURS)]
        style = ["-", "--", ":"][at % 3]
        ax.fill_between(times, curve["lower"], curve["upper"], step="post", color=colour, alpha=0.15, lw=0)
        ax.step(times, curve["survival"], where="post", color=colour, ls=style, label=f" {label(name, 40)}")
    ax.set(xlabel="time", ylabel="survival", ylim=(0, 1.02), xmargin=0)
    if len(ax.lines) > 1:
        legend_above(ax, 2)


def _names(rows: pd.DataFrame) -> list[str]:
    return [
        "\n".join(label(line, 2 * WIDEST_NAME**2) for line in textwrap.wrap(name, WIDEST_NAME))
        for name in rows.index
    ]


def _numbers(rows: pd.DataFrame) -> list[str]:
    lines = rows[["coef", "coef_lower", "coef_upper", "note"]].itertuples(index=False)
    return [note if note == REFERENCE else "{} ({})".format(*ratio_texts(*logs)) for *logs, note in lines]


def _ticks(low: float, high: float) -> np.ndarray:
    """At most five round ratios, 1 among them, whose labels do not touch."""
    if high - low < math.log(5):
        ends = math.exp(low), math.exp(high)
        choices = [np.array(MaxNLocator(n, steps=[1, 2, 5, 10]).tick_values(*ends)) for n in (4, 3, 2)]
        choices = [ticks[(ends[0] <= ticks) & (ticks <= ends[1])] for ticks in choices]
    else:
        choices = [
            base ** np.arange(math.ceil(low / math.log(base)), math.floor(high / math.log(base)) + 1)
            for base in (2.0, 4.0, 10.0, 1e2, 1e3, 1e4, 1e5)
        ]
    for ticks in choices:
        widths = np.array([len(_tick_text(tick)) for tick in ticks])
        room = AXIS_WIDTH * np.diff(np.log(ticks)) / (high - low)
        if len(ticks) <= 5 and (room >= (widths[1:] + widths[:-1]) / 2 + 1).all():
            break
    return ticks


def _tick_text(tick: float) -> str:
    return f"{tick:,.6g}"
