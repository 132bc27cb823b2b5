"""The picture of a tuning path."""

import math

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes


def plot_path(
    path: dict[str, np.ndarray], criterion: str, chosen: tuple[float, float, float], ax: Axes | None
) -> Axes:
    """`chosen` is (gamma, lambda, score)."""
    if ax is None:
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
