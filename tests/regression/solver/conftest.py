"""Random small tables for each family, each with a slow twin that follows the definitions."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pytest
from scipy import optimize, special

from separatrix.regression.solver import Binomial, Conditional, Cox, Multinomial, Ordinal, Poisson


class Twin:
    """Maximises by a general optimiser with numerical derivatives, in the table's own units."""

    def maximum(self, penalized, starts, fixed=None, values=None):
        """The highest value from these starts, and where it is, subject to fixed @ b = values."""
        size = len(starts[0])
        fixed, values = (np.zeros((0, size)), []) if fixed is None else (fixed, values)
        base, free = np.linalg.pinv(fixed) @ values, np.linalg.svd(fixed)[2][len(fixed) :]

        def loss(z):
            b = base + z @ free
            value = self.loglik(b) + (np.linalg.slogdet(self.information(b))[1] / 2 if penalized else 0)
            return -value if np.isfinite(value) else 1e10

        if not len(free):
            return -loss(np.zeros(0)), base
        with np.errstate(all="ignore"):
            runs = [optimize.minimize(loss, free @ b, jac="3-point", options={"gtol": 1e-7}) for b in starts]
        best = min(runs, key=lambda run: run.fun)
        return -best.fun, base + best.x @ free


class Choices(Twin):
    """Each observation chooses one of a list of alternatives (x, offset), with odds exp(x . b + offset)."""

    def __init__(self, observations):
        weights, chosen, lists = zip(*observations, strict=True)
        self.weights, self.chosen = np.array(weights, dtype=float), np.array(chosen)
        self.lists = np.zeros((len(lists), max(map(len, lists)), self.chosen.shape[1]))
        self.lists[:, :, -1] = -np.inf
        for padded, alternatives in zip(self.lists, lists, strict=True):
            padded[: len(alternatives)] = alternatives

    def loglik(self, b):
        b = np.append(b, 1)
        return self.weights @ (self.chosen @ b - np.logaddexp.reduce(self.lists @ b, axis=1))

    def information(self, b):
        shares, x = special.softmax(self.lists @ np.append(b, 1), axis=1), self.lists[:, :, :-1]
        x = x - np.einsum("ij,ijk->ik", shares, x)[:, None]
        return np.einsum("ij,ijk,ijl->kl", self.weights[:, None] * shares, x, x)

    def cone(self):
        """The estimate runs off along any b that has cone @ b >= 0."""
        return (self.chosen[:, None] - self.lists)[np.isfinite(self.lists[:, :, -1])][:, :-1]


@dataclass
class Counts(Twin):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    offset: np.ndarray

    def loglik(self, b):
        eta = self.X @ b + self.offset
        return self.weights @ (self.y * eta - np.exp(eta) - special.gammaln(self.y + 1))

    def information(self, b):
        return self.X.T * (self.weights * np.exp(self.X @ b + self.offset)) @ self.X

    def cone(self):
        return np.vstack([-self.X, self.X[self.y > 0]])


class Ranks(Counts):
    is_ranked = True

    def loglik(self, b):
        cuts, eta = np.r_[-np.inf, b[: self.y.max()], np.inf], self.X @ b[self.y.max() :] + self.offset
        return self.weights @ np.log(
            special.expit(cuts[self.y + 1] - eta) - special.expit(cuts[self.y] - eta)
        )

    def information(self, b):
        cuts = self.y.max()
        below = special.expit(b[:cuts, None] - self.X @ b[cuts:] - self.offset)
        rows = np.array([np.c_[np.tile(unit, (len(self.X), 1)), -self.X] for unit in np.eye(cuts)])
        slopes = np.diff((below * (1 - below))[..., None] * rows, axis=0, prepend=0, append=0)
        shares = np.diff(below, axis=0, prepend=0, append=1)
        return np.einsum("ci,cij,cik->jk", self.weights / shares, slopes, slopes)

    def cone(self):
        cuts = np.eye(self.y.max() + 1)[:, :-1]
        above, below = np.c_[cuts[self.y], -self.X], np.c_[-cuts[self.y - 1], self.X]
        return np.vstack([above[self.y < self.y.max()], below[self.y > 0]])


