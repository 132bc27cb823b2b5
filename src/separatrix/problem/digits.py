"""Whether a rule tells rows apart by less than the last digit of their values, as 0.33333 from a third."""

import numpy as np

from separatrix.table.inputs import Sample
from separatrix.table.matrices import dense

MOST_DECIMALS = 12
MOST_COLUMNS = 200  # longer rules are not examined
FIRST_CELLS = 100  # these usually show that a column was not rounded


def columns_too_coarse(sample: Sample, coef: np.ndarray, margins: np.ndarray) -> tuple[str, ...]:
    """The columns whose rounding could turn a row that the rule gets right, and so has a positive margin."""
    used, is_present = np.flatnonzero(coef), sample.weights > 0
    if len(used) > MOST_COLUMNS:
        return ()
    shifts = {}
    for j in used:
        doubt = _half_last_digit(dense(sample.X[:, [j]])[is_present, 0], sample.eps[j])
        if doubt is not None:
            shifts[sample.names[j]] = abs(coef[j]) * doubt
    margins = margins[is_present]
    could_turn = (margins > 0) & (margins < 0.999 * sum(shifts.values()))
    return tuple(name for name, shift in shifts.items() if shift[could_turn].any())


def _half_last_digit(x: np.ndarray, eps: float) -> np.ndarray | None:
    """For a column written to so many decimals, or significant digits. Whole numbers count as exact."""
    at = np.flatnonzero(x != x.round())
    values = np.abs(x[at])
    if len(at) == 0 or not _decimals(values[:FIRST_CELLS], eps).all():
        return None
    if not (decimals := _decimals(values, eps)).all():
        return None
    leading = np.floor(np.log10(values))
    doubt = np.zeros(len(x))
    doubt[at] = 0.5 * 10.0 ** np.maximum(-decimals.max(), leading - (leading + decimals).max())
    return doubt


def _decimals(values: np.ndarray, eps: float) -> np.ndarray:
    """The fewest decimals that write each positive value, or 0 if it takes all the digits of its type."""
    decimals = np.zeros(len(values), int)
    for count in range(1, MOST_DECIMALS + 1):
        is_written = (np.abs(values.round(count) - values) <= eps * values) & (
            8 * eps * values < 10.0**-count
        )
        decimals[is_written & (decimals == 0)] = count
        if decimals.all():
            break
    return decimals
