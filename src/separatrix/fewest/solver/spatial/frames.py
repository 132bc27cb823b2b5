"""A frame: coordinates of full rank for a set of rows, in which boxes are laid.

Columns that these rows make dependent are dropped, if they pass the test of `dependence.py`. The kept
columns are whitened, theta = basis @ u, and row i becomes a_i, of unit 1-norm.
If the row is right, then a_i . u > -slack for |u|_inf = 1. For n_overlap the columns are the problem's, and
the slack covers the tolerance, so that the same holds for a row that is not wrong.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from separatrix.certificates.check_boxes import defect
from separatrix.certificates.lines import Lines, keeps_lines
from separatrix.certificates.proofs import NO_LINE
from separatrix.problem.dependence import SOLVER_SHARE, displacement, fit_dependence
from separatrix.problem.merging import hash_rows
from separatrix.problem.reduction import Problem
from separatrix.problem.weights import Weights
from separatrix.table.inputs import EPS
from separatrix.table.matrices import dense, row_norms

FEWEST_ROWS_FOR_LINES, MOST_ROWS_TO_JUDGE = 30, 10_000
LEAST_ALTERNATION = 0.3  # with less, lines save too few boxes to repay their time


class Axes(NamedTuple):
    kept: np.ndarray  # columns of the problem's Z
    dependence: np.ndarray  # (kept, dropped) the dropped columns in terms of the kept
    basis: np.ndarray  # (kept, kept)
    moved: float = 0.0  # the slack that covers the move of the kept columns under which the others go
    line: int | None = None  # the column along which lines run, or NO_LINE; None until they are sought


@dataclass(frozen=True, eq=False)
class BoxFrame:
    rows: np.ndarray  # of the problem's Z
    axes: Axes
    a: np.ndarray  # (rows, kept)
    delta: np.ndarray  # (rows, kept) scaled like a
    slack: float
    weights: Weights
    lines: Lines | None = None


def axes_of(problem: Problem, rows: np.ndarray, toward: np.ndarray | None = None) -> Axes:
    """Axes for `rows`, turned so that the hyperplane `toward` is at the centre of a face."""
    Z, delta = problem.block(rows)
    norms = row_norms(Z)
    middle = 0 if len(rows) < 20 else len(rows) // 2
    tempering = 1 / np.maximum(norms, 2 * np.partition(norms, middle)[middle])
    if problem.ties_cost:
        kept, dependence, basis, moves = _drop_and_whiten(Z, delta, tempering)
    else:
        kept, moves = problem.kept, np.zeros(0)
        dependence = fit_dependence(Z, delta, kept, np.delete(np.arange(Z.shape[1]), kept))
        basis = np.linalg.inv(np.linalg.qr(Z[:, kept] * tempering[:, None], mode="r"))
    choices = [basis, np.eye(len(kept))]
    if len(kept) > 1:
        toward = None if toward is None else toward[kept] + dependence @ np.delete(toward, kept)
        with suppress(np.linalg.LinAlgError):
            choices.insert(0, _turned(Z[:, kept], basis, toward))
    # Beside a far outlier, rounding may cost a basis its rank, and with it some hyperplanes.
    basis = next(choice for choice in choices if defect(choice) < 0.2)
    if not moves.any():
        return Axes(kept, dependence, basis)
    size = np.abs(Z[:, kept] @ basis).sum(axis=1)
    return Axes(
        kept,
        dependence,
        basis,
        1.01 * float((moves @ np.abs(basis).sum(axis=1) / (size + (size == 0))).max()),
    )


def with_line(problem: Problem, rows: np.ndarray, axes: Axes) -> Axes:
    """The axes with the column along which lines serve these rows best, or with NO_LINE."""
    line = best_line(problem, rows, axes.kept)
    is_kept = line != NO_LINE and keeps_lines(problem, rows, axes.kept, axes.dependence, SOLVER_SHARE)
    return axes._replace(line=line if is_kept else NO_LINE)


def best_line(problem: Problem, rows: np.ndarray, kept: np.ndarray) -> int:
    """The column with most alternation: the weight of neighbours on a line that differ in class.

    It is measured as a share of the lighter class. NO_LINE if no column has enough.
    """
    columns, rows = kept[kept >= problem.fit_intercept], rows[:: 1 + len(rows) // MOST_ROWS_TO_JUDGE]
    if not problem.ties_cost or len(rows) < FEWEST_ROWS_FOR_LINES or len(columns) == 0:
        return NO_LINE
    X = dense(problem.sample.X[problem.origin[rows]])[:, columns - problem.fit_intercept]
    signs, w, alternations = problem.signs[rows], problem.weights.floats[rows], []
    for j in range(len(columns)):
        keys = hash_rows(X * (np.arange(len(columns)) != j))
        order = np.lexsort((X[:, j], keys))
        is_pair = (np.diff(keys[order]) == 0) & (np.diff(signs[order]) != 0)
        alternations.append(np.minimum(w[order[1:]], w[order[:-1]]) @ is_pair)
    is_enough = max(alternations) > LEAST_ALTERNATION * min(w @ (signs > 0), w @ (signs < 0))
    return int(columns[np.argmax(alternations)]) if is_enough else NO_LINE


def frame_of(problem: Problem, rows: np.ndarray, axes: Axes) -> BoxFrame:
    Z, delta = problem.block(rows, axes.kept)
    a, lengths = Z @ axes.basis, np.abs(axes.basis).sum(axis=1)
    size = np.abs(a).sum(axis=1)
    size[size == 0] = 1.0
    growth = ((np.abs(Z) @ lengths + 1e-290) / size).max()
    slack = 4 * (len(axes.kept) + 4) * EPS * (1 + growth) + axes.moved  # more than the checker allows itself
    if not problem.ties_cost:
        slack += (1 + 2e-9) * (delta @ lengths / size).max()
    a, delta = (np.ascontiguousarray(part / size[:, None]) for part in (a, delta))
    lines = None
    if axes.line is not None and axes.line != NO_LINE:
        lines = Lines.of(problem, rows, axes.kept, axes.basis, axes.line)
    return BoxFrame(rows, axes, a, delta, slack, problem.weights[rows], lines)


def whole_frame(problem: Problem, axes: Axes) -> BoxFrame:
    """The frame of all rows. It is kept for the next task."""
    frame = problem.scratch.get("frame")
    if frame is None or frame.axes.line != axes.line or not np.array_equal(frame.axes.basis, axes.basis):
        frame = problem.scratch["frame"] = frame_of(problem, np.arange(len(problem.origin)), axes)
    return frame


def _drop_and_whiten(
    Z: np.ndarray, delta: np.ndarray, tempering: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Pivoted QR in units of each column's delta, so that the noisiest columns are the ones to go."""
    p = Z.shape[1]
    unit = np.sqrt(tempering**2 @ delta**2)
    unit[unit == 0] = 1e-9 * unit[unit > 0].min(initial=1.0)
    R, order = lapack.dgeqp3(Z * tempering[:, None] / unit)[:2]
    R, order = np.triu(R[:p]), order - 1
    diagonal = np.abs(np.diag(R))
    for rank in range(np.count_nonzero(diagonal > 1), np.count_nonzero(diagonal) + 1):
        kept, dropped = order[:rank], np.sort(order[rank:])
        basis = np.linalg.inv(R[:rank, :rank]) / unit[kept, None]
        dependence = basis @ R[:rank, rank:][:, np.argsort(order[rank:])] * unit[dropped]
        moves = displacement(Z, delta, kept, dropped, dependence, SOLVER_SHARE)
        if moves is None:  # rows may differ widely in tolerance, as zeros do in float32
            dependence = fit_dependence(Z, delta, kept, dropped)
            moves = displacement(Z, delta, kept, dropped, dependence, SOLVER_SHARE)
        if moves is not None:
            return kept, dependence, basis, moves
    return np.arange(p), np.zeros((p, 0)), np.eye(p), np.zeros(0)


