"""The best rule on at most k columns.

proofs   time to prove it, beside a big-M model in HiGHS that has the same limit, and time to verify
"""

import numpy as np
from common import arguments, brief, heading, load, row, timed
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

import separatrix as sx

CASES = {"pima": 4, "wdbc": 3, "ionosphere": 3, "sonar": 3, "spambase": 3}
MARGIN = 1e-4


def big_m(X, y, k, seconds):
    """Bounds from HiGHS, for coefficients within [-1, 1] on columns scaled to that range."""
    n, p = X.shape
    X = (X - X.mean(axis=0)) / np.maximum(np.ptp(X, axis=0), 1e-300)
    Z = np.where(y == y.max(), 1, -1)[:, None] * np.column_stack([np.ones(n), X])
    reach = 2 * k + MARGIN
    slopes, used = sparse.eye_array(p, p + 1, k=1), sparse.eye_array(p)
    blocks = [
        [Z, None, reach * sparse.eye_array(n)],
        [slopes, used, None],
        [-slopes, used, None],
        [None, -np.ones((1, p)), None],
    ]
    least = np.concatenate([np.full(n, MARGIN), np.zeros(2 * p), [-k]])
    found = milp(
        np.concatenate([np.zeros(2 * p + 1), np.ones(n)]),
        constraints=LinearConstraint(sparse.block_array(blocks), least),
        integrality=np.arange(2 * p + 1 + n) > p,
        bounds=Bounds(np.concatenate([[-k], -np.ones(p), np.zeros(p + n)]), [k] + [1] * (2 * p + n)),
        options={"time_limit": seconds},
    )
    return "none" if found.x is None else f"{np.ceil(found.mip_dual_bound - 1e-6) + 0:.0f} to {found.fun:.0f}"


def main():
    args = arguments(__doc__, ["proofs"], seconds=60.0, peer_seconds=10.0)
    X, y = load(None, "300x8")
    for table in (X, X.round()):  # compile or load the kernels
        sx.verify(sx.min_errors(table, y, max_features=3, certify=True).certificate, table, y)
    peer = f"HiGHS in {args.peer_seconds:g} s"
    print(heading("Table", "Rows", "Columns", "k", "Errors", "Seconds", peer, "Seconds to verify"))
    for name in args.sets or CASES:
        (X, y), k = load(args.data, name), CASES.get(name, 3)
        found, seconds = timed(sx.min_errors, X, y, max_features=k, time_limit=args.seconds)
        certificate = sx.min_errors(X, y, max_features=k, time_limit=args.seconds, certify=True).certificate
        errors = f"{found.upper}, proved" if found.is_optimal else f"{found.lower} to {found.upper}"
        checking = timed(sx.verify, certificate, X, y)[1]
        cells = errors, brief(seconds), big_m(X, y, k, args.peer_seconds), brief(checking)
        print(row(name, *X.shape, k, *cells), flush=True)


if __name__ == "__main__":
    main()
