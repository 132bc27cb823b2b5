"""The test that lets a proof leave columns out.

A row that theta gets right keeps a positive margin when each of its cells moves by up to its delta. So a
lower bound for a table that is moved in this way holds for the table itself. Columns may be left out if
one such move makes all of them exact combinations of the others. To test the columns one by one would not
do: two combinations with large coefficients may each seem to hold while their difference does not.
"""

import numpy as np

from separatrix.table.inputs import EPS

SOLVER_SHARE, CHECKER_SHARE = 0.999, 1 - 1e-9  # of delta; the rest covers the rounding of the test itself
LONG_EPS = float(np.finfo(np.longdouble).eps)
MOST_CELLS = 1 << 22  # in the small systems that are solved at once


def displacement(
    Z: np.ndarray,
    delta: np.ndarray,
    kept: np.ndarray,
    dropped: np.ndarray,
    dependence: np.ndarray,
    share: float,
) -> np.ndarray | None:
    """(rows, kept) how far the kept cells move so that Z[:, dropped] = Z[:, kept] @ dependence, exactly.

    Returns None if no move within that `share` of delta is found. Usually only the dropped cells move.
    """
    A, B, moves = Z[:, kept], Z[:, dropped], np.zeros((len(Z), len(kept)))
    room = share * delta[:, dropped]
    rounding = (len(kept) + 4) * EPS * (np.abs(B) + np.abs(A) @ np.abs(dependence))
    failing = np.flatnonzero(~(np.abs(B - A @ dependence) + rounding <= room).all(axis=1))
    used = np.flatnonzero(dependence.any(axis=1))
    step = 1 + MOST_CELLS // max(1, len(used) * len(dropped))
    for start in range(0, len(failing), step):
        rows = failing[start : start + step]
        cells = np.ix_(rows, used)
        moved = _moves(A[cells], share * delta[:, kept][cells], B[rows], room[rows], dependence[used])
        if moved is None:
            return None
        moves[cells] = np.abs(moved)
    return moves


def fit_dependence(Z: np.ndarray, delta: np.ndarray, kept: np.ndarray, dropped: np.ndarray) -> np.ndarray:
    """(kept, dropped) least squares in which each row counts by its own tolerance."""
    dependence = np.zeros((len(kept), len(dropped)))
    for place in np.flatnonzero(Z[:, dropped].any(axis=0)) if len(kept) else ():
        j, combination = dropped[place], dependence[:, place]
        for _ in range(3):
            tau = delta[:, j] + delta[:, kept] @ np.abs(combination) + 1e-100
            A = Z[:, kept] / tau[:, None]
            lengths = np.linalg.norm(A, axis=0) + 1e-100
            combination += (
                np.linalg.lstsq(A / lengths, (Z[:, j] - Z[:, kept] @ combination) / tau)[0] / lengths
            )
    return dependence


def _moves(
    A: np.ndarray, room_a: np.ndarray, B: np.ndarray, room_b: np.ndarray, C: np.ndarray
) -> np.ndarray | None:
    """The E of least squares, in units of the room, under which B may move to (A + E) @ C."""
    # Centring rounded each cell of Z by up to half an EPS. That counts as a part of its move.
    room_a, room_b = room_a - EPS / 2 * np.abs(A), room_b - EPS / 2 * np.abs(B)
    rounding = np.maximum(-room_a, 0) @ np.abs(C) + (len(C) + 4) * LONG_EPS * (
        np.abs(B) + np.abs(A) @ np.abs(C)
    )
    room_a, residuals = np.maximum(room_a, 0), B - A.astype(np.longdouble) @ C
    if not ((room_b >= 0).all() and np.isfinite(residuals).all()):
        return None
    E = np.zeros(A.shape)
    short = np.flatnonzero((np.abs(residuals) + rounding > room_b).any(axis=1))
    if len(short) and len(C):
        unit = room_b[short] + 1e-100
        left, values, right = np.linalg.svd(room_a[short, :, None] * C / unit[:, None], full_matrices=False)
        along = (
            np.einsum("ikj,ij->ik", right, residuals[short].astype(float) / unit) * values / (1 + values**2)
        )
        E[short] = room_a[short] * np.einsum("ijk,ik->ij", left, along)
    rounding += (len(C) + 4) * EPS * np.abs(E) @ np.abs(C)
    holds = (np.abs(E) <= room_a).all() and (np.abs(residuals - E @ C) + rounding <= room_b).all()
    return E if holds else None
