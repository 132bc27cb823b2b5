"""The pictures of tuning."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from separatrix.core.atomic import atomic_write
from separatrix.document.style import INK, legend_above


def plot_path(
    path: dict[str, np.ndarray], criterion: str, chosen: tuple[float, float, float], ax: Axes | None
) -> Axes:
    """`chosen` is (gamma, lambda, score)."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    gacv_ax = ax
    if path["gacv"].max() > 3 * path["score"].max():  # on one axis it would flatten the criterion
        gacv_ax = ax.twinx()
        gacv_ax.set(yscale="log", ylabel="GACV (dotted)")
    for gamma in np.unique(path["gamma"]):
        at = np.isnan(path["gamma"]) if math.isnan(gamma) else path["gamma"] == gamma
        label = criterion if math.isnan(gamma) else f"{criterion}, gamma = {gamma:.3g}"
        (line,) = ax.plot(path["lam"][at], path["score"][at], marker=".", label=label)
        if criterion != "gacv":
            gacv_ax.plot(path["lam"][at], path["gacv"][at], ":", marker=".", color=line.get_color())
    if criterion != "gacv":
        ax.plot([], [], ":", color="grey", label="GACV")
    ax.plot(*chosen[1:], "k*", markersize=12, label="chosen")
    scale = "log" if path["score"].max() > 10 * path["score"].min() > 0 else "linear"
    ax.set(xscale="log", yscale=scale, xlabel="lambda", ylabel="score (smaller is better)")
    ax.legend(fontsize="small", loc="best" if gacv_ax is ax else "upper center")
    return ax


def tuning_surface(ax: Axes, model: Any) -> None:
    """The criterion over lambda and gamma. What was not tried stays blank."""
    path = model.path_
    (lams, column), (gammas, row) = (np.unique(path[name], return_inverse=True) for name in ("lam", "gamma"))
    scores = np.full((len(gammas), len(lams)), np.nan)
    scores[row, column] = path["score"]
    ceiling = np.quantile(path["score"], 0.8, method="higher")  # more contrast among good scores
    mesh = ax.pcolormesh(_edges(lams), _edges(gammas), scores, cmap="viridis_r", vmax=ceiling)
    ax.figure.colorbar(mesh, ax=ax, extend="max", label=f"{model.criterion_} score (smaller is better)")
    ax.plot(model.lam_, model.gamma_, "*", ms=13, color=INK, mec="white", mew=0.6, label="chosen")
    ax.set(xscale="log", yscale="log", xlabel="lambda", ylabel="gamma")
    _tick_at(ax.xaxis, lams, 4)
    _tick_at(ax.yaxis, gammas, 8)
    legend_above(ax, 1)


def _tick_at(axis: Axis, values: np.ndarray, most: int) -> None:
    """Put ticks at the candidates only, since the labels of minor ticks would crowd a short axis."""
    ticks = np.unique(values)[:: math.ceil(len(values) / most)]
    axis.set_ticks(ticks, [f"{value:.2g}" for value in ticks])
    axis.set_ticks([], minor=True)


def _edges(values: np.ndarray) -> np.ndarray:
    """Of cells around sorted `values`, on a logarithmic axis."""
    logs = np.log(values)
    half = np.diff(logs).max() / 2 if len(logs) > 1 else 1.0
    return np.exp([logs[0] - half, *(logs[1:] + logs[:-1]) / 2, logs[-1] + half])


def criterion_and_gacv(ax: Axes, model: Any) -> None:
    """Along lambda, at the chosen gamma."""
    at = np.isclose(model.path_["gamma"], model.gamma_, atol=0, equal_nan=True)
    path = {name: values[at] for name, values in model.path_.items()}
    path["gamma"] = np.full(at.sum(), np.nan)  # so that the legend names no gamma
    plot_path(path, model.criterion_, (model.gamma_, model.lam_, model.score_), ax)
    _tick_at(ax.xaxis, path["lam"], 4)
    legend_above(ax, 3)


def save_path_plot(model: Any, path: Path) -> None:
    """The model's `plot_path`, in the format that the file's extension names."""
    figure = Figure(layout="constrained")
    model.plot_path(figure.subplots())
    with atomic_write(path) as stream:
        figure.savefig(stream, format=path.suffix[1:].lower())
