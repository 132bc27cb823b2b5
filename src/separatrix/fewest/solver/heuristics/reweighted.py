"""For n_overlap: hyperplanes through many rows, by reweighted L1 minimisation.

Minimise sum_i cap_i max(0, -z_i . theta) subject to g . theta >= 1, where g is one row, or a mean of the
rows that the incumbent gets right. The solution runs through p - 1 rows, which then cost nothing.
Caps fall for the rows that stay far wrong, so that the sum approaches a count of them.
"""

import numpy as np

from separatrix.fewest.solver.heuristics.space import MOST_ROWS_TO_PIVOT, SharedState, Space, Steps
from separatrix.problem import cost
from separatrix.problem.simplex import ARTIFICIAL, HARD, SimplexRows, SimplexScratch, Vertex, descend
from separatrix.table.matrices import dense, scale_rows, stack

ROUNDS = 6


def reweighted_l1(whole: Space, shared: SharedState) -> Steps:
    yield from _single_columns(whole)
    rng = shared.rng
    # A row of high leverage belongs to a rare group, which few others stand in the way of.
    spread = np.ones(whole.p) if whole.whitening is None else whole.whitening @ rng.standard_normal(whole.p)
    leverage = 1e-300 + (whole.Z @ spread / whole.norms) ** 2
    while True:
        space, is_seeded = whole.near(shared.best), rng.random() < 0.5
        if is_seeded and space is not whole:
            odds = rng.exponential(size=whole.n) / leverage
            space = Space(whole.problem, np.sort(np.argpartition(odds, space.n)[: space.n]))
        n, p, unit = space.n, space.p, scale_rows(space.Z, 1 / space.norms)
        margins = unit @ space.coordinates(shared.best)
        caps = space.w * rng.uniform(0.7, 1.4, n)
        if is_seeded:
            own = space.norms**2 if whole.whitening is None else np.square(unit @ whole.whitening).sum(axis=1)
            goal = dense(unit[[rng.choice(n, p=own / own.sum())]])[0]
        else:
            goal = (np.maximum(np.sign(margins), 0) * rng.exponential(size=n)) @ unit
            caps *= np.where(
                (margins < -1e-9 * margins.max()) & (rng.random(n) < rng.uniform(0.6, 1)), 1e-3, 1.0
            )
        Z = stack(unit, goal[None] / (np.linalg.norm(goal) + 1e-300))
        rows, scratch = SimplexRows.of(Z), SimplexScratch.of(n + 1, p)
        vertex = Vertex.origin(np.append(-1e-7 * rng.uniform(1, 2, n), 1.0), p)
        yield cost.SMALL_LP + 30 * space.product_seconds + 4 * whole.product_seconds, None
        batch = int(0.02 / rows.pivot_seconds) + 1
        for _ in range(ROUNDS):
            for _ in range(1 + 50 * p // batch):
                steps = descend(
                    rows, np.append(caps, min(HARD, 1e6 * caps.sum())), vertex, scratch, batch, 1e-8
                )
                yield cost.pivots(steps, rows.pivot_seconds, 2e-5), None
                if steps < batch:
                    break
            yield cost.CALL + 4 * whole.product_seconds, whole.count(_exact(Z, vertex))
            violations = np.maximum(-vertex.slack[:n], 0.0)
            if not violations.any():
                break
            caps = space.w / (1 + violations / (0.3 * np.median(violations[violations > 0])))


def _single_columns(whole: Space) -> Steps:
    """Hyperplanes that hold one column at a value that many rows may share: its least, median or greatest.

    All of those rows are free at once, and a hyperplane only a little different frees none of them.
    """
    some = slice(None, None, 1 + whole.n // MOST_ROWS_TO_PIVOT)
    Z, w, signs = whole.Z[some], whole.w[some], whole.problem.signs[some, None]
    levels = np.zeros((1, whole.p))
    if whole.problem.fit_intercept and not whole.is_sparse:
        levels = np.quantile(Z * signs, [0, 0.5, 1], axis=0, method="lower")
    for level in levels:
        margins = Z - signs * level if level.any() else Z
        above, below = w @ (margins > 0), w @ (margins < 0)
        column = np.where(above + below > 0, np.minimum(above, below), np.inf).argmin()
        theta = 1.0 * (np.arange(whole.p) == column)
        theta[0] -= level[column]
        yield (
            cost.CALL + 8 * whole.product_seconds,
            whole.count(theta if above[column] >= below[column] else -theta),
        )


def _exact(Z: np.ndarray, vertex: Vertex) -> np.ndarray:
    """The vertex without the small levels that kept it from being degenerate."""
    is_row, is_goal = vertex.basis != ARTIFICIAL, vertex.basis == Z.shape[0] - 1
    theta = is_goal @ vertex.edges
    basis = Z[vertex.basis[is_row]]
    for _ in range(2):
        theta -= (basis @ theta - is_goal[is_row]) @ vertex.edges[is_row]
    return np.where(np.abs(theta) > 1e-14 * np.abs(theta).max(), theta, 0.0)
