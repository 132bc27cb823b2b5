"""The usual integer programme for n_co, solved by HiGHS or by SCIP.

Minimise the sum of binary e_i subject to z_i . theta + M_i e_i >= 0.001 and |theta_j| <= 1, on columns scaled
to [-1, 1], with the tightest M_i. The margin can only raise its optimum, so its lower bound is flattered.
"""

import math

import numpy as np
from scipy import sparse

MARGIN = 1e-3


def signed_rows(X, y):
    X = sparse.csr_array(X if sparse.issparse(X) else X - np.median(X, axis=0))
    X = X @ sparse.diags_array(1 / np.maximum(abs(X).max(axis=0).toarray().ravel(), 1e-300))
    return sparse.diags_array(np.where(y == y.max(), 1.0, -1.0)) @ sparse.hstack([np.ones((len(y), 1)), X])


def scip(X, y, weights, seconds):
    """SCIP's bounds and its time, with an indicator in place of each M_i, not counting the set-up."""
    from pyscipopt import Model, quicksum

    Z, model = signed_rows(X, y).toarray(), Model()
    model.hideOutput()
    theta = [model.addVar(lb=-1.0, ub=1.0) for _ in Z.T]
    for z, weight in zip(Z, np.ones(len(y)) if weights is None else weights, strict=True):
        margin = quicksum(cell * term for cell, term in zip(z.tolist(), theta, strict=True) if cell)
        model.addConsIndicator(-margin <= -MARGIN, model.addVar(vtype="B", obj=weight), activeone=False)
    model.setParam("limits/time", seconds)
    model.optimize()
    upper = model.getPrimalbound() if model.getNSols() else math.inf
    lower = max(model.getDualbound(), 0)
    lower = math.ceil(lower - 1e-6) if weights is None else lower
    return upper if model.getStatus() == "optimal" else lower, upper, model.getSolvingTime()


def big_m(X, y, seconds):
    """HiGHS's bounds after `seconds`, not counting the time to build the model."""
    import highspy

    n, Z = len(y), signed_rows(X, y)
    A = sparse.hstack([Z, sparse.diags_array(abs(Z).sum(axis=1) + MARGIN)], format="csr")
    p, solver = Z.shape[1], highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("time_limit", float(seconds))
    solver.addVars(p + n, np.repeat([-1.0, 0.0], [p, n]), np.ones(p + n))
    errors = np.arange(p, p + n, dtype=np.int32)
    solver.changeColsCost(n, errors, np.ones(n))
    solver.changeColsIntegrality(n, errors, np.full(n, highspy.HighsVarType.kInteger))
    solver.addRows(n, np.full(n, MARGIN), np.full(n, np.inf), A.nnz, A.indptr[:-1], A.indices, A.data)
    solver.run()
    info = solver.getInfo()
    lower, upper = math.ceil(max(info.mip_dual_bound, 0) - 1e-6), info.objective_function_value
    return f"{lower:,} to {upper:,.0f}" if math.isfinite(upper) else f"{lower:,}, no rule"
