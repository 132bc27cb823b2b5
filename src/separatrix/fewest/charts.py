"""The charts of a linear rule and of its bounds. None draws more than a few thousand marks."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from separatrix.document.style import (
    ACCENT,
    CLASSES,
    INK,
    MARKERS,
    PALE,
    Bar,
    bars,
    label,
    legend_above,
    number,
    plain_ticks,
)
from separatrix.fewest.results import ErrorBounds

MOST_DOTS = 400  # more rows make a histogram
MOST_POINTS = 1000  # of each class, in the plane
BINS = 44
MOST_STEPS = 300


@dataclass(frozen=True)
class ClassifiedRows:
    """Arrays of shape (rows,), and what the two classes are called. Rows of weight zero are not drawn."""

    positive: np.ndarray
    wrong: np.ndarray
    weights: np.ndarray
    labels: tuple[object, object]

    def of_class(self, side: int) -> np.ndarray:
        return np.flatnonzero((self.positive == side) & (self.weights > 0))


def along_direction(ax: Axes, rows: ClassifiedRows, sums: np.ndarray, cut: float) -> None:
    """The second class above, the first below. The rule predicts the second where `sums > cut`."""
    members = [rows.of_class(0), rows.of_class(1)]
    present, quantity = np.concatenate(members), "sum of the rule's terms"
    if abs(cut) > 1000 * np.ptp(sums[present]) > 0:  # the ticks would differ only in their last digits
        sums, cut, quantity = sums - cut, 0.0, f"{quantity}, less its threshold"
    edges = _edges([sums[at] for at in members], cut)
    shown = np.clip(sums, edges[0], edges[-1])
    bins = np.clip(np.searchsorted(edges, sums) - 1, 0, len(edges) - 2)
    as_dots = len(present) <= MOST_DOTS and np.ptp(rows.weights[present]) == 0
    for side, at in enumerate(members):
        if as_dots:
            _dots(ax, shown[at], bins[at], rows.wrong[at], side)
        else:
            _histogram(ax, edges, bins[at], rows.weights[at], rows.wrong[at], side)
        wrong, total = rows.weights[at] @ rows.wrong[at], rows.weights[at].sum()
        ax.text(
            edges[0],
            1.17 if side else -1.17,
            f"{label(rows.labels[side])}: {number(wrong)} of {number(total)} wrong",
            va="center",
            color=INK,
        )
    ax.plot([cut, cut], [-1.04, 1.04], color=INK, linewidth=1.2, label=f"the cut, at {cut + 0.0:.6g}")
    if as_dots:
        _rings(ax, [], [], "misclassified")
    else:
        ax.fill_between([], [], color=INK, label="misclassified")
        ax.set_ylabel("each class to its own scale")
    beyond = np.count_nonzero(shown[present] != sums[present])
    note = f"\n({beyond:,} far out, drawn at the ends)" if beyond else ""
    ax.set(ylim=(-1.32, 1.32), yticks=[], xlabel=quantity + note)
    ax.locator_params("x", nbins=6)
    ax.spines["left"].set_visible(False)
    legend_above(ax, 2)


def _edges(classes: list[np.ndarray], cut: float) -> np.ndarray:
    """Bins that have the cut as an edge, and span the bulk of each class."""
    bulk = np.array([np.quantile(sums, [0, 0.02, 0.98, 1]) for sums in classes if len(sums)])
    low, high = min(bulk[:, 1].min(), cut), max(bulk[:, 2].max(), cut)
    reach = 0.35 * (high - low) or np.inf
    low, high = max(low - reach, min(bulk.min(), cut)), min(high + reach, max(bulk.max(), cut))
    width = (high - low) / BINS or 1.0
    return cut + width * np.arange(
        np.floor((low - cut) / width - 0.01), np.ceil((high - cut) / width + 0.01) + 1
    )


def _dots(ax: Axes, x: np.ndarray, bins: np.ndarray, wrong: np.ndarray, side: int) -> None:
    """The rows of one bin are stacked about the middle of their class's half of the chart."""
    order = np.argsort(bins, kind="stable")
    rank = np.empty(len(x))
    rank[order] = np.arange(len(x)) - np.searchsorted(bins[order], bins[order])
    fan = np.ceil(rank / 2) * np.where(rank % 2, 1, -1)
    y = side - 0.5 + fan * min(0.1, 0.42 / np.abs(fan).max(initial=1))
    ax.scatter(x, y, (20, 28)[side], CLASSES[side], marker=MARKERS[side], linewidths=0, alpha=0.85)
    _rings(ax, x[wrong], y[wrong])


def _histogram(
    ax: Axes, edges: np.ndarray, bins: np.ndarray, weights: np.ndarray, wrong: np.ndarray, side: int
) -> None:
    """Each class has its own vertical scale, so that a rare one shows."""
    heights, errors = (np.bincount(bins, w, len(edges) - 1) for w in (weights, weights * wrong))
    unit = (1 if side else -1) / (heights.max() or 1)
    ax.stairs(unit * heights, edges, fill=True, color=CLASSES[side])
    ax.stairs(unit * errors, edges, fill=True, color=INK)
    ax.axhline(0, color="white", linewidth=0.6)


