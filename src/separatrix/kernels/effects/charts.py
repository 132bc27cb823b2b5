"""The charts of what a kernel model has learnt: an additive one's effects, another's partial dependence."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from separatrix.document.style import ACCENT, CLASSES, INK, label
from separatrix.kernels.additive.variables import Variable
from separatrix.kernels.effects.drawing import draw_effect, draw_series
from separatrix.kernels.effects.effects import Effect

_COLOURS = (ACCENT, CLASSES[1], CLASSES[0], "#cc79a7", INK, "#d55e00", "#56b4e9", "#8c6d31")


def effect(ax: Axes, effect: Effect, limits: tuple[float, float]) -> None:
    ax.set_prop_cycle(color=_COLOURS)
    draw_effect(ax, effect, limits)


def dependence(
    ax: Axes,
    variable: Variable,
    probabilities: np.ndarray,
    labels: Sequence[object],
    limits: tuple[float, float],
) -> None:
    """`probabilities` has a row for each of `labels`."""
    ax.set_prop_cycle(color=_COLOURS)
    names = [label(name, 20) for name in labels]
    draw_series(ax, variable, np.repeat(probabilities[:, None], 3, axis=1), limits, "mean probability", names)
    (ax.xaxis if variable.labels else ax.yaxis).set_major_formatter(PercentFormatter(1))


def height(variables: Sequence[Variable]) -> float:
    """In inches, with room for a factor's levels."""
    return float(np.clip(0.9 + 0.17 * max(len(each.labels) for each in variables), 2.6, 4))
