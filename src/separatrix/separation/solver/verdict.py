"""Which rows of a problem are separated, however many there are.

Only a working set is split. If some rows overlap, so do all rows in their span, so a small sample usually
settles the matter. Rows that contradict the working set's answer join it, until none is left.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from separatrix.certificates.check_cores import is_core
from separatrix.certificates.proofs import BalanceProof, CoreProof
from separatrix.core.clock import Clock
from separatrix.problem.aliasing import Aliasing
from separatrix.problem.hidden_columns import hides_a_column
from separatrix.problem.reduction import Problem
from separatrix.problem.resolution import WILD
from separatrix.separation.solver.split import Split, split, undecided

MOST_ROUNDS = 200
ROWS_PER_SIGN = 2  # of each sparse column, in the first working set


@dataclass(frozen=True)
class Verdict:
    theta: np.ndarray  # gets the separated rows right, and has the rest on it
    separated: np.ndarray  # rows of Z
    rest: np.ndarray
    aliasing: Aliasing  # of the problem's kept columns, on the rest
    proof: CoreProof | BalanceProof | None  # that the rest overlap


def separated_in_sample(problem: Problem, verdict: Verdict) -> np.ndarray:
    """The separated rows of the sample, of which several may have merged into one of Z."""
    if len(verdict.separated) == 0 or np.array_equal(problem.origin, np.arange(len(problem.sample.weights))):
        return verdict.separated
    return np.flatnonzero(problem.verdicts(*problem.hyperplane(verdict.theta)) > 0)


def separate(problem: Problem, clock: Clock, rows: np.ndarray | None = None) -> Verdict:
    """The verdict on `rows` of a problem without cancelling, or on all of them."""
    rows = np.arange(len(problem.origin)) if rows is None else rows
    columns, size = problem.kept, 300 + 6 * len(problem.kept)
    working = _first_rows(problem, rows, size)
    for _ in range(MOST_ROUNDS):
        is_all = len(working) == len(problem.origin) and not problem.ties_cost
        part = split(*problem.block(working, columns), clock, Aliasing.none(len(columns)) if is_all else None)
        if len(part.aliasing.kept) == len(columns):
            return Verdict(
                np.zeros(problem.Z.shape[1]),
                rows[:0],
                rows,
                Aliasing.of(columns),
                _proof(working, part),
            )
        theta = np.zeros(problem.Z.shape[1])
        theta[columns] = part.theta
        theta = _without_noise(problem, theta)
        sides = problem.sides(theta)[rows]
        objections = _objections(problem, rows, theta, sides, part.aliasing)
        objections[np.searchsorted(rows, working)] = 0.0
        if not objections.any():
            return _checked(problem, rows, theta, sides, working, part)
        worst = np.argsort(-objections, kind="stable")[: min(size, np.count_nonzero(objections))]
        working = np.union1d(working, rows[worst])
    raise undecided()


def separate_all(problem: Problem, clock: Clock) -> tuple[Problem, Verdict]:
    """The verdict on all rows, and the problem that it speaks of, which may keep other columns."""
    try:
        verdict = separate(problem, clock)
    except ArithmeticError:
        precise = replace(problem, aliasing=problem.alias(noisier=1.5))
        if np.array_equal(precise.kept, problem.kept):
            raise
        problem, verdict = precise, separate(precise, clock)
    if hides_a_column(problem, verdict.rest):
        raise undecided()
    return problem, verdict


def separate_beside(problem: Problem, clock: Clock, theta: np.ndarray, sides: np.ndarray) -> Verdict:
    """The verdict on the rows whose `sides` of theta are not wrong. Only those on it need a search."""
    right, on = np.flatnonzero(sides > 0), np.flatnonzero(sides == 0)
    if len(on) == 0:
        return Verdict(theta, right, on, Aliasing.of(on), None)
    inner = separate(problem, clock, on)
    lift = 1 + 2 * np.abs((problem.Z @ inner.theta)[right] / (problem.Z @ theta)[right]).max(initial=0)
    is_separated = sides > 0
    is_separated[inner.separated] = True
    return replace(inner, theta=lift * theta + inner.theta, separated=np.flatnonzero(is_separated))


def _first_rows(problem: Problem, rows: np.ndarray, size: int) -> np.ndarray:
    """A sample with both classes alike, however rare one is. Rows with wild cells come in if they object."""
    norms = problem.norms[rows]
    if norms.max(initial=0) > WILD:
        rows = rows[norms <= WILD * np.quantile(norms, 0.25)]
    if len(rows) <= 2 * size:
        return rows
    rng, classes = np.random.default_rng(0), (rows[problem.signs[rows] == sign] for sign in (-1, 1))
    chosen = rows[:0]
    if sparse.issparse(problem.Z):  # chance would miss the few rows of a rare column
        shuffled = rng.permutation(rows)
        Z = problem.Z[shuffled]
        for cells in ((Z > 0).tocsc(), (Z < 0).tocsc()):
            ranks = np.arange(cells.nnz) - np.repeat(cells.indptr[:-1], np.diff(cells.indptr))
            chosen = np.union1d(chosen, shuffled[cells.indices[ranks < ROWS_PER_SIGN]])
        size = max(300, size - 2 * len(chosen))
    drawn = [rng.choice(part, min(len(part), size // 2), replace=False) for part in classes]
    return np.union1d(chosen, np.concatenate(drawn))


def _without_noise(problem: Problem, theta: np.ndarray) -> np.ndarray:
    """A coefficient too small to move an ordinary row may not decide the side of a row with a wild cell."""
    if problem.norms.max() <= WILD:
        return theta
    return np.where(np.abs(theta) > 0.1 * problem.typical_delta @ np.abs(theta), theta, 0.0)


def _objections(
    problem: Problem, rows: np.ndarray, theta: np.ndarray, sides: np.ndarray, aliasing: Aliasing
) -> np.ndarray:
    """How strongly each row contradicts that it is either separated by theta or in the span of the rest."""
    strength = np.zeros(len(rows))
    if (sides < 0).any():
        strength = np.where(sides < 0, 1 - (problem.Z @ theta / problem.norms)[rows], 0.0)
    if (sides == 0).any():
        generic = np.zeros(len(theta))
        generic[problem.kept] = aliasing.null_space(np.arange(len(problem.kept))) @ np.random.default_rng(
            0
        ).uniform(1, 2, len(aliasing.dropped))
        is_outside = (sides == 0) & (problem.sides(generic)[rows] != 0)
        strength[is_outside] = np.random.default_rng(0).uniform(0.5, 1, np.count_nonzero(is_outside))
    return strength


def _checked(
    problem: Problem, rows: np.ndarray, theta: np.ndarray, sides: np.ndarray, working: np.ndarray, part: Split
) -> Verdict:
    """The verdict, if it holds in the caller's own units."""
    is_rest = sides == 0
    is_rest[np.searchsorted(rows, working)] = np.isin(np.arange(len(working)), part.rest)
    rest = rows[is_rest]
    if not np.array_equal(sides, ~is_rest):
        theta = _without_noise(problem, _through(problem, theta, rest, problem.kept[part.aliasing.kept]))
        if not np.array_equal(problem.sides(theta)[rows], ~is_rest):
            raise undecided()
    if len(rest) == 0:
        return Verdict(theta, rows, rest, Aliasing.of(rest), None)
    aliasing, proof = problem.alias(rest, problem.kept), _proof(working, part)
    # A column that the whole table can do without may be the only one precise enough to part the rest.
    columns = aliasing.kept if len(problem.kept) == len(theta) else problem.alias(rest).kept
    if len(columns) != len(aliasing.kept) or not is_core(
        *problem.block(proof.rows, columns), proof.multipliers
    ):
        raise undecided()
    return Verdict(theta, rows[~is_rest], rest, aliasing, proof)


def _through(problem: Problem, theta: np.ndarray, rest: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Move theta so that the rest lie on it, each as closely as its own tolerance asks."""
    tau = problem.block(rest, problem.kept)[1] @ np.abs(theta[problem.kept]) + 1e-100
    moved = theta.copy()
    moved[columns] -= np.linalg.lstsq(
        problem.block(rest, columns)[0] / tau[:, None], problem.Z[rest] @ theta / tau
    )[0]
    return moved


def _proof(working: np.ndarray, part: Split) -> CoreProof:
    return CoreProof(np.array([len(part.core)]), working[part.core], part.multipliers)
