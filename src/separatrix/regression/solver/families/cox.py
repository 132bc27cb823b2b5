"""Cox's partial likelihood, with Breslow's rule for ties.

With the rows in order of falling time, each risk set is the one before and one more row, which has a share
s of its hazard and lies d from the mean before. So the mean moves by s d, and the covariance becomes
(1 - s) (C + s d d'). These recurrences are bidiagonal systems. They need no pairs, and no hazard is ever
formed, so none overflows.
"""

import copy
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from scipy.linalg import lapack

from separatrix.regression.solver.design import Design, column, require
from separatrix.regression.solver.likelihood import Contributions, Derivatives, Likelihood, squared_norms


class Cox(Likelihood):
    """Right-censored times, with log hazard ratio X b + offset and frequency weights.

    `event` is 1 for an event and 0 for a censored time. Each of the `strata` has its own baseline hazard.
    X has no constant column, nor any that is constant within every risk set. There is one coefficient for
    each column. This family keeps a sorted copy of X.
    """

    def __init__(
        self, X: Any, time: Any, event: Any, *, strata: Any = None, weights: Any = None, offset: Any = None
    ) -> None:
        rows = np.shape(X)[0]
        time, event = column(time, rows, "time", signed=True), column(event, rows, "event")
        weights = column(weights, rows, "weights", 1.0)
        require(np.isin(event, (0, 1)).all(), "events must be coded 1, and the other rows 0")
        require(weights @ event > 0, "there is no event, so nothing can be estimated")
        codes = stratum_codes(strata, rows)
        earliest = np.full(codes.max() + 1, np.inf)
        np.minimum.at(earliest, codes, np.where(weights * event > 0, time, np.inf))
        order = np.lexsort((-time, codes))
        order = order[((weights > 0) & (time >= earliest[codes]))[order]]  # the rows that are ever at risk
        self.rows, self.order, self.codes, self.time = rows, order, codes[order], time[order]
        self.offset = column(offset, rows, "offset", signed=True)[order]
        self.log_weights, self.events = np.log(weights[order]), (weights * event)[order]
        self._find_risk_sets()

        X = np.asarray(X.toarray() if hasattr(X, "toarray") else X, dtype=float)[order]
        design = Design(X - X[self.first][self.first.cumsum() - 1], weights[order], intercept=False)
        self.Z, self.transform = design.whole(), design.transform

    def _find_risk_sets(self) -> None:
        self.first = np.r_[True, np.diff(self.codes) != 0]
        last = np.flatnonzero(np.r_[self.first[1:] | (np.diff(self.time) != 0), True])
        self.completing = np.repeat(last, np.diff(last, prepend=-1))  # the last row of each one's time
        self.draws = np.zeros(len(self.order))  # the events, each at the row that completes its risk set
        self.draws[last] = np.add.reduceat(self.events, np.r_[0, last[:-1] + 1])

    def without(self, separated: np.ndarray) -> Self:
        """`separated` numbers each row's part of its stratum. Hazards stay comparable within a part."""
        other, by = copy.copy(self), np.argsort(separated[self.order], kind="stable")
        other.order, other.time, other.offset = self.order[by], self.time[by], self.offset[by]
        other.log_weights, other.events, other.Z = self.log_weights[by], self.events[by], self.Z[:, by]
        other.codes = separated[other.order]
        other._find_risk_sets()
        return other

    def start(self) -> np.ndarray:
        weights, offset = np.exp(self.log_weights), self.offset
        return self.Z @ (weights * (offset[self.first][self.first.cumsum() - 1] - offset)) / weights.sum()

    def _log_totals(self, logs: np.ndarray) -> np.ndarray:
        """The log of the running sum of exp(logs) within each stratum."""
        if not self.first[1:].any():
            return np.logaddexp.accumulate(logs)
        totals, lag = logs.copy(), 1
        while len(joined := np.flatnonzero(self.codes[lag:] == self.codes[:-lag])):
            totals[joined + lag] = np.logaddexp(totals[joined + lag], totals[joined])
            lag *= 2
        return totals

    def derivatives(self, theta: np.ndarray) -> Derivatives:
        return self._pass(theta)[0]

    def _risk_sets(
        self, eta: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, Callable[..., np.ndarray]]:
        """For each row's risk set: the log of its hazard, the row's share, the rest, and the recurrence."""
        totals = self._log_totals(eta + self.log_weights)
        share = np.exp(eta + self.log_weights - totals)
        rest = np.exp(np.where(self.first, -np.inf, np.roll(totals, 1) - totals))
        share, rest = np.array([share, rest]) / (share + rest)
        band = np.array([np.ones(len(rest)), -np.roll(rest, -1)], order="F")

        def running(terms: np.ndarray, backward: bool = False) -> np.ndarray:
            """r[i] = terms[i] + rest[i] r[i - 1], or backward r[i] = terms[i] + rest[i + 1] r[i + 1]."""
            return lapack.dtbtrs(band, terms.T, uplo="L", trans="NT"[backward], diag="U")[0].T

        return totals, share, rest, running

    def _pass(self, theta: np.ndarray) -> tuple[Derivatives, np.ndarray]:
        Z, eta = self.Z, theta @ self.Z + self.offset
        totals, share, rest, running = self._risk_sets(eta)
        means = running(Z * share)
        gaps, spread = Z - np.roll(means, 1, axis=1), share * rest
        weights = spread * running(self.draws[None], backward=True)[0]
        scaled = gaps * np.sqrt(weights)

        def penalty_score(root: np.ndarray) -> np.ndarray:
            white = root @ gaps
            distances = squared_norms(white)
            traces = np.roll(running((spread * distances)[None])[0], 1)
            later = running(np.roll(white * weights, -1, axis=1), backward=True)
            crossed = spread * np.einsum("ij,ij->j", white, later)
            return gaps @ (weights * ((rest - share) * distances - traces) / 2 - crossed)

        loglik = self.events @ eta - self.draws @ totals
        score = Z @ self.events - means @ self.draws
        return Derivatives(loglik, score, scaled @ scaled.T, penalty_score), scaled

    def influences(self, theta: np.ndarray, root: np.ndarray) -> Iterator[np.ndarray]:
        yield self._pass(theta)[1]

    def contributions(self, theta: np.ndarray) -> Callable[[np.ndarray], Contributions]:
        places = np.full(self.rows, -1)  # a row that is never at risk takes the zeros that are appended
        places[self.order] = np.arange(len(self.order))
        scores, factors, residuals, variances = (
            np.concatenate([part, np.zeros_like(part[:1])]) for part in self._sorted_contributions(theta)
        )
        return lambda at: Contributions(
            scores[places[at]], factors[None, places[at]], residuals[places[at]], variances[places[at]]
        )

    def _sorted_contributions(self, theta: np.ndarray) -> list[np.ndarray]:
        """Score residuals, one factor for each row, martingale residuals, and the expected events."""
        _, share, _, running = self._risk_sets(theta @ self.Z + self.offset)
        means = running(self.Z * share)
        expected = share * running(self.draws[None], backward=True)[0]
        exposure = expected * self.Z - share * running(means * self.draws, backward=True)
        scores = self.events * (self.Z - means[:, self.completing]) - exposure
        return [scores.T, (exposure / np.sqrt(expected + 1e-300)).T, self.events - expected, expected]


def stratum_codes(strata: Any, rows: int) -> np.ndarray:
    if strata is None:
        return np.zeros(rows, dtype=np.intp)
    require(np.shape(strata) == (rows,), f"strata must have one value for each of the {rows} rows")
    return np.unique(strata, return_inverse=True)[1]
