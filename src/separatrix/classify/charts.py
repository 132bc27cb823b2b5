"""Calibration, the expected cost and the ROC curve."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from separatrix.classify.costs import CostsAndPriors
from separatrix.classify.measures import CalibrationBins, Estimate, as_counts, calibration_bins
from separatrix.document.style import ACCENT, GREY, INK, Bar, bars, label, legend_above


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


def decision_curve(ax: Axes, curve: Any) -> None:
    """`curve` is that of an `Evaluation`."""
    top = curve.max(axis=None)
    ax.plot(curve["model"], color=ACCENT, label="the model", zorder=3)
    ax.plot(curve["treat_all"], color=INK, linestyle="--", linewidth=1, label="treat all")
    ax.axhline(0, color=GREY, linewidth=1, label="treat none")
    ax.set(
        xlim=(0, 1), ylim=(-0.2 * abs(top) - 1e-3, 1.1 * abs(top)), xlabel="threshold", ylabel="net benefit"
    )
    legend_above(ax, 3)


def roc(ax: Axes, rates: np.ndarray, sensitivity: Estimate, specificity: Estimate) -> None:
    """`rates` holds the false and the true positive rates. The model's own threshold is marked."""
    x, y = 1 - specificity.value, sensitivity.value
    ax.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=1)
    ax.plot(*rates, color=ACCENT, clip_on=False, zorder=3)
    ax.hlines(y, 1 - specificity.upper, 1 - specificity.lower, color=INK, linewidth=1, zorder=4)
    ax.vlines(x, sensitivity.lower, sensitivity.upper, color=INK, linewidth=1, zorder=4)
    ax.plot(x, y, "o", color=INK, clip_on=False, zorder=4, label="the model's threshold, with 95% intervals")
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="1 - specificity", ylabel="sensitivity")
    legend_above(ax, 1)
