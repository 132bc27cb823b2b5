from fractions import Fraction

import numpy as np
import pytest
import rationals
from samples import in_other_units, seeds, tied_table

import separatrix as sx
from separatrix.core.clock import Clock
from separatrix.fewest.finishing import bounds_of, final_rule
from separatrix.fewest.solver.bounds import Bounds
from separatrix.fewest.solver.covering.conflicts import ConflictSearch
from separatrix.fewest.solver.spatial.boxes import BoxSearch
from separatrix.problem.reduction import prepare
from separatrix.table.reading import read_data


def weight_of(rows, weights):
    return float(rows.sum() if weights is None else sum(map(Fraction, weights[rows])))


@pytest.mark.parametrize("batch", seeds(1000))
def test_count_is_exact_in_any_units_order_and_labelling(batch):
    for seed in batch:
        X, y, weights = tied_table(seed)
        intercept = seed % 7 > 0
        truth = float(rationals.n_co(rationals.signed(X, y, intercept), weights))
        order = np.random.default_rng(seed).permutation(len(y))
        X, y = in_other_units(X[order], seed, shift=intercept), y[order] ^ (seed % 3 == 0)
        weights = None if weights is None else weights[order]

        r = sx.min_errors(X, y, sample_weight=weights, fit_intercept=intercept, certify=True, n_jobs=1)
        assert (r.lower, r.upper, r.is_optimal) == (truth, truth, True), seed
        scores = X @ r.coef + r.intercept
        missed = (scores > 0) != y if intercept else np.where(y, scores, -scores) <= 0
        assert weight_of(missed, weights) == r.upper == weight_of(np.isin(range(len(y)), r.rows), weights), (
            seed
        )
        proved = sx.verify(r.certificate, X, y, sample_weight=weights)
        assert (proved.lower, proved.upper) == (truth, truth), seed


PROVERS = {
    "boxes": lambda bounds: BoxSearch(bounds, record=True, width=2, timed=False),
    "conflicts": lambda bounds: ConflictSearch(bounds, np.random.default_rng(0), record=True),
}


@pytest.mark.parametrize("prover", PROVERS)
@pytest.mark.parametrize("batch", seeds(1000, 2))
def test_each_prover_alone_stays_at_or_below_the_truth(prover, batch):
    """It starts from the worst hyperplane, so nothing but its own reasoning holds it back."""
    closed = 0
    for seed in batch:
        X, y, weights = tied_table(seed)
        intercept = seed % 7 > 0
        truth = rationals.n_co(rationals.signed(X, y, intercept), weights)
        X = in_other_units(X, seed + 1, shift=intercept)
        problem = prepare(
            read_data(X, y, sample_weight=weights).sample(), fit_intercept=intercept, resolution=1e-11
        )
        bounds = Bounds(problem, problem.count(np.zeros(problem.Z.shape[1])), Clock(None))
        engine = None if bounds.is_closed else PROVERS[prover](bounds)
        for _ in range(100):
            if bounds.is_closed or engine.is_spent or not (task := engine.propose(0.01)):
                break
            task.finish(task.run(problem, bounds.clock.flag))
        lower = (problem.forced + bounds.lower) * problem.weight_unit
        assert lower <= truth, seed
        closed += lower == truth
        if seed % 4 < 2:
            certificate = bounds_of(bounds, final_rule(problem, bounds.incumbent), True).certificate
            assert sx.verify(certificate, X, y, sample_weight=weights).lower == float(lower), seed
    assert closed > 0.95 * len(batch)
