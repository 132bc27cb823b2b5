"""Halfspace depth in the plane, beside the fastest exact method of the data-depth package.

    python benchmarks/halfspace.py

The rows are standard normal, and the points are the first of them. Times are the least CPU seconds of
several calls. The depths must agree.
"""

import numpy as np
from common import brief, cpu_seconds, heading, row
from depth.model.multivariate.Halfspace import halfspace

import separatrix as sx

SIZES = [(100, 100, 200), (2_000, 2_000, 2), (100_000, 10, 2), (1_000_000, 1, 3)]  # rows, points, calls

if __name__ == "__main__":
    print(heading("Rows", "Points", "Ours, seconds", "data-depth", "data-depth / ours"))
    for rows, points, repeats in SIZES:
        X = np.random.default_rng(0).standard_normal((rows, 2))
        depths, ours = cpu_seconds(sx.halfspace_depths, X[:points], X, repeats=repeats)
        shares, peer = cpu_seconds(halfspace, X[:points], X, method="recursive", repeats=repeats)
        differing = np.count_nonzero(depths.upper != np.rint(shares * rows))
        assert depths.is_optimal.all()
        assert differing == 0, f"{differing} depths differ"
        print(row(f"{rows:,}", f"{points:,}", brief(ours), brief(peer), brief(peer / ours)))
