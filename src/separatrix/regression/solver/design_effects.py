"""Design effects: how much clusters, sampling weights and dispersion multiply a contrast's variance.

A likelihood-ratio statistic is divided by its design effect, so the profile interval is kept. The effect is a
ratio to the model's own variance, and draws on two estimates.

In the working model the rows have one dispersion, and any two rows of a cluster have one correlation, which
is estimated from all the clusters. So it sees the variance even of clusters that all have the same outcome.

The one-step jackknife assumes nothing. It is the sum over clusters of d d', with d = (I - I_g)^-1 U_g, where
I is the information and U the score; the penalty's score is shared among the clusters by their information.
It is noisy where few clusters carry a contrast, so it counts by their number.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from separatrix.regression.solver.design import BLOCK_CELLS
from separatrix.regression.solver.fits import LikelihoodRatio
from separatrix.regression.solver.likelihood import Contributions, Likelihood, inverse_root, squared_norms

TRUST = 10  # the effective number of clusters at which the two estimates count alike
SLACK = 1e-7  # keeps I - I_g regular where one cluster alone informs a direction, in which U_g is then 0


@dataclass(frozen=True)
class DesignEffects:
    """With no more than these fields, every contrast has the `dispersion` as its design effect."""

    dispersion: float = 1.0
    df: float = np.inf  # of Student's t, and of the denominator of F
    was_estimated: bool = False  # whether the counts could have shown a greater dispersion

    def of(self, contrasts: np.ndarray) -> np.ndarray:
        """The design effect of each row of `contrasts`."""
        return np.full(len(contrasts), self.dispersion)

    def jointly(self, contrasts: np.ndarray) -> np.ndarray:
        """The design effects of the principal combinations of `contrasts`."""
        return self.of(contrasts)

    def covariance(self, model_based: np.ndarray) -> np.ndarray:
        """The coefficients' covariance, from the one that takes the rows as independent."""
        return self.dispersion * model_based

    def quantile(self, alpha: float) -> float:
        """The multiple of a standard error that a two-sided interval spans on each side."""
        return float(-special.ndtri(alpha / 2) if self.df == np.inf else -special.stdtrit(self.df, alpha / 2))

    def corrected(self, test: LikelihoodRatio, contrasts: np.ndarray) -> LikelihoodRatio:
        """The test with Rao and Scott's (1984) correction of second order."""
        if (effects := self.jointly(contrasts)).tolist() == [1.0] and self.df == np.inf:
            return test
        statistic, df = test.statistic / effects.mean(), effects.sum() ** 2 / (effects @ effects)
        ratio = statistic / test.df
        p = special.chdtrc(df, ratio * df) if self.df == np.inf else special.fdtrc(df, self.df, ratio)
        return LikelihoodRatio(float(statistic), test.df, float(p))


