"""Halfspace depth in the plane, beside the fastest exact method of the data-depth package.

    python benchmarks/halfspace.py

The rows are standard normal, and the points are the first of them. Times are the least CPU seconds of
several calls. The depths must agree. Install the peer with `pip install --no-deps data-depth`; only its
compiled library is called.
"""

import ctypes
import importlib.util

import numpy as np
from common import brief, cpu_seconds, heading, row

import separatrix as sx

SIZES = [(100, 100, 200), (1_000, 1_000, 2), (100_000, 10, 2), (1_000_000, 1, 3)]  # rows, points, calls
LIBRARY = ctypes.CDLL(importlib.util.find_spec("ddalpha").origin)


def data_depth(points, X):
    """The depths as shares, by the method "recursive"."""
    shares = np.zeros(len(points))
    rows, wanted, depths = (ctypes.c_void_p(array.ctypes.data) for array in (X, points, shares))
    integers = (ctypes.byref(ctypes.c_int(value)) for value in (len(X), len(points), 2, 1))
    LIBRARY.HDepthEx(rows, wanted, *integers, depths)
    return shares


if __name__ == "__main__":
    print(heading("Rows", "Points", "Ours, seconds", "data-depth", "data-depth / ours"))
    for rows, points, repeats in SIZES:
        X = np.random.default_rng(0).standard_normal((rows, 2))
        depths, ours = cpu_seconds(sx.halfspace_depths, X[:points], X, repeats=repeats)
        shares, peer = cpu_seconds(data_depth, X[:points], X, repeats=repeats)
        differing = np.count_nonzero(depths.upper != np.rint(shares * rows))
        assert depths.is_optimal.all()
        assert differing == 0, f"{differing} depths differ"
        print(row(f"{rows:,}", f"{points:,}", brief(ours), brief(peer), brief(peer / ours)))
