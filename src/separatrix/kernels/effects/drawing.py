"""The picture of an effect: a curve in its band, a dot for each level, or a map of a pair."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from separatrix.core.text import label
from separatrix.kernels.additive.variables import Variable
from separatrix.kernels.effects.effects import Effect, Effects, shown_values

MOST_PANELS, MOST_CURVES, MOST_LEVELS = 12, 6, 20
_GUIDE: dict[str, Any] = {"color": "0.65", "linewidth": 0.8, "zorder": 0}


def plot_effects(effects: Effects, terms: Any) -> Figure:
    import matplotlib.pyplot as plt

    if terms is None or not len(terms := [terms] if np.isscalar(terms) else terms):
        terms = effects.ranking().index[:MOST_PANELS]
    shown = [effects.effect(term) for term in terms]
    columns = 2 if len(shown) == 4 else min(len(shown), 3)
    rows, limits = math.ceil(len(shown) / columns), common_limits(shown)
    figure = plt.figure(figsize=(3.8 * columns, 2.9 * rows + 0.3), layout="constrained")
    for place, effect in enumerate(shown, 1):
        draw_effect(figure.add_subplot(rows, columns, place), effect, limits)
    first, second = map(label, effects.classes)
    figure.suptitle(f"Log odds of {second} against {first}, with 95% bands", fontsize="medium")
    return figure


def common_limits(effects: Sequence[Effect]) -> tuple[float, float]:
    """One scale for all, so that sizes compare. A band is cut off where it would flatten the effects."""
    low, high = min(e.value.min() for e in effects), max(e.value.max() for e in effects)
    room = max((high - low) / 3, 1.0)
    low = max(min(e.lower.min() for e in effects), low - room)
    high = min(max(e.upper.max() for e in effects), high + room)
    margin = 0.05 * (high - low) or 0.5
    return float(low - margin), float(high + margin)


def draw_effect(ax: Axes, effect: Effect, limits: tuple[float, float]) -> None:
    series = np.stack([effect.value, effect.lower, effect.upper])
    if len(effect.variables) == 1:
        draw_series(ax, effect.variables[0], series[None], limits, "effect on the log odds")
        return
    along, across = effect.variables
    if len(along.grid) < len(across.grid):
        along, across, series = across, along, series.transpose(0, 2, 1)
    if len(across.grid) > MOST_CURVES:
        _draw_map(ax, along, across, series[0], max(map(abs, limits)))
    else:
        draw_series(ax, along, series.transpose(2, 0, 1), limits, "added effect of the pair", _texts(across))
        if legend := ax.get_legend():
            legend.set_title(label(across.name))


def draw_series(
    ax: Axes,
    variable: Variable,
    series: np.ndarray,
    limits: tuple[float, float],
    measure: str,
    names: Sequence[str] = (),
) -> None:
    """`series` is (curves, 3, points): each one's value, and its lower and upper ends."""
    ax.spines[["top", "right"]].set_visible(False)
    if variable.labels:
        handles = _draw_levels(ax, variable, series)
        ax.set(xlim=limits, xlabel=measure)
    else:
        handles = _draw_curves(ax, variable, series)
        ax.set(ylim=limits, ylabel=measure)
    if len(names) > 1:
        ax.legend(handles, names, fontsize="small", framealpha=0.6)


def _draw_curves(ax: Axes, variable: Variable, series: np.ndarray) -> list[Any]:
    handles: list[Any] = []
    x = variable.grid[:, 0]
    gap = 0.1 * np.diff(x).min() if len(x) > 1 else 0.0
    for k, (value, lower, upper) in enumerate(series):
        if variable.is_continuous:
            handles += ax.plot(x, value)
            ax.fill_between(x, lower, upper, color=handles[-1].get_color(), alpha=0.2, linewidth=0)
        else:
            at = x + gap * (k - (len(series) - 1) / 2)
            handles.append(ax.errorbar(at, value, [value - lower, upper - value], fmt="o:", ms=4, lw=1))
    if (ticks := variable.percentiles) is not None:
        foot = np.full(len(ticks), 0.015)
        ax.plot(ticks, foot, "|", color="0.3", ms=5, mew=0.6, transform=ax.get_xaxis_transform())
    ax.axhline(0, **_GUIDE)
    _scale(ax.xaxis, variable)
    ax.margins(x=0.02 if variable.is_continuous else 0.4 / len(x))
    return handles


