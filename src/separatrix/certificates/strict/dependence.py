"""Columns that depend on others within delta, and columns that do not."""

from fractions import Fraction

import numpy as np

from separatrix.certificates.strict.table import exact


def moved(
    Z: np.ndarray, delta: np.ndarray, kept: np.ndarray, hint: np.ndarray | None = None
) -> np.ndarray | None:
    """The kept columns after a move within delta that makes the others exact combinations of them.

    None if no such move is found.
    """
    others = np.setdiff1d(np.arange(Z.shape[1]), kept)
    dependence = find_dependence(Z, delta, kept, others) if hint is None else hint
    D, rows = exact(dependence), Z.copy()
    for z, row, room in zip(Z, rows, delta, strict=True):
        row[others] = row[kept] @ D
        if (abs(row - z) > room).any():
            row[kept] -= exact(_find_move(z[others] - row[others], room, kept, others, dependence))
            row[others] = row[kept] @ D
        if (abs(row - z) > room).any():
            return None if hint is None else moved(Z, delta, kept)
    return rows[:, kept]


def spanning_columns(Z: np.ndarray, delta: np.ndarray) -> np.ndarray:
    """Columns of which one move within delta makes all the others exact combinations."""
    kept = np.zeros(0, int)
    for j in range(Z.shape[1]):
        if moved(Z[:, : j + 1], delta[:, : j + 1], kept) is None:
            kept = np.append(kept, j)
    return kept


def are_independent(Z: np.ndarray, delta: np.ndarray) -> bool:
    """Whether the columns are shown to stay independent under every move within delta.

    If (Z - E) theta = 0 with |E| <= delta, then |theta| <= G |theta| for G = |I - P Z| + |P| delta, whatever
    P is. If G shrinks some positive vector in every entry, only theta = 0 does that.
    """
    identity = np.eye(Z.shape[1], dtype=object)
    P = exact(_find_inverse(Z.astype(float), _row_sizes(Z)))
    G = abs(identity - P @ Z) + abs(P) @ delta
    x = exact(np.linalg.solve((identity - G).astype(float), np.ones(len(G))))
    return bool((x > 0).all() and (G @ x < x).all())


# Hints


def find_dependence(Z: np.ndarray, delta: np.ndarray, kept: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Least squares, first with rows of equal size and then in units of each row's tolerance."""
    A, b, delta = Z[:, kept].astype(float), Z[:, others].astype(float), delta.astype(float)
    dependence = _find_inverse(A, _row_sizes(Z)) @ b
    for k, j in enumerate(others):
        tau = delta[:, j] + delta[:, kept] @ np.abs(dependence[:, k])
        if tau.all():
            dependence[:, k] += _find_inverse(A, tau) @ (b[:, k] - A @ dependence[:, k])
    return dependence


def _find_move(
    residual: np.ndarray, room: np.ndarray, kept: np.ndarray, others: np.ndarray, dependence: np.ndarray
) -> np.ndarray:
    """The kept cells' part of the least move, in units of delta, that takes up a row's residual."""
    room = room.astype(float)
    effects = np.hstack([-dependence.T * room[kept], np.diag(room[others])])
    sizes = np.abs(effects).sum(axis=1) + 1e-300
    shares = np.linalg.pinv(effects / sizes[:, None]) @ (residual.astype(float) / sizes)
    return shares[: len(kept)] * room[kept]


def _find_inverse(A: np.ndarray, row_sizes: np.ndarray) -> np.ndarray:
    A = A / row_sizes[:, None]
    lengths = np.abs(A).max(axis=0, initial=0)
    lengths[lengths == 0] = 1.0
    return np.linalg.pinv(A / lengths) / lengths[:, None] / row_sizes


def _row_sizes(Z: np.ndarray) -> np.ndarray:
    return (abs(Z).sum(axis=1) + Fraction(1)).astype(float)