def _turned(Z: np.ndarray, basis: np.ndarray, toward: np.ndarray | None) -> np.ndarray:
    """The basis with `toward` near its first vector, and askew so that ties miss the edges of boxes."""
    rank = len(basis)
    directions = np.cos(np.arange(1.0, 1 + rank * rank) ** 2).reshape(rank, rank)
    if toward is None or not toward.any():
        return basis @ np.linalg.qr(directions)[0]
    first = np.linalg.solve(basis, toward)
    directions[:, 0] = first / np.linalg.norm(first) + 0.01 * directions[:, 0]
    rotation = np.linalg.qr(directions)[0]
    basis = basis @ rotation * np.sign(rotation[:, 0] @ first)  # its face comes first
    if rank > 5 and len(Z) > 10 * rank:  # fewer rows do not repay the time
        basis[:, 1:] = basis[:, 1:] @ _thinning(Z[:: 1 + len(Z) // 2000] @ basis) / 1.5
    return basis


def _thinning(a: np.ndarray) -> np.ndarray:
    """A rotation of the other axes that gives the rows near the hyperplane u = e_0 few large coordinates.

    A row's reach in a box grows with its 1-norm, so this saves about a third of the boxes.
    """
    a = a / row_norms(a)[:, None]
    nearness = np.exp(-(a[:, :1] ** 2) / (np.mean(a[:, 0] ** 2) + 1e-300))
    rotation = np.eye(a.shape[1] - 1)
    for _ in range(60):
        turned = a[:, 1:] @ rotation
        left, _, right = np.linalg.svd((nearness * a[:, 1:]).T @ (turned - np.clip(turned, -0.2, 0.2)))
        rotation = left @ right
    return rotation
