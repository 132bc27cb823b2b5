"""Logistic regression conditional on the number of cases in each stratum, exactly.

A stratum with one case is one of Cox's risk sets. With m cases, the likelihood needs the cumulants of the
sum of x over a random subset of m rows. Such a subset holds the last row or does not, so they follow from
those of m and m - 1 rows among the others, as for any mixture of two distributions.
"""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from separatrix.core.routines import Packed, Routine
from separatrix.regression.solver.design import BLOCK_CELLS, column, require
from separatrix.regression.solver.families.cox import Cox, stratum_codes
from separatrix.regression.solver.likelihood import Derivatives
from separatrix.regression.solver.points import Point


class Conditional(Cox):
    """Cases (1) and controls (0) in matched `strata`, with log odds ratio X b + offset.

    A weight is the frequency of a whole stratum, and must be the same in all its rows. Strata without both
    a case and a control say nothing, and X must have full rank within the others. There is one coefficient
    for each column. A stratum of n rows with m cases costs n min(m, n - m) p^2.
    """

    def __init__(self, X: Any, cases: Any, strata: Any, *, weights: Any = None, offset: Any = None) -> None:
        rows = np.shape(X)[0]
        cases, weights = column(cases, rows, "cases"), column(weights, rows, "weights", 1.0)
        require(np.isin(cases, (0, 1)).all(), "cases must be coded 1, and controls 0")
        codes = stratum_codes(strata, rows)
        sizes, counts = np.bincount(codes), np.bincount(codes, cases).astype(np.intp)
        frequencies = np.zeros(len(sizes))
        frequencies[codes] = weights
        require((frequencies[codes] == weights).all(), "weights must be the same within each stratum")
        used = (frequencies > 0) & (counts > 0) & (counts < sizes)
        require(used.any(), "no stratum has both a case and a control, so nothing can be estimated")
        super().__init__(X, np.zeros(rows), cases, strata=codes, weights=used[codes], offset=offset)
        self.events = self.events * frequencies[codes[self.order]]
        self._group_strata()

    def without(self, separated: np.ndarray) -> Self:
        other = super().without(separated)
        other._group_strata()
        return other

    def _group_strata(self) -> None:
        starts, codes = np.flatnonzero(self.first), self.first.cumsum() - 1
        sizes, counts = np.bincount(codes), np.bincount(codes, self.events > 0).astype(np.intp)
        frequencies = np.maximum.reduceat(self.events, starts)
        # A stratum's controls say the same as its cases with the signs turned. Take whichever are fewer.
        turned = (2 * counts > sizes)[codes]
        self.Z, self.offset = np.where(turned, -self.Z, self.Z), np.where(turned, -self.offset, self.offset)
        self.events = ((self.events > 0) != turned) * frequencies[codes]
        counts = np.minimum(counts, sizes - counts)
        self.draws[self.term_nodes] = (frequencies * (counts == 1))[codes[self.ends]]
        self.groups = []  # strata of one shape: their rows' positions (size, strata), cases and frequencies
        shapes = np.c_[sizes, counts]
        for size, count in np.unique(shapes[shapes[:, 1] > 1], axis=0):
            alike = starts[(shapes == (size, count)).all(axis=1)]
            step = max(BLOCK_CELLS // (count * len(self.Z) ** 2), 1)
            for part in np.split(alike, range(step, len(alike), step)):
                self.groups.append((part + np.arange(size)[:, None], count, frequencies[codes[part]]))

    def derivatives(self, theta: np.ndarray, *, informed: bool = True) -> Derivatives:
        loglik, score, information, single = super().derivatives(theta)
        eta = theta @ self.Z + self.offset
        for rows, count, frequencies in self.groups:
            total, mean, covariance, _ = _subset_cumulants(self.Z.T[rows], eta[rows], count, third=False)
            loglik -= frequencies @ total
            score -= frequencies @ mean
            information += np.tensordot(frequencies, covariance, 1)

        def penalty_score(root: np.ndarray) -> np.ndarray:
            assert single is not None
            white = np.zeros(len(theta))
            for rows, count, frequencies in self.groups:
                white += frequencies @ _subset_cumulants(self.Z.T[rows] @ root.T, eta[rows], count, True)[3]
            return single(root) + np.linalg.solve(root, white) / 2

        return Derivatives(loglik, score, information, penalty_score)

    def _sorted_contributions(self, theta: np.ndarray) -> list[np.ndarray]:
        """A stratum's contributions are right only as a sum, so a cluster must hold whole strata."""
        scores, factors, residuals, variances = super()._sorted_contributions(theta)
        eta = theta @ self.Z + self.offset
        for rows, count, frequencies in self.groups:
            _, mean, covariance, _ = _subset_cumulants(self.Z.T[rows], eta[rows], count, third=False)
            scores[rows] = self.events[rows, None] * self.Z.T[rows] - frequencies[:, None] * mean / len(rows)
            lengths, axes = np.linalg.eigh(frequencies[:, None, None] * covariance)
            largest = (axes * np.sqrt(lengths.clip(0))[:, None]).transpose(2, 0, 1)[-len(rows) :]
            factors[rows[: len(largest)]] = largest
        return [scores, factors, np.zeros_like(residuals), variances]

    def compiled(self) -> tuple[Routine, Packed] | None:
        return None if self.groups else super().compiled()

    def largest_variance(self, root: np.ndarray) -> float:
        return np.inf if self.groups else super().largest_variance(root)

    def are_calm(self, points: Point, states: np.ndarray | None) -> np.ndarray:
        """Cox's test is for single rows, and not for sums over several cases."""
        return np.zeros(len(points.cells), bool) if self.groups else super().are_calm(points, states)

    def influences(self, theta: np.ndarray, root: np.ndarray) -> Iterator[np.ndarray]:
        yield from super().influences(theta, root)
        eta = theta @ self.Z + self.offset
        for rows, count, frequencies in self.groups:  # the two rows whose exchange is the likeliest
            below, above = np.take_along_axis(rows, eta[rows].argsort(axis=0), axis=0)[[-count - 1, -count]]
            odds = np.exp(eta[below] - eta[above])
            yield (self.Z[:, above] - self.Z[:, below]) * np.sqrt(frequencies * odds) / (1 + odds)


def _subset_cumulants(x: np.ndarray, eta: np.ndarray, count: int, third: bool) -> list[np.ndarray]:
    """For x (size, strata, p), and S the sum of x over `count` rows drawn with odds exp(eta): the log of the
    total odds, the mean and covariance of S and, if `third`, the mean of |S - mean|^2 (S - mean)."""
    size, strata, p = x.shape
    total = np.full((count + 1, strata), -np.inf)
    total[0] = 0
    mean, skew = np.zeros((2, count + 1, strata, p))
    covariance = np.zeros((count + 1, strata, p, p))
    for row in range(size):
        low, high = max(1, count - (size - 1 - row)), min(row + 1, count)
        out, held = slice(low, high + 1), slice(low - 1, high)  # subsets of the rows before
        both = np.logaddexp(total[out], total[held] + eta[row])
        share, rest = np.exp(total[held] + eta[row] - both)[..., None], np.exp(total[out] - both)[..., None]
        gap, excess = mean[held] + x[row] - mean[out], covariance[held] - covariance[out]
        if third:
            scalar = np.einsum("...ii", excess)[..., None] + (rest - share) * (gap**2).sum(-1, keepdims=True)
            mixed = scalar * gap + 2 * np.einsum("...ij,...j", excess, gap)
            skew[out] = share * skew[held] + rest * (skew[out] + share * mixed)
        covariance[out] += share[..., None] * (excess + (rest * gap)[..., None] * gap[..., None, :])
        mean[out] += share * gap
        total[out] = both
    return [total[count], mean[count], covariance[count], skew[count]]
