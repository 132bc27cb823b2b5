"""A hyperplane written with the fewest digits that leave every row on its side."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from separatrix.table.inputs import EPS, Matrix, Sample
from separatrix.table.matrices import dense

MOST_TERMS = 60  # nobody applies a longer rule by hand, so its numbers are not shortened
MOST_CELLS_TO_SHORTEN = 10**6  # where a rule is shortened before anybody asks to see it
SHORTENED = "With its numbers shortened, it may differ from the fitted model on new rows near the cut."


@dataclass(frozen=True)
class Inequality:
    """Predict the second class where `X @ coef > threshold`."""

    coef: np.ndarray
    threshold: float


def shortened(rule: Inequality, sample: Sample, *, fit_intercept: bool) -> Inequality:
    if np.count_nonzero(rule.coef) > MOST_TERMS:
        return rule
    values = sample.X if sample.weights.all() else sample.X[sample.weights > 0]
    return (shorten if fit_intercept else shorten_through_origin)(rule, values, sample.eps)


def shorten(rule: Inequality, X: Matrix, eps: np.ndarray) -> Inequality:
    """A rule with short numbers that predicts as `rule` does on each row of `X`.

    Every row clears the new threshold by more than the rounding of its cells (`eps`, for each column) and of
    the sum, so a reader gets the same sides in any arithmetic. Failing that, `rule` itself is returned.
    """
    above = X @ rule.coef > rule.threshold
    if above.all() or not above.any():
        return Inequality(np.zeros_like(rule.coef), -1.0 if above.all() else 0.0)
    highest, lowest = (dense(extreme).ravel() for extreme in (X.max(axis=0), X.min(axis=0)))
    for coef, scores, doubt in _roundings(rule.coef, highest - lowest, X, eps):
        threshold = _shortest_between((scores + doubt)[~above].max(), (scores - doubt)[above].min())
        if threshold is not None:
            return Inequality(coef, threshold)
    return rule


def shorten_through_origin(rule: Inequality, X: Matrix, eps: np.ndarray) -> Inequality:
    """Like `shorten`, for a threshold that must stay 0. A row on the hyperplane stays on it."""
    if not rule.coef.any():
        return rule
    sides = np.sign(X @ rule.coef)
    for coef, scores, doubt in _roundings(rule.coef, dense(abs(X).max(axis=0)).ravel(), X, eps):
        if np.where(sides == 0, doubt == 0, sides * scores > doubt).all():
            return Inequality(coef, 0.0)
    return rule


def _roundings(
    coef: np.ndarray, ranges: np.ndarray, X: Matrix, eps: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Ever longer roundings of a multiple of `coef`, each with its scores and a bound on their error."""
    effects = np.abs(coef) * ranges
    unit = abs(coef[effects.argmax()]) or 1.0  # the strongest predictor gets the coefficient 1 or -1
    if np.abs(coef).max() / 1e300 > unit:  # unless another would then overflow
        unit = 1.0
    magnitudes, rounding = abs(X), eps + (np.count_nonzero(coef) + 2) * EPS
    for digits in range(1, 18):
        rounded = np.array([float(f"{value / unit:.{digits - 1}e}") for value in coef])
        for short in (np.where(effects > effects.max() / 10 ** (digits + 1), rounded, 0.0), rounded):
            yield short, X @ short, magnitudes @ (np.abs(short) * rounding)


def written(value: float) -> str:
    """Short text that reads back as `value`, with an exponent in place of zeros that are hard to count."""
    plain = repr(float(value) + 0.0).removesuffix(".0")
    return np.format_float_scientific(value, trim="-") if plain.endswith("000000") else plain


def _shortest_between(low: float, high: float) -> float | None:
    """The number with the fewest digits strictly between `low` and `high`."""
    if low < 0 < high:
        return 0.0
    middle = (low + high) / 2
    candidates = (float(f"{middle:.{digits}e}") for digits in range(17))
    return next((value for value in candidates if low < value < high), None)