def _draw_levels(ax: Axes, variable: Variable, series: np.ndarray) -> list[Any]:
    """Of many levels, the furthest from 0 on either side."""
    levels, title = np.arange(len(variable.labels)), label(variable.name, 24)
    if len(levels) > MOST_LEVELS:
        order = np.argsort(-series[0, 0], kind="stable")
        levels = np.r_[order[: MOST_LEVELS // 2], order[-MOST_LEVELS // 2 :]]
        title += f": {MOST_LEVELS} of {len(order):,}"
    handles = []
    for k, (value, lower, upper) in enumerate(series[:, :, levels]):
        at = np.arange(len(levels)) + 0.6 * (k - (len(series) - 1) / 2) / len(series)
        handles.append(ax.errorbar(value, at, xerr=[value - lower, upper - value], fmt="o", ms=4, lw=1))
    ax.axvline(0, **_GUIDE)
    size = "x-small" if len(levels) > 10 else "small"
    ax.set_yticks(range(len(levels)), [_texts(variable)[k] for k in levels], fontsize=size)
    ax.set(ylim=(len(levels) - 0.5, -0.5), ylabel=title)
    return handles


def _draw_map(ax: Axes, along: Variable, across: Variable, values: np.ndarray, reach: float) -> None:
    if along.labels and not across.labels:  # names read best on the vertical axis
        along, across, values = across, along, values.T
    x, y = (np.arange(len(each.grid)) if each.labels else each.grid[:, 0] for each in (along, across))
    mesh = ax.pcolormesh(x, y, values.T, cmap="RdBu_r", vmin=-reach, vmax=reach, rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label="added effect of the pair")
    if along.is_continuous and across.is_continuous and np.ptp(values) > 0.02 * reach:
        ax.clabel(ax.contour(x, y, values.T, 6, colors="0.3", linewidths=0.6), fontsize="x-small")
    for axis, variable, places in ((ax.xaxis, along, x), (ax.yaxis, across, y)):
        if variable.labels:
            step, turn = math.ceil(len(places) / MOST_LEVELS), 90 * (axis is ax.xaxis)
            axis.set_ticks(places[::step], _texts(variable)[::step], fontsize="x-small", rotation=turn)
            axis.set_label_text(label(variable.name))
        else:
            _scale(axis, variable)
            if variable.is_continuous:
                (ax.set_xlim if axis is ax.xaxis else ax.set_ylim)(places[0], places[-1])


def _scale(axis: Any, variable: Variable) -> None:
    """A long tail is drawn in as it was for the fit."""
    x, warp, title = variable.grid[:, 0], variable.warp, label(variable.name)
    if variable.kind == "date":  # matplotlib counts days from 1970 too
        axis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
        axis.set_major_formatter(ConciseDateFormatter(locator))
    elif not variable.is_continuous:
        if len(x) < 3 or np.diff(x).min() > np.ptp(x) / 12:
            axis.set_ticks(x, _texts(variable))
    elif warp is not None and warp.bends(x):
        getattr(axis.axes, f"set_{axis.axis_name}scale")("function", functions=(warp, warp.inverse))
        even = warp.between(x[0], x[-1], 6)
        digits = -np.floor(np.log10(np.gradient(even) / 2)).astype(int)
        ticks = np.unique([round(at, places) + 0.0 for at, places in zip(even, digits, strict=True)])
        ticks = ticks[(ticks >= x[0]) & (ticks <= x[-1])]
        written = EngFormatter(sep="") if np.abs(x).max() >= 1e4 else "{:,g}".format
        axis.set_ticks(ticks, [written(tick) for tick in ticks])
        title += " (tail drawn in)"
    else:
        axis.axes.locator_params(axis.axis_name, nbins=5)
    axis.set_label_text(title)


def _texts(variable: Variable) -> list[str]:
    values = shown_values(variable)
    if variable.kind == "number":
        return [f"{value:,.6g}" for value in values]
    return [label(str(value).removesuffix("T00:00:00"), 22) for value in values]
