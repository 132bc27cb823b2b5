"""Splitting a small dense set of rows into the separated ones and the rest.

Newton's method on a barrier shows which is which. If the rows overlap, its slopes, corrected by the next
step, are multipliers under which they balance. If not, the margins of the rest settle while the others
double at each step. A guess at the rest is tested by a hyperplane through them, and then split in turn.
Nothing is believed until it is checked, so a wrong guess costs only time.
"""

from typing import NamedTuple

import numpy as np

from separatrix.certificates.check_cores import is_core
from separatrix.core.clock import Clock
from separatrix.core.deadline import check_time
from separatrix.problem.aliasing import Aliasing, Entries, alias
from separatrix.problem.newton import barrier, newton_steps
from separatrix.table.inputs import EPS
from separatrix.table.matrices import row_norms


class Split(NamedTuple):
    theta: np.ndarray  # gets the separated rows right, and has the rest on it
    rest: np.ndarray
    aliasing: Aliasing  # on the rest
    core: np.ndarray  # those of the rest whose multipliers prove that they overlap
    multipliers: np.ndarray


def undecided() -> ArithmeticError:
    return ArithmeticError(
        "Some rows are so nearly tied that neither overlap nor separation can be proved at this resolution. "
        "Pass a coarser `resolution` to count them as tied, or a finer one to tell them apart."
    )


def alias_block(Z: np.ndarray, delta: np.ndarray) -> Aliasing:
    return alias(Entries.of(Z, delta))


def null_space(Z: np.ndarray, delta: np.ndarray) -> np.ndarray:
    """A basis, as columns, of the hyperplanes on which all these rows lie."""
    return alias_block(Z, delta).null_space(np.arange(Z.shape[1]))


def split(Z: np.ndarray, delta: np.ndarray, clock: Clock, aliasing: Aliasing | None = None) -> Split:
    n, p = Z.shape
    aliasing = aliasing or alias_block(Z, delta)
    kept, everyone, theta = aliasing.kept, np.arange(n), np.zeros(p)
    if len(kept) == 0:
        return Split(theta, everyone, aliasing, everyone[:1], np.ones(1))
    A, tolerance = (Z, delta) if len(kept) == p else (Z[:, kept], delta[:, kept])
    check_time(clock)
    norms = row_norms(A)
    can_count = (np.abs(A) > tolerance).any(axis=1)  # without an intercept, a row may lie on every plane
    scaling = can_count / np.maximum(norms, np.median(norms[can_count]) / 2)
    guess = everyone
    for number, step in enumerate(newton_steps(A * scaling[:, None], np.ones(n), barrier)):
        check_time(clock)
        theta[kept] = step.theta
        if _are_right(Z, delta, theta).all():
            return Split(
                theta,
                everyone[:0],
                Aliasing(kept[:0], np.arange(p), np.zeros((0, p))),
                everyone[:0],
                np.ones(0),
            )
        _, slopes, curvatures = barrier(step.margins)
        drops = curvatures * step.move / slopes  # they tend to 1 on separated rows, and to 0 on the rest
        v = slopes * (1 - drops) * scaling
        core = np.flatnonzero(v > 1e-100)
        if drops.max() < 0.9 and is_core(A[core], tolerance[core], v[core]):
            return Split(np.zeros(p), everyone, aliasing, core, v[core])
        settled = np.flatnonzero(drops < 0.5)
        is_due = (np.abs(drops[settled]) < 0.2).all() and not np.array_equal(settled, guess)
        if (is_due or number % 8 == 7) and 0 < len(settled) < n:
            guess = settled
            if part := _split_off(Z, delta, kept, guess, step.theta, clock):
                return part
    raise undecided()


def _are_right(Z: np.ndarray, delta: np.ndarray, theta: np.ndarray) -> np.ndarray:
    return Z @ theta > (1.1 * delta + (len(theta) + 4) * EPS * np.abs(Z)) @ np.abs(theta)


def _split_off(
    Z: np.ndarray, delta: np.ndarray, kept: np.ndarray, guess: np.ndarray, near: np.ndarray, clock: Clock
) -> Split | None:
    """If a hyperplane through the guessed rows, close to `near`, separates others, split those on it."""
    A, tolerance = Z[:, kept], delta[:, kept]
    null = null_space(A[guess], tolerance[guess])
    if null.size == 0:
        return None
    reduced = A @ null
    is_off = (np.abs(reduced) > tolerance @ np.abs(null)).any(axis=1)
    is_off[guess] = False
    if not is_off.any():
        return None
    off, on = np.flatnonzero(is_off), np.flatnonzero(~is_off)
    theta = np.zeros(Z.shape[1])
    theta[kept] = null @ np.linalg.lstsq(reduced[off], A[off] @ near)[0]
    if not _are_right(Z[off], delta[off], theta).all():
        try:
            outer = split(reduced[off], tolerance[off] @ np.abs(null), clock)
        except ArithmeticError:
            return None
        theta[kept] = null @ outer.theta
        if len(outer.rest) == len(off):
            return None
        is_off[off[outer.rest]] = False
        off, on = np.flatnonzero(is_off), np.flatnonzero(~is_off)
    if not (Z[off] @ theta).all():  # rounding has put a row back on the hyperplane
        return None
    inner = split(Z[on], delta[on], clock)
    lift = max(1.0, 2 * (-(Z[off] @ inner.theta) / (Z[off] @ theta)).max())
    return Split(
        lift * theta + inner.theta, on[inner.rest], inner.aliasing, on[inner.core], inner.multipliers
    )
