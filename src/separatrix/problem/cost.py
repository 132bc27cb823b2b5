"""The cost model: nominal seconds, reckoned from counts of operations.

Work is rationed by these and not by the clock, so that a run is repeatable. The constants are rough timings
of one core. A change to any of them changes the result of a run that `max_rounds` ends.
"""

CALL = 1e-4  # setting up a kernel's arrays from Python
SMALL_LP = 3e-4  # building and solving a linear programme of a few dozen rows


def product(rows: int, entries: int, is_sparse: bool) -> float:
    """A matrix times a vector. Heuristics count most of their work in multiples of this."""
    return 1e-9 * (2000 + 2 * rows + entries * (1.0 if is_sparse else 0.4))


def conjugate_step(rows: int, entries: int, is_sparse: bool) -> float:
    """One step of conjugate gradients on the normal equations."""
    return 3e-5 + 2 * product(rows, entries, is_sparse)


def dense_verdict(rows: int, columns: int) -> float:
    """A verdict on separation by factorisations, on a working set of the rows."""
    return min(rows, 12 * columns) * columns * (2e-7 + 4e-10 * min(rows, columns))


def pivot(rows: int, columns: int, entries: int, is_sparse: bool) -> float:
    multiplying = 0.9 * entries if is_sparse else 0.2 * columns * rows
    return 1e-9 * (200 + multiplying + 2.5 * (rows + 1) + 0.6 * columns * columns)


def tableau_step(rows: int, columns: int) -> float:
    return 1e-9 * (100 + columns * (10 + 0.05 * rows))


def pivots(steps: int, each: float, setting_up: float = 3e-5) -> float:
    """One call of the simplex method."""
    return setting_up + (steps + 2) * each


def per_row(rows: int, nanoseconds: float) -> float:
    """Elementwise work, such as a loss or a choice among rows."""
    return 1e-9 * nanoseconds * rows


def annealing_sweep(entries: int, columns: int) -> float:
    return 1e-9 * (3 * entries + 150 * columns)


def box_pass(rank: int) -> float:
    """One pass over a chunk of rows in a box."""
    return 1e-9 * (5 + 0.85 * rank)


def box_slice(passes: int, rank: int, flats: int) -> float:
    return CALL + 2e-5 * flats + box_pass(rank) * passes


def sweep(errors: int, rank: int) -> float:
    """All the boxes of a proof, on measured columns, within a factor of about three. Ties take longer."""
    return float(1.4e-7 * (2.3 * errors**0.3) ** rank)


def packing(passes: int, entries: int) -> float:
    return 1e-5 + 1.5e-9 * passes * entries


def pricing_problem(entries: int, available: int) -> float:
    return 2e-4 + 3e-8 * entries + 4e-8 * available


def core(rows: int, candidates: int, columns: int) -> float:
    return 4e-4 + 4e-9 * rows + 3e-9 * candidates * columns * columns


def first_look(rows: int, columns: int) -> float:
    """Setting up a block: its independent columns, its separated rows and its splits."""
    return 8e-3 + 2e-8 * rows * columns * columns


def group(rows: int, columns: int) -> float:
    """Setting up the search of a group of tied rows, or finding the groups within one."""
    return 4e-3 + 2e-7 * rows * columns
