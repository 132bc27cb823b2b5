"""The terms of an additive model, and their features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from separatrix.kernels.additive.curves import Curve, learn_curve
from separatrix.kernels.additive.variables import Variable, distinct_values, varies
from separatrix.kernels.solver.functions import blocks

LEAST_PER_CURVE, MOST_PER_CURVE = 3, 24
PER_PAIR = 3  # a pair has this many times a curve's features, and more if its factors need them


@dataclass(frozen=True, eq=False)
class Linear:
    """(x - shift) @ map: for a factor, a column with two values, or several columns of one term."""

    shift: np.ndarray  # (columns,)
    map: np.ndarray  # (columns, features)

    @property
    def size(self) -> int:
        return self.map.shape[1]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (x - self.shift) @ self.map


@dataclass(frozen=True, eq=False)
class Main:
    variable: Variable
    features: Curve | Linear

    @property
    def size(self) -> int:
        return self.features.size

    @property
    def straight(self) -> int:
        """How many features, the first ones, do not bend."""
        return 1 if isinstance(self.features, Curve) else self.size

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return self.features(X[:, self.variable.columns])


@dataclass(frozen=True, eq=False)
class Pair:
    """Products of the features of two main terms, less their means."""

    mains: tuple[int, int]
    factors: np.ndarray  # (2, features): which feature of each main term
    means: np.ndarray
    straight: int

    @property
    def size(self) -> int:
        return len(self.means)

    def features(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return first[:, self.factors[0]] * second[:, self.factors[1]] - self.means


class Parts(NamedTuple):
    """What has its own smoothing parameter: each term's straight features, and those that bend."""

    term: np.ndarray
    bends: np.ndarray
    sizes: np.ndarray

    def ridge(self, log_C: np.ndarray) -> np.ndarray:
        """The penalty's diagonal."""
        return np.r_[0.0, np.repeat(np.exp(-log_C), self.sizes)]

    @property
    def starts(self) -> np.ndarray:
        return 1 + np.cumsum(self.sizes) - self.sizes

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Sums over each part's features, along the last axis."""
        return np.add.reduceat(values, self.starts, axis=-1)


@dataclass(frozen=True, eq=False)
class Basis:
    mains: tuple[Main, ...]
    pairs: tuple[Pair, ...]

    @property
    def terms(self) -> tuple[Main | Pair, ...]:
        return *self.mains, *self.pairs

    @property
    def names(self) -> list[str]:
        names = [main.variable.name for main in self.mains]
        return names + [":".join(names[k] for k in pair.mains) for pair in self.pairs]

    @cached_property
    def spans(self) -> list[slice]:
        """Where each term's features are. The constant comes first."""
        ends = accumulate((term.size for term in self.terms), initial=1)
        return [slice(*span) for span in pairwise(ends)]

    @cached_property
    def parts(self) -> Parts:
        sizes = np.array([(term.straight, term.size - term.straight) for term in self.terms])
        term, bends = np.nonzero(sizes)
        return Parts(term, bends > 0, sizes[term, bends])

    @property
    def size(self) -> int:
        return self.spans[-1].stop

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """Z, of shape (rows, size)."""
        Z = np.empty((len(X), self.size), order="F")
        Z[:, 0] = 1
        for main, span in zip(self.mains, self.spans, strict=False):
            for run in blocks(len(X), main.size, 1 << 16):  # transposing is quick within the cache
                Z[run, span] = main(X[run])
        for pair, span in zip(self.pairs, self.spans[len(self.mains) :], strict=True):
            Z[:, span] = pair.features(*(Z[:, self.spans[k]] for k in pair.mains))
        return Z


def curve_size(rows: int) -> int:
    """A curve's features grow as rows^(2/9), which keeps up with a cubic smoothing spline's freedom."""
    return int(np.clip(2.5 * rows ** (2 / 9), 6, MOST_PER_CURVE))


def learn_basis(
    X: np.ndarray, w: np.ndarray, variables: Sequence[Variable], pairs: Sequence[tuple[int, int]], size: int
) -> Basis:
    """Features with mean 0 over the rows, and at most `size` for a curve. The variables are surveyed."""
    shares = w / w.sum()
    mains = tuple(Main(each, _learn_features(each, X[:, each.columns], shares, size)) for each in variables)
    return Basis(mains, tuple(_learn_pair(mains, pair, X, shares, size) for pair in pairs))


def _learn_features(variable: Variable, x: np.ndarray, shares: np.ndarray, size: int) -> Curve | Linear:
    if variable.warp is not None:
        return learn_curve(variable.warp, *distinct_values(x, shares), size)
    means = x[0] + shares @ (x - x[0])
    if variable.kind != "factor":  # by their ranges, so that two values count as a factor's two levels do
        return Linear(means, np.diag(np.divide(2, np.ptp(x, axis=0), np.zeros(len(means)), where=varies(x))))
    # The levels' effects are independent a priori, so it does not matter which is the reference.
    codes, levels = variable.grid, len(variable.labels)
    contrasts = np.linalg.qr(np.eye(levels) - 1 / levels)[0][:, : max(levels - 1, 1)]
    return Linear(means, np.sqrt(2) * np.linalg.pinv(codes - codes.mean(axis=0), rtol=1e-10) @ contrasts)


def _learn_pair(
    mains: Sequence[Main], pair: tuple[int, int], X: np.ndarray, shares: np.ndarray, size: int
) -> Pair:
    """Of the tensor product, the straight features and then those with the largest prior variance."""
    first, second = (mains[k] for k in pair)
    features = first(X), second(X)
    variances = np.outer(
        *(
            shares @ Z**2 if isinstance(main.features, Curve) else np.ones(main.size)
            for main, Z in zip((first, second), features, strict=True)
        )
    )
    variances[: first.straight, : second.straight] = np.inf
    straight = first.straight * second.straight
    count = straight * max(PER_PAIR * size // straight, min(size, 4))
    factors = np.array(np.unravel_index(np.argsort(-variances, None, "stable")[:count], variances.shape))
    means = ((features[0].T * shares) @ features[1])[factors[0], factors[1]]
    return Pair(pair, factors, means, straight)
