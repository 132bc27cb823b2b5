"""What a family must supply.

A family is a concave log likelihood l in parameters theta that do not depend on the columns' units.
Its information I is -l''.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from separatrix.core.algebra import invert_root
from separatrix.core.jit import helper
from separatrix.core.routines import Floats, Packed, Routine
from separatrix.regression.solver.points import INFORMATION, PENALTY, SLOPE, STAGE, Point

CONCAVE = 1.0  # the penalized likelihood is concave where all linear predictors have less variance than this
LEAST_LEVERAGE = 0.3  # of a row that may lead to another maximum, with the rows that are parallel to it
PARALLEL = 0.9  # the squared cosine from which rows count as that
MOST_UNCERTAIN = 300  # rows whose angles are worth comparing
QUICK = 2**28  # multiplications that a routine may take for one point, unseen by Ctrl-C
RIDGE = 1e-14  # share of the information's trace below which rounding hides an eigenvalue


class Derivatives(NamedTuple):
    loglik: float
    score: np.ndarray  # (k,)
    information: np.ndarray  # (k, k)
    # The gradient of log det(I) / 2, from a matrix R with R'R = I^-1. Only Firth's method calls it.
    penalty_score: Callable[[np.ndarray], np.ndarray] | None = None


class Contributions(NamedTuple):
    """What each of m rows adds to the likelihood, with its weight. Each class of an outcome is a channel."""

    scores: np.ndarray  # (m, k)
    factors: np.ndarray  # (channels, m, k) vectors x whose x x' add up to about the information
    residuals: np.ndarray  # (m,) or (channels, m) observed less expected
    variances: np.ndarray  # of those, if the weights were frequencies


class Likelihood(ABC):
    """One family with its data. The methods change no state, so threads may share it."""

    transform: np.ndarray  # (k, k): the coefficients are transform @ theta
    constant = 0.0  # the part of the log likelihood that `derivatives` leaves out
    rows = 0  # how many there are, in a family whose score alone costs far less than its information
    state_length = 0  # how many numbers its routine keeps of a point

    def start(self) -> np.ndarray:
        """Parameters at which no fitted value is extreme."""
        return np.zeros(len(self.transform))

    @abstractmethod
    def derivatives(self, theta: np.ndarray, *, informed: bool = True) -> Derivatives:
        """Outside the family's domain, the log likelihood may be -inf or NaN.

        Unless `informed`, only that and the score are needed.
        """

    def compiled(self) -> tuple[Routine, Packed] | None:
        """A quick routine of a point, data and a state that does the work of `derivatives`; and its data."""
        return None

    def for_penalty(self) -> "Likelihood":
        """The likelihood with its expected information, if that is not the observed one."""
        return self

    def contributions(self, theta: np.ndarray) -> Callable[[np.ndarray], Contributions]:
        """A function from the positions of rows to their contributions at `theta`."""
        raise NotImplementedError

    def without(self, separated: np.ndarray) -> Self:
        """The limit of the likelihood along a separating direction, in the same parameters.

        Each family says how `separated` marks the outcomes whose fitted chance tends to 0.
        """
        raise NotImplementedError

    def largest_variance(self, root: np.ndarray) -> float:
        """A bound on the variance of a linear predictor, from R with R'R = I^-1."""
        return math.inf

    def are_calm(self, points: Point, states: np.ndarray | None) -> np.ndarray:
        """For each point, whether no row leads from it to another maximum of the penalized likelihood.

        `states` are what the routine left at those points, if they are at hand.
        """
        return np.zeros(len(points.cells), bool)

    def influences(self, theta: np.ndarray, root: np.ndarray) -> Iterator[np.ndarray]:
        """Blocks (k, m) of columns x, about one for each row, whose x x' add up to about the information.

        They only guide the search for other maxima of the penalized likelihood. With R'R = I^-1, a
        family may leave out rows that cannot lead to one.
        """
        return iter(())


