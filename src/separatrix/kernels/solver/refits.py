"""Leave-one-out by refitting, for the cases on which one Newton step cannot be trusted.

The step takes the other rows' curvature as fixed. But without a rare event the log odds around it fall, their
curvature vanishes, and they fall much further. So the step flatters just the fits that overfit.

The refits run side by side, by conjugate gradients. They move f by U v, where U holds the whitened features,
in which the whole fit's Hessian is the identity. So the penalty's Hessian is I - U'WU.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from separatrix.kernels.solver.fits import HeldOutValues, Learner

SHORT_STEP = 0.3  # in log odds; a shorter step is accurate
DOUBT, LEAST_DOUBT = 0.03, 0.001  # refits pay if the score may be off by this share, and by this much
MOST_REFITS, MAX_STEPS = 32, 30
LONGEST_MOVE, SETTLED = 3.0, 0.02  # in log odds


def refit_doubtful(
    model: Learner, f: np.ndarray, whitened: np.ndarray, left_out: HeldOutValues, score: float
) -> HeldOutValues:
    """`left_out` holds each case's value after one step from the fit `f`, and `score` is their mean loss."""
    rows, shift = model.rows, model.costs_priors.shift
    y, w = model.weighted_cases
    step = left_out.decision - shift - f[rows.case_row]
    # In simulations, a step understates the case's loss by about this.
    doubt = (np.abs(step) > SHORT_STEP) * w * expit(-y * left_out.decision) * np.minimum(step**2 / 4, 1)
    cases = np.argsort(-doubt, kind="stable")[:MOST_REFITS]
    totals = np.bincount(rows.side, rows.w)
    is_alone = rows.case_w[cases] > 0.999999 * totals[rows.side[rows.case_row[cases]]]  # that fit has no end
    cases = cases[(doubt[cases] > doubt.max() / 20) & ~is_alone]
    if doubt[cases].sum() <= max(DOUBT * score, LEAST_DOUBT) * w.sum():
        return left_out
    row, each = rows.case_row[cases], np.arange(len(cases))
    without = np.tile(rows.w, (len(cases), 1))
    without[each, row] -= rows.case_w[cases]
    moves = _moves(whitened, f, rows.y > 0, rows.w, without, row, step[cases])
    decision = left_out.decision.copy()
    decision[cases] = f[row] + moves[each, row] + shift
    return replace(left_out, decision=decision)


def _moves(
    U: np.ndarray,
    f: np.ndarray,
    t: np.ndarray,
    w: np.ndarray,
    without: np.ndarray,
    row: np.ndarray,
    step: np.ndarray,
) -> np.ndarray:
    """(refits, rows) the change in f under the weights `without`. Each starts by `step` at its `row`."""

    def dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", left, right)[:, None]

    p, own = expit(f), (np.arange(len(row)), row)
    curvature, offset = w * p * (1 - p), without * t + w * (p - t)
    v = U[row] * step[:, None] / dot(U[row], U[row])
    moves = (v.astype(U.dtype) @ U.T).astype(np.float64)
    direction, last_gradient, last_size = np.zeros_like(v), np.zeros_like(v), np.ones((len(v), 1))
    for _ in range(MAX_STEPS):
        p = expit(f + moves)
        gradient = (without * p - offset - curvature * moves).astype(U.dtype) @ U + v
        size = dot(gradient, gradient) + 1e-300
        direction = np.maximum(size - dot(gradient, last_gradient), 0) / last_size * direction - gradient
        change = (direction.astype(U.dtype) @ U.T).astype(np.float64)
        bend = dot(direction, direction) + dot((without * p * (1 - p) - curvature) * change, change)
        longest = LONGEST_MOVE / (np.abs(change).max(axis=1, keepdims=True) + 1e-30)
        length = np.clip(-dot(gradient, direction) / np.maximum(bend, 1e-300), -longest, longest)
        v, moves = v + length * direction, moves + length * change
        if np.abs(length[:, 0] * change[own]).max() < SETTLED:
            break
        last_gradient, last_size = gradient, size
    return moves