@dataclass(frozen=True, kw_only=True, eq=False)
class ContrastEffects(DesignEffects):
    """Design effects that differ between contrasts. Covariances are in the frame where the model's is 1."""

    whitening: np.ndarray  # (k, k) takes a contrast to that frame
    working: np.ndarray  # (k, k)
    empirical: np.ndarray  # (k, k)
    steps: np.ndarray | None = (
        None  # (clusters, k) if that is the jackknife's; any other can only raise an effect
    )

    def of(self, contrasts: np.ndarray) -> np.ndarray:
        white = self.whitening @ contrasts.T
        white /= np.sqrt(squared_norms(white) + 1e-300)
        working, empirical = (np.einsum("ij,ij->j", white, V @ white) for V in (self.working, self.empirical))
        return working + self._trust(white, empirical / (working + 1e-300)) * (empirical - working)

    def jointly(self, contrasts: np.ndarray) -> np.ndarray:
        basis = np.linalg.qr(self.whitening @ contrasts.T).Q
        working, empirical = (basis.T @ V @ basis for V in (self.working, self.empirical))
        trust = self._trust(basis, np.array([empirical.trace() / working.trace()]))
        return np.linalg.eigvalsh(working + trust * (empirical - working))

    def covariance(self, model_based: np.ndarray) -> np.ndarray:
        """Each variance has its own design effect. The correlations are those of the two estimates' sum."""
        both = self.whitening.T @ (self.working + self.empirical) @ self.whitening
        scales = np.sqrt(self.of(np.eye(len(both))) * model_based.diagonal() / both.diagonal())
        return both * np.outer(scales, scales)

    def _trust(self, white: np.ndarray, ratios: np.ndarray) -> np.ndarray:
        """The empirical estimate's share, from its ratio to the working one: by column, or jointly."""
        if self.steps is None:
            return (ratios > 1).astype(float)
        sums = np.zeros((2, len(ratios)))
        for block in np.array_split(self.steps, 1 + len(self.steps) * white.shape[1] // BLOCK_CELLS):
            squares = (block @ white) ** 2
            squares = squares.sum(axis=1, keepdims=True) if len(ratios) == 1 else squares
            sums += [squares.sum(axis=0), squared_norms(squares)]
        # A jackknife far below the working model has not seen the clusters that matter.
        clusters = (sums[0] * np.minimum(ratios, 1)) ** 2 / (sums[1] + 1e-300)
        return clusters / (clusters + TRUST)


def count_effects(
    model: Likelihood, theta: np.ndarray, weights: np.ndarray, copies: np.ndarray, absorbed: int
) -> DesignEffects:
    """The effects of overdispersion, from the rows that have `copies`, with `absorbed` fixed effects.

    The dispersion is Pearson's chi-squared over its degrees of freedom, but at least 1. Where it rises with a
    count's variance, as in the negative binomial, contrasts among the large counts get a larger effect.
    """
    _, (factors,), residuals, variances = model.contributions(theta)(np.arange(len(weights)))
    at = np.flatnonzero((copies > 0) & (variances > 0))
    root = inverse_root(factors.T @ factors)
    white = factors @ root.T
    rank = round(np.vdot(white[at], white[at]))  # the sum of their leverages
    if (df := float(copies[at].sum() - rank - absorbed)) < 1:
        return DesignEffects()
    shares, sizes = weights[at] / weights[at].sum(), variances / np.where(weights > 0, weights, 1)
    squares = residuals[at] ** 2 / (weights * variances)[at] * copies[at].sum() / df
    if not (pearson := float(shares @ squares)) > 1:
        return DesignEffects(was_estimated=True)
    mean = shares @ sizes[at]
    centred = sizes[at] - mean
    slope = np.clip(shares @ (centred * squares) / (shares @ centred**2 + 1e-300), 0, (pearson - 1) / mean)
    return ContrastEffects(
        dispersion=pearson,
        df=df,
        whitening=root @ model.transform.T,
        working=pearson * np.eye(len(root)),
        empirical=(white.T * (pearson + slope * (sizes - mean))) @ white,
    )


def cluster_effects(
    model: Likelihood,
    theta: np.ndarray,
    clusters: np.ndarray,
    sampling: np.ndarray,
    copies: np.ndarray,
    dispersion: float,
) -> ContrastEffects:
    """The effects of independent clusters, each of which may be a single row.

    A row's weight is its `sampling` weight times its `copies`. `theta` is finite, and at or near the
    estimate.
    """
    contributions, size = model.contributions(theta), len(theta)
    root, channels = (
        inverse_root(model.derivatives(theta).information),
        len(contributions(np.arange(1)).factors),
    )
    batches = list(_batches(clusters, copies > 0, 1 + 8 * BLOCK_CELLS // (size * channels)))
    score, information = np.zeros(size), np.zeros((size, size))
    for rows in batches:
        part = contributions(rows.ravel())
        score += root @ part.scores.sum(axis=0)
        factors = part.factors.reshape(-1, size) @ root.T
        information += factors.T @ factors
    # The factors add up to about the information. Make that exact, so that no leverage exceeds 1.
    lengths, axes = np.linalg.eigh(information)
    whitening = (axes / np.sqrt(np.maximum(lengths, SLACK))) @ axes.T @ root
    (apart, together), moments, parts = np.zeros((2, size, size)), np.zeros(6), []
    for rows in batches:
        part, (count, width) = contributions(rows.ravel()), rows.shape
        factors = (part.factors.reshape(-1, size) @ whitening.T).reshape(channels, count, width, size)
        scores = part.scores.reshape(count, width, size).sum(axis=1) @ root.T
        parts.append(_steps(factors.transpose(1, 0, 2, 3).reshape(count, -1, size), scores, score))
        factors *= np.sqrt(sampling[rows])[..., None]
        apart += factors.reshape(-1, size).T @ factors.reshape(-1, size)
        sums = np.einsum("cgrk,gr->cgk", factors, np.sqrt(copies[rows])).reshape(-1, size)
        together += sums.T @ sums
        moments += _moments(part, sampling[rows], copies[rows])
    # Where weights depend on the outcome, the rows with large residuals have other weights than the rest.
    observed, independent, identical, squares, unweighted, plain = moments
    scale = dispersion * (squares / unweighted) / (independent / plain) if unweighted > 0 else dispersion
    observed /= scale
    excess, steps = identical - independent, np.vstack(parts)
    correlation = (
        np.clip((observed - independent) / excess, 0, 1 - SLACK) if excess > SLACK * identical else 0
    )
    return ContrastEffects(
        dispersion=dispersion,
        df=len(steps) - 1,
        whitening=root @ model.transform.T,
        working=scale * ((1 - correlation) * apart + correlation * together),
        empirical=steps.T @ steps * (len(steps) - 1) / len(steps),
        steps=steps,
    )


def _moments(part: Contributions, sampling: np.ndarray, copies: np.ndarray) -> list[float]:
    """The sum of the clusters' squared residuals, and what a correlation of 0 or of 1 would make it.

    Then the rows' squared residuals; and those and the variances with one sampling weight fewer.
    """
    variances = part.variances.reshape(-1, *copies.shape) * sampling
    residuals = part.residuals.reshape(-1, *copies.shape)
    totals, spreads = residuals.sum(axis=2), np.sqrt(variances * copies).sum(axis=2)
    squares = residuals**2 / copies
    by_rows = squares.sum(), (squares / sampling).sum(), (variances / sampling).sum()
    return [np.vdot(totals, totals), variances.sum(), np.vdot(spreads, spreads), *by_rows]


def _batches(clusters: np.ndarray, counts: np.ndarray, most_rows: int) -> Iterator[np.ndarray]:
    """(clusters, rows in each) the positions of the rows that count, for clusters of one size at a time."""
    rows = np.flatnonzero(counts)
    sizes = np.bincount(clusters[rows])[clusters[rows]]
    order = np.lexsort((clusters[rows], sizes))
    widths, starts = np.unique(sizes[order], return_index=True)
    for width, alike in zip(widths, np.split(rows[order], starts[1:]), strict=True):
        table, step = alike.reshape(-1, width), max(most_rows // width, 1)
        yield from (table[at : at + step] for at in range(0, len(table), step))


def _steps(factors: np.ndarray, scores: np.ndarray, total: np.ndarray) -> np.ndarray:
    """(clusters, k): (1 - F'F)^-1 (score - F'F total), for each cluster's factors F (m, k)."""
    m, k = factors.shape[1:]
    turned = factors.transpose(0, 2, 1)
    centred = scores[..., None] - turned @ (factors @ total[:, None])
    if m >= k:
        return np.linalg.solve((1 + SLACK) * np.eye(k) - turned @ factors, centred)[..., 0]
    inner = np.linalg.solve((1 + SLACK) * np.eye(m) - factors @ turned, factors @ centred)
    return (centred + turned @ inner)[..., 0]