def _rings(ax: Axes, x: object, y: object, name: str | None = None, size: float = 7.5) -> None:
    ax.plot(np.asarray(x), np.asarray(y), "o", ms=size, mfc="none", mec=INK, mew=size / 8, label=name)


def plane(
    ax: Axes, rows: ClassifiedRows, X: np.ndarray, names: tuple[str, ...], coef: np.ndarray, cut: float
) -> None:
    """The points of two columns, and the line `X @ coef = cut` between the two predictions."""
    rng, members = np.random.default_rng(0), [rows.of_class(0), rows.of_class(1)]
    drawn = [rng.choice(at, MOST_POINTS, replace=False) if len(at) > MOST_POINTS else at for at in members]
    every, total = np.concatenate(drawn), sum(map(len, members))
    small = len(every) > MOST_DOTS
    for side, at in enumerate(drawn):
        name, size = f" {label(rows.labels[side])}", 2.8 if small else 5 + side  # legends skip a leading _
        ax.plot(*X[at].T, MARKERS[side], color=CLASSES[side], ms=size, mew=0, alpha=0.85, label=name)
    errors = X[every[rows.wrong[every]]]
    _rings(ax, errors[:, 0], errors[:, 1], "misclassified", 4.2 if small else 9)

    xlim, ylim = ax.get_xlim(), ax.get_ylim()
    x, y = np.meshgrid(xlim, ylim)
    corners = coef[0] * x + coef[1] * y - cut  # contours interpolate linearly, so four corners are exact
    reach = 2 * np.abs(corners).max() or 1.0
    ax.contourf(x, y, corners, [-reach, 0, reach], colors=CLASSES, alpha=0.09)
    if corners.min() < 0 < corners.max():
        ax.contour(x, y, corners, [0], colors=INK, linewidths=1.2)
    note = f"\n(at most {MOST_POINTS:,} rows of each class, at random)" if len(every) < total else ""
    ax.set(xlim=xlim, ylim=ylim, xlabel=label(names[0]) + note, ylabel=label(names[1]))
    ax.locator_params(nbins=6)
    legend_above(ax, 3 if sum(len(label(name)) for name in rows.labels) < 17 else 1)


def history(ax: Axes, result: ErrorBounds) -> None:
    moves = np.array(result.history, float)
    moves[0, 0] = 0
    moves = moves[: np.argmax(np.r_[moves[:-1, 1] >= moves[:-1, 2], True]) + 1]  # until the bounds meet
    moments = np.linspace(moves[0, 0], moves[-1, 0], MOST_STEPS)
    kept = np.unique([0, *(np.searchsorted(moves[:, 0], moments, "right") - 1)])
    seconds, lower, upper = moves[kept].T
    ax.fill_between(seconds, lower, upper, step="post", color=PALE, alpha=0.45, linewidth=0)
    for bound, colour, name in ((upper, INK, "best found"), (lower, ACCENT, "proved at least")):
        text = f"{name}: {number(bound[-1])}"
        ax.step(
            seconds, bound, "o-", where="post", color=colour, markevery=[-1], ms=4, clip_on=False, label=text
        )
    ax.set(xlabel="seconds", ylabel="errors" if result.quantity == "n_co" else "to remove")
    ax.set(xlim=(0, None), ylim=(0, 1.05 * upper.max() or 1))
    ax.locator_params(nbins=5)
    ax.locator_params("y", integer=isinstance(result.upper, int))
    plain_ticks(ax.yaxis)
    legend_above(ax, 1 if len(number(result.upper)) > 5 else 2)


def by_size(ax: Axes, results: list[ErrorBounds]) -> None:
    """At size 0 the rule always names the larger class."""
    sizes = [0, *(result.max_features or 0 for result in results)]
    lower, upper = np.array([(results[0].baseline,) * 2, *((r.lower, r.upper) for r in results)], float).T
    is_proved = all(result.is_optimal for result in results)
    ax.plot(sizes, upper, "o-", color=INK, ms=4, label="fewest, proved" if is_proved else "best found")
    if not is_proved:
        ax.fill_between(sizes, lower, upper, color=PALE, alpha=0.45, linewidth=0)
        ax.plot(sizes, lower, "o-", color=ACCENT, ms=4, label="proved at least")
    ax.set(xlabel="columns in the rule, at most", ylabel="errors on these rows", xticks=sizes)
    ax.set(ylim=(0, 1.05 * upper.max() or 1))
    plain_ticks(ax.yaxis)
    legend_above(ax, 2)


def baselines(ax: Axes, result: ErrorBounds, logistic: float | None) -> None:
    rows = [Bar(f"Always the larger class: {number(result.baseline)}", result.baseline)]
    if logistic is not None:
        rows.append(Bar(f"Logistic regression, cut at 0.5: {number(logistic)}", logistic))
    kind = "linear rule" if result.max_features is None else f"{result.max_features}-column rule"
    if result.is_optimal:
        rows.append(Bar(f"The best {kind}, proved: {number(result.upper)}", result.upper, ACCENT))
    else:
        rows.append(Bar(f"The best {kind} found: {number(result.upper)}", result.upper, ACCENT))
        rows.append(Bar(f"No {kind} makes fewer than {number(result.lower)}", result.lower, PALE))
    bars(ax, rows, "errors on these data")
