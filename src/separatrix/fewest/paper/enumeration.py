"""n_co itself, as a regression depth: the least, over all vertices, of the wrong rows plus n_co of the tied.

In general position a vertex has p - 1 tied rows, and a slight turn gets them all right. Real data put many
rows on one plane. Their own n_co is then found in the same way, in fewer coordinates, and remembered.

The sum is a lower bound for any set of rows taken as tied, so long as it includes all that may lie on the
plane. Rows that rounding has moved off a plane are therefore taken in again wherever that raises the bound.
The upper bound is the count of a real hyperplane, so the two meet only if both are right.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from separatrix.fewest.paper.options import Enumeration
from separatrix.fewest.paper.trial import Finding, MethodRun, TooLarge
from separatrix.fewest.paper.vertices import Arrangement
from separatrix.fewest.solver.heuristics.margin import widest
from separatrix.fewest.solver.spatial.frames import axes_of
from separatrix.problem.reduction import Problem
from separatrix.table.inputs import EPS

MOST_ROWS = {3: 30_000, 4: 1000}  # for each p
REACHES = (1.0, 8.0, 64.0)  # in tolerances; a vertex of rows close together is itself off by several
REMEMBERED_ROWS = 1 << 24


class Claim(NamedTuple):
    """A lower bound, in integer weights, and rows of that weight without which the rest seem separable."""

    errors: int
    wrong: np.ndarray


def check_size(problem: Problem) -> None:
    rows, p = problem.Z.shape[0], len(problem.kept)
    if rows and p > max(MOST_ROWS):
        raise TooLarge(
            f"Method 'enumeration' takes at most {max(MOST_ROWS)} independent columns, "
            f"the intercept included, and here are {p:,}; use 'auto', which also proves its bounds."
        )
    if rows > MOST_ROWS.get(p, rows):
        raise TooLarge(
            f"Method 'enumeration' takes at most {MOST_ROWS[p]:,} distinct rows with {p} columns, "
            f"the intercept included, and here are {rows:,}; use 'auto', which also proves its bounds."
        )


def run(trial: MethodRun, options: Enumeration) -> None:
    problem = trial.problem
    rows = np.arange(problem.Z.shape[0])
    if len(rows) == 0:
        return
    best = problem.count(np.zeros(problem.Z.shape[1]))
    lower = best.errors

    def target() -> int:
        return best.errors

    for claim in _Depth(trial).claims(rows, target):
        lower = min(lower, claim.errors)
        hyperplane = widest(problem, ~np.isin(rows, claim.wrong), None, 1.0)
        if hyperplane and hyperplane.errors < best.errors:
            best = hyperplane
            trial.report(best)
    trial.finding = Finding(trial.finding.best, lower=min(lower, best.errors))


class _Depth:
    def __init__(self, trial: MethodRun) -> None:
        self.problem, self.pause = trial.problem, trial.check_clock
        self._remembered = lru_cache(max(64, REMEMBERED_ROWS // (100 + len(self.problem.signs))))(self._solve)

    def claims(self, rows: np.ndarray, target: Callable[[], int]) -> Iterator[Claim]:
        """The claims under `target()`. No hyperplane beats all of them and the last target on these rows."""
        axes = axes_of(self.problem, rows)
        p = len(axes.kept)
        if p == 0:
            return
        if p == len(rows):
            yield Claim(0, rows[:0])
            return
        Z, delta = self.problem.block(rows, axes.kept)
        a, error = Z @ axes.basis, (p + 2) * EPS * (np.abs(Z) @ np.abs(axes.basis))
        error += axes.moved * np.abs(a).sum(axis=1, keepdims=True)
        arrangement = Arrangement(
            self.problem.weights[rows], target, lambda tied: self._within(rows, tied).errors, self.pause
        )
        seen: set[bytes] = set()
        for wrong, tied in arrangement.vertices(a.T, error.T):
            claim = self._claim(rows, wrong, tied)
            if claim.errors >= target():
                continue
            normal = axes.basis @ np.linalg.eigh(a[tied].T @ a[tied])[1][:, 0]
            for reach in REACHES:
                near = tied | (np.abs(Z @ normal) <= reach * (delta @ np.abs(normal)))
                if (near != tied).any() and (wider := self._claim(rows, wrong, near)).errors >= claim.errors:
                    claim = wider
            if claim.errors < target() and claim.wrong.tobytes() not in seen:
                seen.add(claim.wrong.tobytes())
                yield claim

    def _claim(self, rows: np.ndarray, wrong: np.ndarray, tied: np.ndarray) -> Claim:
        wrong_rows = np.sort(np.concatenate([rows[wrong & ~tied], self._within(rows, tied).wrong]))
        return Claim(self.problem.weights.total(wrong_rows), wrong_rows)

    def _within(self, rows: np.ndarray, tied: np.ndarray) -> Claim:
        return self._remembered(rows[tied].tobytes()) if tied.any() and not tied.all() else Claim(0, rows[:0])

    def _solve(self, key: bytes) -> Claim:
        rows = np.frombuffer(key, np.intp)
        best = Claim(self.problem.weights.total(rows), rows)

        def target() -> int:
            return best.errors

        for claim in self.claims(rows, target):
            best = claim
        return best