class Anchored(Likelihood):
    """A likelihood less a square that holds theta to the `anchor` along the orthonormal columns of `held`.

    Where it `is_flat` along those, what the data determine is unchanged, and rounding cannot move the rest.
    """

    def __init__(
        self, likelihood: Likelihood, held: np.ndarray, anchor: np.ndarray, stiffness: float, *, is_flat: bool
    ) -> None:
        self.likelihood, self.held, self.anchor, self.stiffness = likelihood, held, anchor, stiffness
        self.transform = likelihood.transform
        self.idle = held @ (anchor @ held) if is_flat else 0.0  # so far out, rounding would blur the value

    def derivatives(self, theta: np.ndarray, *, informed: bool = True) -> Derivatives:
        loglik, score, information, _ = self.likelihood.derivatives(theta - self.idle)
        moved, pull = (theta - self.anchor) @ self.held, self.stiffness * self.held
        return Derivatives(
            loglik - self.stiffness * (moved @ moved) / 2,
            score - pull @ moved,
            information + pull @ self.held.T,
        )


def run_in_blocks(
    routine: Routine,
    blocks: Callable[[], Iterable[Packed]],
    theta: np.ndarray,
    state: np.ndarray,
    informed: bool,
) -> Derivatives:
    """The derivatives from a family's routine, added up over the blocks of its data."""
    point = Point.at(theta)

    def run(stage: int) -> None:
        point.cells[STAGE] = stage
        for block in blocks():
            routine(point.cells, block, state)

    def penalty_score(root: np.ndarray) -> np.ndarray:
        point.root[:], point.gradient[:] = root, 0.0
        run(PENALTY)
        return point.gradient.copy()

    run(INFORMATION if informed else SLOPE)
    return Derivatives(point.loglik, point.score, point.information, penalty_score)


def are_diffuse(
    weights: np.ndarray, variances: np.ndarray, shared: Any, whitened: Callable[[int, np.ndarray], np.ndarray]
) -> np.ndarray:
    """For each line, whether no set of parallel rows is both uncertain and of enough leverage.

    The `shared` part of a row's variance is that of its group's own intercept, and does not make it
    uncertain. But where that part is large, the group's leverage may pass to any one of its rows. `whitened`
    gives some rows of a line as columns, in the frame where its information is the identity.
    """
    leverages = np.maximum(weights * variances, shared >= CONCAVE) * (variances - shared >= CONCAVE)
    are_so = leverages.sum(axis=1) <= LEAST_LEVERAGE
    for at in (~are_so).nonzero()[0]:
        if (
            leverages[at].max() <= LEAST_LEVERAGE
            and len(rows := np.flatnonzero(leverages[at])) <= MOST_UNCERTAIN
        ):
            white = whitened(at, rows)
            gram = white.T @ white
            parallel = gram**2 > PARALLEL * np.outer(gram.diagonal(), gram.diagonal())
            are_so[at] = (parallel @ leverages[at, rows]).max() <= LEAST_LEVERAGE
    return are_so


def inverse_root(information: np.ndarray) -> np.ndarray:
    """Lower triangular R with R'R = I^-1. A direction without information gets a huge variance."""
    root = np.empty(information.shape)
    if root.size:
        _inverse_root(len(root), np.ascontiguousarray(information), root)
    return root


@Routine
def _inverse_root(size: int, information: Floats, out: Floats) -> None:
    regular_root(size, information, 0.0, out)


@helper
def regular_root(size: int, information: Floats, ridge: float, out: Floats) -> None:
    """The same for the information plus a `ridge`."""
    ridge += RIDGE * max(trace(size, information), 1e-100)
    while not invert_root(size, information, ridge, out) and ridge < math.inf:
        ridge *= 100.0


@helper
def trace(size: int, A: Floats) -> float:
    total = 0.0
    for at in range(size):
        total += A[at * size + at]
    return total


def squared_norms(columns: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", columns, columns)
