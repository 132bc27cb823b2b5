"""What a family must supply, and the objective that is built from it.

A family is a concave log likelihood l in parameters theta that do not depend on the columns' units.
Firth's method (1993) maximises l + log det(I) / 2, where I is the information, -l''.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import lapack

CONCAVE = 1.0  # the penalized likelihood is concave where all linear predictors have less variance than this
LEAST_LEVERAGE = 0.3  # of a row that may lead to another maximum, with the rows that are parallel to it
PARALLEL = 0.9  # the squared cosine from which rows count as that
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

    def start(self) -> np.ndarray:
        """Parameters at which no fitted value is extreme."""
        return np.zeros(len(self.transform))

    @abstractmethod
    def derivatives(self, theta: np.ndarray) -> Derivatives:
        """Outside the family's domain, the log likelihood may be -inf or NaN."""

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

    def is_calm(self, theta: np.ndarray, root: np.ndarray) -> bool:
        """Whether it is known that no row leads to another maximum of the penalized likelihood."""
        return False

    def influences(self, theta: np.ndarray, root: np.ndarray) -> Iterator[np.ndarray]:
        """Blocks (k, m) of columns x, about one for each row, whose x x' add up to about the information.

        They only guide the search for other maxima of the penalized likelihood. With R'R = I^-1, a
        family may leave out rows that cannot lead to one.
        """
        return iter(())


class Anchored(Likelihood):
    """A likelihood that is constant along the orthonormal columns of `flat`, less a square that holds those.

    What the data determine is unchanged, and rounding cannot move the rest.
    """

    def __init__(
        self, likelihood: Likelihood, flat: np.ndarray, anchor: np.ndarray, stiffness: float
    ) -> None:
        self.likelihood, self.flat, self.anchor, self.stiffness = likelihood, flat, anchor, stiffness
        self.transform = likelihood.transform

    def derivatives(self, theta: np.ndarray) -> Derivatives:
        loglik, score, information, _ = self.likelihood.derivatives(theta)
        moved, pull = (theta - self.anchor) @ self.flat, self.stiffness * self.flat
        return Derivatives(
            loglik - self.stiffness * (moved @ moved) / 2,
            score - pull @ moved,
            information + pull @ self.flat.T,
        )


@dataclass(eq=False)
class Point:
    """The objective at one theta. The gradient, which costs as much again, is computed on first use."""

    theta: np.ndarray
    value: float  # -inf outside the domain
    derivatives: Derivatives
    root: np.ndarray | None = None  # R with R'R = I^-1, where the objective is penalized
    _gradient: np.ndarray | None = None  # not a cached_property, whose lock in Python 3.11 stalls threads

    def __getstate__(self) -> dict[str, Any]:
        """The penalty's score is a closure, so its value is stored."""
        plain = self.derivatives._replace(penalty_score=None)
        return {**vars(self), "derivatives": plain, "_gradient": self.gradient}

    @property
    def information(self) -> np.ndarray:
        return self.derivatives.information

    @property
    def gradient(self) -> np.ndarray:
        if self._gradient is None:
            if self.root is None or self.derivatives.penalty_score is None:
                return self.derivatives.score
            self._gradient = self.derivatives.score + self.derivatives.penalty_score(self.root)
        return self._gradient


@dataclass(frozen=True)
class Objective:
    likelihood: Likelihood
    penalized: bool

    def __call__(self, theta: np.ndarray) -> Point:
        with np.errstate(all="ignore"):
            derivatives = self.likelihood.derivatives(theta)
            if not np.isfinite(derivatives.loglik + derivatives.information.trace()):
                return Point(theta, -np.inf, derivatives)
        if not self.penalized:
            return Point(theta, derivatives.loglik, derivatives)
        factor, singular = lapack.dpotrf(derivatives.information, lower=True)
        if singular or factor.diagonal().min() ** 2 < RIDGE * derivatives.information.trace():
            return Point(theta, -np.inf, derivatives)
        value = derivatives.loglik + np.log(factor.diagonal()).sum()
        return Point(theta, value, derivatives, lapack.dtrtri(factor, lower=True)[0])

    def is_calm(self, point: Point) -> bool:
        """Whether a search for other maxima would have nowhere to go from this one."""
        return point.root is None or self.likelihood.is_calm(point.theta, point.root)


def inverse_root(information: np.ndarray) -> np.ndarray:
    """Lower triangular R with R'R = I^-1. A direction without information gets a huge variance."""
    size = len(information)
    if not size:
        return information
    ridge = RIDGE * max(information.trace(), 1e-100)
    while True:
        shifted = information.copy()
        shifted.flat[:: size + 1] += ridge
        factor, singular = lapack.dpotrf(shifted, lower=True)
        if not singular:
            return lapack.dtrtri(factor, lower=True)[0]
        ridge *= 100


def squared_norms(columns: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", columns, columns)
