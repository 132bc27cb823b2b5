"""The charts of a fitted classifier."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from separatrix.classify.costs import CostsAndPriors
from separatrix.classify.measures import CalibrationBins, as_counts, calibration_bins
from separatrix.core.atomic import atomic_write
from separatrix.document.style import ACCENT, GREY, INK, Bar, bars, label, legend_above
from separatrix.kernels.plots import plot_path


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


def calibration(
    ax: Axes,
    probability: np.ndarray,
    positive: np.ndarray,
    weights: np.ndarray,
    costs_priors: CostsAndPriors,
    name: object,
) -> None:
    """The share of the second class, `name`, in the population, in bins of its predicted probability."""
    bins = calibration_bins(probability, positive, as_counts(weights), costs_priors.to_population)
    binned_calibration(ax, bins, name)


def binned_calibration(ax: Axes, bins: CalibrationBins, name: object) -> None:
    _, predicted, observed, low, high = bins
    ax.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=1, label="ideal")
    ax.vlines(predicted, low, high, color=ACCENT, linewidth=1)
    ax.plot(predicted, observed, "o", color=ACCENT, ms=5, clip_on=False, label="observed, with 95% interval")
    top = min(1.0, 1.1 * max(predicted.max(), high.max()))
    ax.set(xlim=(0, top), ylim=(0, top), ylabel="observed share")
    ax.set_xlabel(f"predicted probability of {label(name)}")
    legend_above(ax, 2)


def expected_cost(ax: Axes, cost: float, costs_priors: CostsAndPriors, labels: Sequence[object]) -> None:
    """A model's cost per case in the population, beside that of each constant prediction."""
    losses = (costs_priors.costs * costs_priors.priors)[::-1]
    rows = [Bar(f"Always {label(name)}: {loss:.3g}", loss) for name, loss in zip(labels, losses, strict=True)]
    rows.sort(key=lambda bar: -bar.length)
    what = "error rate" if (costs_priors.costs == 1).all() else "cost per case"
    bars(ax, [*rows, Bar(f"This model: {cost:.3g}", cost, ACCENT)], f"expected {what}")
