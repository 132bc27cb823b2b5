"""Each family's verdict from its definition: every pair written out, and an exact simplex method.

It shares no code with the package, and uses none of its chains, thresholds or absorbed strata.
"""

from fractions import Fraction

import numpy as np
from rationals import dot, independent

FAMILIES = ["multinomial", "ordinal", "poisson", "poisson with strata", "conditional", "cox"]


def witness(rows, target):
    """A b with rows . b >= 0 and target . b > 0, or None, when -target is a sum of the rows (Farkas)."""
    signs = [-1 if t > 0 else 1 for t in target]
    n, p = len(rows), len(target)
    tableau = [
        [s * z[j] for z in rows] + [int(j == k) for k in range(p)] + [-s * target[j]]
        for j, s in enumerate(signs)
    ]
    tableau.append(
        [sum(column) * (not n <= k < n + p) for k, column in enumerate(zip(*tableau, strict=True))]
    )
    basis, unit = list(range(n, n + p)), 1
    while (k := next((k for k in range(n) if tableau[p][k] > 0), None)) is not None:
        i = min(
            (i for i in range(p) if tableau[i][k] > 0),
            key=lambda i: (Fraction(tableau[i][-1], tableau[i][k]), basis[i]),
        )
        pivot = tableau[i]
        tableau = [
            row
            if row is pivot
            else [(a * pivot[k] - row[k] * b) // unit for a, b in zip(row, pivot, strict=True)]
            for row in tableau
        ]
        basis[i], unit = k, pivot[k]
    if tableau[p][-1] == 0:
        return None
    b = [-s * (tableau[p][n + j] + unit) for j, s in enumerate(signs)]
    assert dot(target, b) > 0 and all(dot(z, b) >= 0 for z in rows)
    return b


class Cone:
    def __init__(self, rows):
        self.kept = independent(rows)
        self.rows = sorted({self.cut(z) for z in rows})
        self.inside, rest = [0] * len(self.kept), self.rows
        while rest and self.kept and (b := witness(self.rows, [sum(c) for c in zip(*rest, strict=True)])):
            self.inside = [u + v for u, v in zip(self.inside, b, strict=True)]
            rest = [z for z in rest if dot(z, b) == 0]
        self.kind = "complete" if not rest else "none" if rest == self.rows else "quasi-complete"

    def cut(self, z):
        return tuple(z[j] for j in self.kept)

    def is_strict(self, z):
        return dot(self.cut(z), self.inside) > 0

    def limit(self, j):
        if j not in self.kept:
            return "aliased"
        up, down = (witness(self.rows, [s * (k == j) for k in self.kept]) for s in (1, -1))
        return "undetermined" if up and down else "+inf" if up else "-inf" if down else "finite"


def separation(family, X, y, strata, intercept):
    """The kind, the separated rows and the limits; or None if the likelihood has no term."""
    X, n = np.frompyfunc(int, 1, 1)(X), len(X)
    U = np.column_stack([np.ones(n, int), X]) if intercept else X
    strata, unnamed, everyone = np.zeros(n) if strata is None else strata, 0, range(n)
    if family in ("multinomial", "ordinal"):
        y = np.unique(y, return_inverse=True)[1]
        e, top = np.eye(y.max() + 1, dtype=int), y.max()
    # For each row: the inequalities that it brings, and lists of them that, if all strict, make it separated.
    if family == "multinomial":
        own = [[np.kron((e[y[i]] - e[k])[1:], U[i]) for k in range(top + 1) if k != y[i]] for i in everyone]
    elif family == "ordinal":
        over = [[np.append(e[k, :top], -X[i]) for k in range(top)] for i in everyone]
        own = [over[i][y[i] : y[i] + 1] + [-z for z in over[i][: y[i]][-1:]] for i in everyone]
    elif family.startswith("poisson"):
        if family != "poisson":
            U = np.column_stack([1 * (strata[:, None] == np.unique(strata)), X])
            unnamed = U.shape[1] - X.shape[1]
        own = [[-U[i], U[i]] if y[i] else [-U[i]] for i in everyone]
    elif family == "conditional":
        own = [
            [(X[i] - X[j]) * (1 if y[i] else -1) for j in everyone if strata[i] == strata[j] and y[i] != y[j]]
            for i in everyone
        ]
    else:
        own = [
            [
                X[i] - X[j]
                for i in everyone
                if i != j and strata[i] == strata[j] and y[i, 1] and y[i, 0] <= y[j, 0]
                if y.shape[1] == 2 or y[j, 2] < y[i, 0]  # a third column has the entries
            ]
            for j in everyone
        ]
    rows = [tuple(map(int, z)) for its in own for z in its]
    if not rows or not rows[0]:
        return None
    cone = Cone(rows)
    if (
        family == "ordinal"
    ):  # the first or the last class loses its probability, or one between two thresholds
        own = [[over[i][-1], -over[i][0]] for i in everyone]
    test = all if family == "conditional" else any
    separated = [i for i in everyone if own[i] and test(cone.is_strict(z) for z in own[i])]
    return cone.kind, separated, [cone.limit(j) for j in range(unnamed, len(rows[0]))]


def tied_case(family, seed):
    """Integer columns, an outcome that follows a lattice score more or less closely, strata and weights."""
    rng = np.random.default_rng([seed, FAMILIES.index(family)])
    is_large = family == "conditional" and seed % 8 == 0  # so that a stratum has too many pairs
    n, p = rng.integers(75, 90) if is_large else rng.integers(4, 19), rng.integers(1, 4)
    X = rng.integers(0, rng.choice([2, 2, 3, 4 if is_large else 20], p), (n, p))
    if p > 1 and rng.random() < 0.15:
        X[:, -1] = X[:, :-1] @ rng.integers(-1, 2, p - 1) + rng.integers(2)
    score = X @ rng.integers(-1, 2, p) + rng.choice([0, 0.4, 0.4, 1.5, 30]) * rng.uniform(-1, 1, n)
    ranks = score.argsort().argsort()
    strata = rng.integers(0, 2 if is_large else rng.integers(1, 5), n)
    if family in ("multinomial", "ordinal"):
        count = rng.integers(2, 5)
        y = ranks * count // n
        if family == "multinomial" and rng.random() < 0.5:
            y = (X @ rng.integers(-1, 2, (p, count)) + rng.random((n, count))).argmax(axis=1)
    elif family.startswith("poisson"):
        y = rng.poisson(2, n) * (score > score.max() - rng.choice([0.9, 2, 50]))
    elif family == "conditional":
        y = 1 * (ranks >= n * rng.uniform(0.3, 0.7))
    else:
        y = np.column_stack([ranks // rng.choice([1, 1, 2, 4]), rng.random(n) < rng.choice([0.3, 0.7, 1])])
    has_strata = family in ("conditional", "poisson with strata") or (family == "cox" and seed % 3 == 0)
    weights = rng.choice([0, 0.5, 1, 1, 3], n) if seed % 5 == 0 else np.ones(n)
    weights[0] = 1
    return X, y, strata if has_strata else None, weights
