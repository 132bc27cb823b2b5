"""The cone of hyperplanes that get no row wrong: the coefficients' limits over it, and the terms it needs.

Such a hyperplane runs through the rows that overlap, so it is N eta for a basis N of their null space, and
eta keeps the separated rows G = Z N at or above zero. A coefficient is c . eta. By Farkas' lemma it never
falls below zero exactly if c is a sum of rows of G with multipliers that are not negative.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.linalg import lstsq, orth, qr, solve_triangular
from scipy.optimize import lsq_linear, nnls

from separatrix.certificates.proofs import CoreProof
from separatrix.core.clock import Clock
from separatrix.core.deadline import check_time, deadline
from separatrix.problem.reduction import Problem
from separatrix.problem.resolution import CACHED_CELLS
from separatrix.separation.solver.coefficients import Coefficients
from separatrix.separation.solver.split import null_space, undecided
from separatrix.separation.solver.verdict import Verdict
from separatrix.separation.solver.vertices import Walk, signs_taken, spare_terms
from separatrix.table.inputs import EPS, Matrix
from separatrix.table.matrices import dense, gram, row_norms

FEWEST_TO_WALK = 20  # coefficients or terms; fewer are as quickly settled one at a time


class _Cone:
    """The separated rows, in whitened coordinates of the null space and of unit length."""

    def __init__(self, problem: Problem, rows: np.ndarray, columns: np.ndarray, null: np.ndarray) -> None:
        step = max(1000, CACHED_CELLS // len(columns))
        parts = [slice(i, i + step) for i in range(0, len(rows), step)]

        def cells(part: slice) -> Matrix:
            Z = problem.Z[rows[part]]
            return Z if len(columns) == Z.shape[1] else Z[:, columns]

        for some in (parts[:: 1 + len(parts) // 10], parts):  # a sample will do, if it spreads every way
            blocks = (cells(part) @ null for part in some)
            values, vectors = np.linalg.eigh(sum(gram(G, row_norms(G) ** -2.0) for G in blocks))
            if some == parts or values[0] > 1e-3 * values[-1]:
                break
        self.basis = null @ (vectors / np.sqrt(np.maximum(values, 1e-8 * values[-1]) + 1e-100))
        reach = np.linalg.norm(self.basis, axis=1)
        fixed, relative = (
            problem.typical_delta[columns] @ reach,
            (problem.relative[columns] + 8 * EPS) * reach,
        )
        self.G, self.noise = np.empty((len(rows), null.shape[1])), np.empty(len(rows))
        for part in parts:
            G = (Z := cells(part)) @ self.basis
            lengths = row_norms(G)
            np.divide(G, lengths[:, None], out=self.G[part])
            self.noise[part] = (fixed + abs(Z) @ relative) / lengths
        self._working = np.arange(0, len(rows), 1 + len(rows) // (200 + 4 * null.shape[1]))

    def walk(self, theta: np.ndarray) -> Walk | None:
        """A walk from a hyperplane that gets all the rows right, unless working sets would be quicker."""
        if 2 * len(self.G) > self.G.shape[1] ** 2:
            return None
        inside = lstsq(self.basis, theta, lapack_driver="gelsy")[0]
        return Walk(self.G, self.noise, inside) if (self.G @ inside).min() > 0 else None

    def gap(self, target: np.ndarray, *, convex: bool = False) -> np.ndarray | None:
        """The way from `target` to the nearest sum of rows, or None if it is one, within the resolution.

        With `convex`, the multipliers add up to 1. No row is on the negative side of the result.
        """
        while True:
            rows = self.G[self._working]
            A, b = (
                (np.vstack([rows.T, np.ones(len(rows))]), np.append(target, 1.0))
                if convex
                else (rows.T, target)
            )
            way = _shortfall(A, b, self.noise[self._working])
            if way is None:
                return None
            margins = self.G @ way[: len(target)] + (way[-1] / 2 if convex else 0.0)
            margins[self._working] = 0.0
            objecting = np.flatnonzero(margins < -1e-13 * np.linalg.norm(way))
            if len(objecting) == 0:
                return way[: len(target)]
            worst = objecting[np.argsort(margins[objecting])[: 50 + 2 * len(target)]]
            self._working = np.concatenate([self._working, worst])


def _shortfall(A: np.ndarray, b: np.ndarray, noise: np.ndarray) -> np.ndarray | None:
    """A v - b for the best v >= 0, or None if the columns' noise covers it. Either answer is checked."""
    for solve in (_lawson_hanson, _bounded_variables):
        v = solve(A, b)
        way = A @ v - b
        if np.linalg.norm(way) <= min(v @ noise + 1e-13, 1e-2):
            return None
        face = orth(A[:, v > 1e-12], 1e-12)
        way -= face @ (way @ face)  # a short way is mostly rounding until it is projected again
        length = np.linalg.norm(way)
        if (way @ A >= -(noise + 1e-12) * length).all() and way @ b < 0:
            return way
    raise undecided()


