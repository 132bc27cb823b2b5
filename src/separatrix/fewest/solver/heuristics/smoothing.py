"""Smoothing: from the logistic fit, minimise an ever sharper sigmoid stand-in for the count of errors.

The stand-in is sum_i w_i expit(-z_i . theta) + ridge |theta|^2 / 2. A falling ridge lets theta grow,
which sharpens the sigmoid. Restarts give the rows random weights.
"""

import itertools
from collections.abc import Callable, Generator

import numpy as np

from separatrix.core.jit import kernel
from separatrix.core.memory import BLOCK_CELLS
from separatrix.fewest.solver.heuristics.space import SharedState, Space, Steps
from separatrix.problem import cost

STAGES = 10
MEMORY = 8  # steps that L-BFGS remembers
Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]


def smooth(space: Space, shared: SharedState) -> Steps:
    mixing = None if space.is_sparse else space.whitening
    for run in itertools.count():
        w = space.w if run == 0 else space.w * shared.rng.gamma(4.0, 0.25, space.n)
        ridge = 1.0 if run == 0 else np.exp(shared.rng.uniform(-2, 1))
        position = np.zeros(space.p)
        for stage in range(STAGES):
            objective = _objective(
                space,
                mixing,
                w if stage < STAGES - 3 else space.w,
                ridge / 3 ** max(0, stage - 1),
                stage == 0,
            )
            position = yield from _minimise(
                objective, position, 30, 2 * space.product_seconds + cost.per_row(space.n + 4000, 10)
            )
            yield space.product_seconds, space.count(position if mixing is None else mixing @ position)


def _objective(
    space: Space, mixing: np.ndarray | None, w: np.ndarray, ridge: float, logistic: bool
) -> Objective:
    # A dense block is still in the cache for its second product.
    step = max(1, BLOCK_CELLS // space.p)
    starts = range(0, space.n, step)
    blocks = [(space.Z, w)] if space.is_sparse else [(space.Z[i : i + step], w[i : i + step]) for i in starts]

    def evaluate(position: np.ndarray) -> tuple[float, np.ndarray]:
        theta = position if mixing is None else mixing @ position
        loss, gradient = 0.0, np.zeros(space.p)
        for Z, weights in blocks:
            margins = Z @ theta
            loss += _loss_and_slopes(margins, weights, logistic)
            gradient += margins @ Z
        if mixing is not None:
            gradient = gradient @ mixing
        return loss + ridge * (position @ position) / 2, gradient + ridge * position

    return evaluate


@kernel
def _loss_and_slopes(margins: np.ndarray, w: np.ndarray, logistic: bool) -> float:
    """The weighted logistic or sigmoid loss. Each margin is replaced by the loss's slope there."""
    loss = 0.0
    for i in range(len(margins)):
        margin = margins[i]
        small = np.exp(-abs(margin)) if abs(margin) < 20 else 0.0
        wrong = (small if margin > 0 else 1.0) / (1 + small)
        if logistic:
            loss += w[i] * (max(-margin, 0.0) + np.log1p(small))
            margins[i] = -w[i] * wrong
        else:
            loss += w[i] * wrong
            margins[i] = -w[i] * wrong * (1 - wrong)
    return loss


def _minimise(
    objective: Objective, x: np.ndarray, steps: int, seconds: float
) -> Generator[tuple[float, None], None, np.ndarray]:
    """L-BFGS that pauses after each evaluation, which takes `seconds`."""
    value, gradient = objective(x)
    pairs: list[tuple[np.ndarray, np.ndarray, float]] = []
    scale = 1 / max(float(np.linalg.norm(gradient)), 1e-12)
    for _ in range(steps):
        direction, shares = -gradient, []
        for moved, turned, curvature in reversed(pairs):
            shares.append(moved @ direction / curvature)
            direction = direction - shares[-1] * turned
        direction = direction * scale
        for (moved, turned, curvature), share in zip(pairs, reversed(shares), strict=True):
            direction += (share - turned @ direction / curvature) * moved
        for _ in range(12):
            new_value, new_gradient = objective(x + direction)
            yield seconds, None
            if new_value <= value + 1e-4 * (gradient @ direction):
                break
            direction /= 4
        else:
            break
        turned = new_gradient - gradient
        curvature = float(direction @ turned)
        if curvature > 1e-12:
            pairs = [*pairs[1 - MEMORY :], (direction, turned, curvature)]
            scale = curvature / (turned @ turned)
        else:
            scale *= 2
        settled = value - new_value < 1e-6 * value
        x, value, gradient = x + direction, new_value, new_gradient
        if settled:
            break
    return x
