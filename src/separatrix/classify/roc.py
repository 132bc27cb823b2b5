"""The ROC curve."""

import numpy as np
from matplotlib.axes import Axes

from separatrix.classify.measures import Estimate
from separatrix.document.style import ACCENT, GREY, INK, legend_above


def curve(ax: Axes, rates: np.ndarray, sensitivity: Estimate, specificity: Estimate) -> None:
    """`rates` holds the false and the true positive rates. The model's own threshold is marked."""
    x, y = 1 - specificity.value, sensitivity.value
    ax.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=1)
    ax.plot(*rates, color=ACCENT, clip_on=False, zorder=3)
    ax.hlines(y, 1 - specificity.upper, 1 - specificity.lower, color=INK, linewidth=1, zorder=4)
    ax.vlines(x, sensitivity.lower, sensitivity.upper, color=INK, linewidth=1, zorder=4)
    ax.plot(x, y, "o", color=INK, clip_on=False, zorder=4, label="the model's threshold, with 95% intervals")
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="1 - specificity", ylabel="sensitivity")
    legend_above(ax, 1)
