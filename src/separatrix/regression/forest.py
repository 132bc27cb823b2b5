"""The forest plot of a regression's table."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from separatrix.document.style import ACCENT, GREY, INK, label
from separatrix.regression.tables import NOT_CONVERGED, PENALTY, REFERENCE

FARTHEST = math.log(1e5)  # one wide interval must not flatten the others
LONGEST_NAME = 24


def is_clipped(rows: pd.DataFrame) -> bool:
    return bool((rows[["coef_lower", "coef_upper"]].abs() > FARTHEST).any(axis=None))


def draw(ax: Axes, rows: pd.DataFrame, ratio: str) -> None:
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
    ax.set_xticks(np.log(ticks), [f"{tick:,.6g}" for tick in ticks])
    ax.set_yticks(range(len(rows)), [label(name, LONGEST_NAME) for name in rows.index])
    ax.set(xlim=(low, high), ylim=(len(rows) - 0.4, -0.6), xlabel=ratio)
    ax.tick_params(axis="y", length=0, pad=8)
    ax.spines[["top", "right", "left"]].set_visible(False)


def _ticks(low: float, high: float) -> np.ndarray:
    """At most five round ratios, 1 among them."""
    if high - low < math.log(5):
        ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(math.exp(low), math.exp(high))
        return np.array([tick for tick in ticks if math.exp(low) <= tick <= math.exp(high)])
    for base in (2, 4, 10, 100, 1000):
        powers = np.arange(math.ceil(low / math.log(base)), math.floor(high / math.log(base)) + 1)
        if len(powers) <= 5:
            break
    return float(base) ** powers