def _lawson_hanson(A: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Fast, but it may stop short on tied data."""
    try:
        return nnls(A, b)[0]
    except RuntimeError:
        return np.zeros(A.shape[1])


def _bounded_variables(A: np.ndarray, b: np.ndarray) -> np.ndarray:
    return lsq_linear(A, b, (0, np.inf), "bvls", tol=1e-14).x.clip(0)


def limits(
    problem: Problem, verdict: Verdict, coefficients: Coefficients, clock: Clock, start: int = 0
) -> list[str]:
    """For each column of Z from `start`: "finite", "+inf", "-inf", "undetermined" or "aliased"."""
    problem.refuse_if_wide("the limits of the coefficients")
    limits = ["aliased"] * problem.Z.shape[1]
    for j in coefficients.columns:
        limits[j] = "finite"
    if len(verdict.separated) == 0:
        return limits[start:]
    null, is_free = _null_space(problem, verdict, coefficients)
    cone = _Cone(problem, verdict.separated, problem.kept, null)
    functionals = coefficients.map @ cone.basis
    functionals /= row_norms(functionals)[:, None]
    asked = np.flatnonzero(is_free & (coefficients.columns >= start))
    is_seen, is_barred = np.zeros((2, 2, len(is_free)), bool)  # to rise, and to fall
    if len(asked) >= FEWEST_TO_WALK and (walk := cone.walk(verdict.theta[problem.kept])):
        with deadline(clock):
            is_seen[:, asked], is_barred[:, asked] = signs_taken(walk, functionals[asked])
    for k in asked:
        check_time(clock)
        for side, sign in enumerate((1, -1)):
            is_known = is_seen[side, k] or is_barred[side, k]
            if not is_known and (way := cone.gap(-sign * functionals[k])) is not None:
                is_seen[side, k] = True
                values = functionals @ way / np.linalg.norm(way)  # what else this hyperplane shows
                is_seen |= [values > 1e-3, values < -1e-3]
        rises, falls = is_seen[:, k]
        limits[coefficients.columns[k]] = "undetermined" if rises == falls else "+inf" if rises else "-inf"
    return limits[start:]


def limits_at(problem: Problem, verdict: Verdict, X: Matrix) -> np.ndarray:
    """For each row outside the span of the rest: +inf or -inf if the cone agrees on its side, else NaN."""
    ones = np.ones((X.shape[0], int(problem.fit_intercept)))
    rows = np.hstack([ones, (dense(X) - problem.centre) / problem.scale])[:, problem.kept]
    return limits_of(problem, verdict, rows)


def limits_of(problem: Problem, verdict: Verdict, functionals: np.ndarray) -> np.ndarray:
    """The same for any linear functions of a hyperplane in the kept columns."""
    null, _ = _null_space(problem, verdict, Coefficients.of(problem))
    cone = _Cone(problem, verdict.separated, problem.kept, null)
    functionals, copies = np.unique(functionals, axis=0, return_inverse=True)
    functionals, signs = functionals @ cone.basis, np.full(len(functionals), np.nan)
    for at, functional in enumerate(functionals / row_norms(functionals)[:, None]):
        rises, falls = (cone.gap(-sign * functional) is not None for sign in (1, -1))
        if rises != falls:
            signs[at] = np.inf if rises else -np.inf
    return signs[copies.reshape(-1)]


def _null_space(
    problem: Problem, verdict: Verdict, coefficients: Coefficients
) -> tuple[np.ndarray, np.ndarray]:
    """A basis of the hyperplanes through the rest, and which coefficients are not zero all over it."""
    proof, aliasing = verdict.proof, verdict.aliasing
    if not isinstance(proof, CoreProof) or len(aliasing.kept) == 0:
        return np.eye(len(problem.kept)), np.ones(len(problem.kept), bool)
    null, fitted = aliasing.null_space(problem.kept), np.searchsorted(problem.kept, aliasing.kept)
    # A value is zero if moving the rows within their tolerance could make it so.
    Z, delta = problem.block(proof.rows, problem.kept)
    scaling = 1 / row_norms(Z)[:, None]
    Q, R = qr(Z[:, fitted] * scaling, mode="economic", check_finite=False)
    influence = solve_triangular(R, Q.T, check_finite=False)  # the rows are a core, and so of full rank
    tau = delta @ np.abs(null) * scaling
    null[fitted] *= np.abs(null[fitted]) > np.abs(influence) @ tau
    influence[~null[fitted].any(axis=1)] = 0.0
    doubt = np.abs(coefficients.map[:, fitted] @ influence) @ tau + coefficients.error @ np.abs(null)
    return null, (np.abs(coefficients.map @ null) > doubt).any(axis=1)


def culprits(
    problem: Problem, verdict: Verdict, terms: Mapping[str, Sequence[int]], clock: Clock
) -> tuple[list[str], np.ndarray]:
    """Terms that together separate all the separated rows, none of them spare, and a hyperplane in them.

    `terms` gives each term's columns of Z, and the others are constants that every model has. The terms
    that weigh least in the verdict are tried first.
    """
    if len(verdict.separated) == 0:
        return [], verdict.theta
    problem.refuse_if_wide("the responsible terms")
    is_free = np.zeros(problem.Z.shape[1], bool)
    null = _null_space(problem, verdict, Coefficients.of(problem))[0]
    is_free[problem.kept] = null.any(axis=1)
    columns = {name: [j for j in own if is_free[j]] for name, own in terms.items()}
    needed = sorted(
        (name for name in columns if columns[name]),
        key=lambda name: np.abs(verdict.theta[columns[name]]).max(),
    )
    constants = np.setdiff1d(problem.kept, [j for own in terms.values() for j in own]).tolist()

    def separating(names: list[str]) -> np.ndarray | None:
        return _separating(problem, verdict, constants + [j for name in names for j in columns[name]])

    theta, waiting = verdict.theta, [needed]
    with deadline(clock):
        is_spare = _spare(problem, verdict, null, {name: columns[name] for name in needed})
    others = [name for name in needed if not is_spare.get(name)]
    if is_spare and (plane := theta if others == needed else separating(others)) is not None:
        in_doubt = [name for name in others if is_spare[name] is None]
        needed, theta, waiting = others, plane, [in_doubt] if in_doubt else []
    while waiting:  # a group that cannot go as a whole is halved
        check_time(clock)
        group = waiting.pop()
        others = [name for name in needed if name not in group]
        if (plane := separating(others)) is not None:
            needed, theta = others, plane
        elif len(group) > 1:
            waiting += [group[len(group) // 2 :], group[: len(group) // 2]]
    return [name for name in terms if name in needed], theta


def _spare(
    problem: Problem, verdict: Verdict, null: np.ndarray, terms: Mapping[str, list[int]]
) -> dict[str, bool | None]:
    """What a walk over the cone says of each term, or nothing where a walk does not pay."""
    if len(terms) < FEWEST_TO_WALK:
        return {}
    cone = _Cone(problem, verdict.separated, problem.kept, null)
    if not (walk := cone.walk(verdict.theta[problem.kept])):
        return {}
    functionals = cone.basis / row_norms(cone.basis)[:, None]
    return spare_terms(
        walk, {name: functionals[np.searchsorted(problem.kept, own)] for name, own in terms.items()}
    )


def _separating(problem: Problem, verdict: Verdict, chosen: list[int]) -> np.ndarray | None:
    """A hyperplane in the chosen columns that separates as many rows as any does."""
    columns = np.array(sorted(chosen), np.int64)
    if len(columns) == 0:
        return None
    within = np.eye(len(columns))
    if isinstance(verdict.proof, CoreProof):
        within = null_space(*problem.block(verdict.proof.rows, columns))
    if within.size == 0:
        return None
    cone = _Cone(problem, verdict.separated, columns, within)
    way = (
        None
        if cone.noise.max() >= 1 or not cone.G.any(axis=1).all()
        else cone.gap(np.zeros(within.shape[1]), convex=True)
    )
    if way is None:
        return None
    theta = np.zeros(problem.Z.shape[1])
    theta[columns] = cone.basis @ way
    return theta