def family_and_twin(family, X, scores, rng):
    """An outcome that follows the scores, perhaps with weights and an offset."""
    n = len(X)
    w = [np.ones(n), np.ones(n), rng.integers(1, 30, n), rng.uniform(0.2, 2, n)][rng.integers(4)]
    offset = rng.normal(size=n) * (rng.random() < 0.3)
    latent, ones = scores + rng.logistic(size=n), np.c_[np.ones(n), X]
    y, rows = latent > 0, np.c_[X, offset]
    classes = latent.argsort().argsort() * 3 // n
    match family:
        case "binomial":
            pairs = [np.array([0 * x, x]) for x in np.c_[ones, offset]]
            twin = Choices((w[i], pairs[i][int(y[i])], pairs[i]) for i in range(n))
            return Binomial(X, w * y, w * ~y, offset=offset), twin
        case "multinomial":
            lists = [
                np.c_[np.kron(np.eye(classes.max() + 1)[:, 1:], x), np.zeros(classes.max() + 1)] for x in ones
            ]
            twin = Choices((w[i], lists[i][classes[i]], lists[i]) for i in range(n))
            return Multinomial(X, classes, weights=w), twin
        case "poisson":
            counts = rng.poisson(np.exp(np.clip(scores - 1, -30, 3)))
            return Poisson(X, counts, weights=w, offset=offset), Counts(ones, counts, w, offset)
        case "ordinal":
            return Ordinal(X, classes, weights=w, offset=offset), Ranks(X, classes, w, offset)
        case "cox":
            time, event = np.round(-latent, rng.choice([0, 5])), rng.random(n) < 0.7
            strata, weighted = rng.integers(rng.choice([1, 3]), size=n), np.c_[X, offset + np.log(w)]
            model = Cox(X, time, event, strata=strata, weights=w, offset=offset)
            risk = [(strata == strata[i]) & (time >= time[i]) for i in range(n)]
            return model, Choices((w[i], rows[i], weighted[risk[i]]) for i in np.flatnonzero(event))
        case "efron" | "delayed":
            time, event = np.round(-latent, rng.choice([0, 0, 5])), rng.random(n) < 0.7
            strata, copies = rng.integers(rng.choice([1, 3]), size=n), rng.integers(1, rng.choice([2, 4]), n)
            entry = time - np.ceil(rng.exponential(np.ptp(time) / 2 + 1, n)) if family == "delayed" else None
            model = Cox(
                X,
                time,
                event,
                entry=entry,
                ties="efron",
                strata=strata,
                weights=w,
                copies=copies,
                offset=offset,
            )
            observations = []
            for stratum, moment in set(zip(strata[event], time[event], strict=True)):
                risk = (strata == stratum) & (time >= moment) & (True if entry is None else entry < moment)
                dead = risk & event & (time == moment)
                count, chosen = copies[dead].sum(), np.average(rows[dead], 0, w[dead])
                for gone in range(count):
                    weighted = np.c_[X, offset + np.log(w * (1 - dead * gone / count))]
                    observations.append((w[dead].sum() / count, chosen, weighted[risk]))
            return model, Choices(observations)
        case "conditional":
            strata = rng.permutation(n) // rng.integers(2, 8)
            model, observations = Conditional(X, y, strata, weights=w[strata], offset=offset), []
            for stratum in np.unique(strata):
                own, cases = rows[strata == stratum], y[strata == stratum]
                sums = [own[list(some)].sum(axis=0) for some in combinations(range(len(own)), cases.sum())]
                observations.append((w[stratum], own[cases].sum(axis=0), sums))
            return model, Choices(observations)


def draw(family, seed, *, hard=False, units=lambda X: X):
    """A family and its twin. Hard tables may be wide and have outliers; the others are small and tied."""
    rng = np.random.default_rng(seed)
    while True:
        p = rng.integers(1, 7 if hard and family != "multinomial" else 3)
        n = rng.integers(8, 25)
        if hard:
            n = p + rng.integers(1, 4) if seed % 5 == 0 else rng.integers(p + 4, 80)
        kinds = [rng.normal(size=(p, n)), rng.integers(0, 3, (p, n)), rng.random((p, n)) < 0.5]
        kinds += [rng.random((p, n)).argsort() < rng.integers(1, 4), rng.lognormal(0, 1.5, (p, n))]
        X = np.array(kinds)[rng.integers(4 + hard, size=p), range(p)].T
        X = X if hard else X.round(1)
        if np.linalg.matrix_rank(np.c_[np.ones(n), X]) <= p:
            continue
        scores = (X - X.mean(axis=0)) / X.std(axis=0) @ rng.normal(size=p) * rng.choice([1, 3, 100])
        try:
            return family_and_twin(family, units(X), scores + rng.normal(), rng)
        except ValueError:  # no event, or too little left within the strata
            assert family in ("cox", "efron", "delayed", "conditional")


@pytest.fixture(name="draw")
def draw_fixture():
    return draw
