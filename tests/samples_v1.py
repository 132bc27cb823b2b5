"""Certificates of version 1, written by release 0.1.0, and their tables. Never regenerate them.

The small tables are stored in `tables.npz`, so that they do not depend on NumPy's random streams.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from samples import example
from scipy import sparse

FOLDER = Path(__file__).parent / "certificates" / "version-1"


class Stored(NamedTuple):
    name: str
    path: Path
    X: Any
    y: np.ndarray
    weights: np.ndarray | None
    is_true: bool


# By name: the table, whether the claim is true of it, and the claim as (quantity, lower, upper, kind).
CLAIMS = {
    "boxes": ("vaso", True, ("n_co", 3, 3, None)),
    "boxes-lemmas": ("lattice", True, ("n_co", 9, 9, None)),
    "boxes-knots": ("hair", True, ("n_co", 3, 3, None)),
    "boxes-overlap": ("foodstamp", True, ("n_overlap", 6, 6, None)),
    "conflicts": ("conflicts-plain", True, ("n_co", 5, 5, None)),
    "conflicts-walls": ("conflicts-walls", True, ("n_co", 15, 15, None)),
    "walls-dependent": ("birthwt-dependent", True, ("n_co", 43, 43, None)),
    "cores-overlap": ("birthwt-10", True, ("n_overlap", 5, 5, None)),
    "cores-none": ("vaso", True, ("separation", 0, 0, "none")),
    "cores-quasi": ("endometrial", True, ("separation", 13, 13, "quasi-complete")),
    "balance": ("wide", True, ("separation", 15, 15, "quasi-complete")),
    "no-intercept": ("vaso", True, ("n_co", 11, 11, None)),
    "no-intercept-overlap": ("lattice", True, ("n_overlap", 6, 6, None)),
    "no-intercept-separation": ("vaso", True, ("separation", 0, 0, "none")),
    "real-weights": ("weighted", True, ("n_co", 1.6666666666666665, 1.6666666666666665, None)),
    "real-weights-overlap": ("weighted", True, ("n_overlap", 1.3666666666666667, 1.3666666666666667, None)),
    "whole-weights": ("counted", True, ("n_co", 14, 14, None)),
    "dependent": ("dependent", True, ("n_co", 7, 7, None)),
    "dependent-overlap": ("dependent", True, ("n_overlap", 6, 6, None)),
    "dependent-separation": ("dependent", True, ("separation", 0, 0, "none")),
    "shares": ("shares", True, ("n_co", 10, 10, None)),
    "shares-overlap": ("shares", True, ("n_overlap", 10, 10, None)),
    "shares-separation": ("shares", True, ("separation", 0, 0, "none")),
    "wild": ("wild", True, ("n_co", 11, 11, None)),
    "wild-overlap": ("wild", True, ("n_overlap", 6, 6, None)),
    "wild-separation": ("wild", True, ("separation", 0, 0, "none")),
    "false-chain": ("chain", False, ("n_co", 20, 20, None)),
    "false-chain-separation": ("chain", False, ("separation", 0, 0, "none")),
    "false-dummy": ("dummy", False, ("n_co", 49, 49, None)),
    "false-dummy-separation": ("dummy", False, ("separation", 1, 1, "quasi-complete")),
}


def wide():
    """Over 3,000 rows and columns. Each column is in rows of both classes, but the last five in one only."""
    columns = 3010
    column = np.repeat(np.arange(columns), 3)
    values = np.tile([1.0, 2.0, 4.0], columns)
    y = (values == 2) | (column >= columns - 5)
    return sparse.csr_array((values, column, np.arange(len(y) + 1)), (len(y), columns)), y, None


def table(name):
    """X, y and the weights or None."""
    if name == "wide":
        return wide()
    if name == "birthwt-dependent":
        X, y = example("birthwt")
        return np.column_stack([X[:, :6], X[:, 0] + 2 * X[:, 1] - X[:, 3] + 2]), y, None
    with np.load(FOLDER / "tables.npz") as tables:
        if f"{name}.X" in tables:
            return tables[f"{name}.X"], tables[f"{name}.y"], tables.get(f"{name}.weights")
    return *example(name), None


def stored(name):
    source, is_true, _ = CLAIMS[name]
    return Stored(name, FOLDER / f"{name}.cert", *table(source), is_true)


def all_stored():
    return map(stored, CLAIMS)
