"""The options of each method. `separatrix.methods` is their public home."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from separatrix.core.errors import InputError


@dataclass(frozen=True)
class Projections:
    """n_co(B): the best cut across the hyperplanes through random subsamples of p - 1 rows.

    `details["directions"]` is how many were tried.

    Parameters
    ----------
    subsamples : int
        How many to draw.
    """

    subsamples: int = 10_000

    def __post_init__(self) -> None:
        _check_count("subsamples", self.subsamples, 1)


@dataclass(frozen=True)
class MLE:
    """n_co(b): the best cut along the logistic estimate b, or under separation the last step towards it.

    `details` holds b as "estimate" and s(b) as "standard_errors", the intercept first and NaN for a column
    that is a combination of earlier ones; the number of "steps"; and whether they "converged".
    """


@dataclass(frozen=True)
class Heuristic:
    """n_co(h): from the logistic estimate, a grid search that zeroes slopes and a random local search.

    `details["directions"]` is how many were tried.

    Parameters
    ----------
    L : int
        The number of random directions in each round of the local search.
    """

    L: int = 1000

    def __post_init__(self) -> None:
        _check_count("L", self.L, 0)


@dataclass(frozen=True)
class SVM:
    """The linear soft-margin machine on columns of mean 0 and norm 1, then the intercept of fewest errors.

    `details` holds the "C" that was used, the relative "duality_gap" reached, and as "estimate" the machine's
    own intercept and slopes in the caller's units.

    Parameters
    ----------
    C : float, optional
        The cost of a unit of slack. By default the larger of the paper's two: 1e5 over the number of columns.
    tolerance : float
        The relative duality gap at which to stop.
    """

    C: float | None = None
    tolerance: float = 1e-6

    def __post_init__(self) -> None:
        if self.C is not None:
            _check_range("C", self.C, 1e-12, 1e12)
        _check_range("tolerance", self.tolerance, 1e-12, 1.0)


@dataclass(frozen=True)
class Enumeration:
    """n_co itself, by an angular sweep around every p - 2 rows, in O(n^(p-1) log n) time.

    It takes up to 1,000 distinct rows at p = 4, up to 30,000 at p = 3, and any number below that.
    """


def _check_count(name: str, value: Any, least: int) -> None:
    if not (isinstance(value, Integral) and int(value) >= least):
        raise InputError(f"{name} is {value!r}; give a whole number, {least} or more.")


def _check_range(name: str, value: Any, least: float, most: float) -> None:
    if not (isinstance(value, Real) and least <= float(value) <= most):
        raise InputError(f"{name} is {value!r}; give a number from {least:g} to {most:g}.")
