"""Each approximation against a slow twin, and against the paper's Table 1."""

from itertools import combinations, product

import numpy as np
import pytest
import statsmodels.api as sm
from paper_twins import every_cut, overlapping
from samples import example, tied_table
from scipy import sparse
from sklearn.svm import SVC

import separatrix as sx
from separatrix.fewest.paper import svm
from separatrix.methods import SVM, Heuristic, Projections


@pytest.mark.parametrize(
    ("name", "mle", "small_C", "large_C"),
    [("banknotes", 0, 1, 0), ("vaso", 3, 3, 3), ("foodstamp", 21, 21, 21), ("birthwt", 49, 50, 50)],
)
def test_the_fits_give_the_documented_counts_in_any_row_order(name, mle, small_C, large_C):
    X, y = example(name)
    for seed in range(3):
        order = np.random.default_rng(seed).permutation(len(y))
        methods = ["mle", SVM(C=1e3 / X.shape[1]), "svm"]
        assert [sx.min_errors(X[order], y[order], method=m).upper for m in methods] == [mle, small_C, large_C]


@pytest.mark.parametrize(
    ("name", "method", "least", "most"),
    [
        ("banknotes", "projections", 0, 0),
        ("foodstamp", "projections", 17, 17),
        ("birthwt", "projections", 42, 50),
        ("foodstamp", "heuristic", 17, 17),
        ("birthwt", "heuristic", 38, 44),
    ],
)
def test_the_searches_land_near_the_paper(name, method, least, most):
    assert least <= sx.min_errors(*example(name), method=method).upper <= most


def test_projections_with_every_subsample_match_trying_every_pair_of_points():
    checked = 0
    for seed in range(300):
        X, y, w = tied_table(seed)
        present = np.flatnonzero(np.ones(len(y)) if w is None else w)
        if X.shape[1] != 2 or len(np.unique(X[present], axis=0)) < len(present):
            continue  # two rows at one point leave the direction to chance
        normals = [(X[i] - X[j])[::-1] * [1, -1] for i, j in combinations(present, 2)]
        if np.linalg.matrix_rank(normals) == 2:
            result = sx.min_errors(X * 0.3 + 0.1, y, sample_weight=w, method=Projections(1500))
            assert result.upper == pytest.approx(min(every_cut(X @ normal, y, w) for normal in normals))
            checked += 1
    assert checked >= 10


def logistic(X, y, w, intercept=True):
    design = sm.add_constant(X) if intercept else X
    return sm.GLM(y, design, sm.families.Binomial(), freq_weights=w).fit(tol=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_mle_matches_statsmodels(seed):
    X, y, w = overlapping(seed)
    w, intercept = w * [1, 2, 0.37][seed % 3], seed < 4
    twin = logistic(X, y, w, intercept)
    result = sx.min_errors(X, y, sample_weight=w, fit_intercept=intercept, method="mle")
    assert result.details["converged"]
    np.testing.assert_allclose(result.details["estimate"], twin.params, rtol=1e-4)
    np.testing.assert_allclose(result.details["standard_errors"], twin.bse, rtol=1e-4)
    if intercept:
        assert result.upper == pytest.approx(every_cut(X @ twin.params[1:], y, w))


def test_mle_marks_aliased_columns():
    X, y, _ = overlapping(0)
    details = sx.min_errors(np.column_stack([X, X[:, 0] + 1]), y, method="mle").details
    assert np.isnan(details["estimate"]).tolist() == [False] * 4 + [True]
    np.testing.assert_allclose(details["standard_errors"][:4], logistic(X, y, None).bse, rtol=1e-4)


@pytest.mark.parametrize("name", ["banknotes", "endometrial"])
def test_mle_stops_under_separation(name):
    details = sx.min_errors(*example(name), method="mle").details
    assert details["finished"] and not details["converged"] and details["steps"] < 40
    assert np.isfinite(details["standard_errors"]).all()


def test_mle_does_not_take_a_far_row_for_separation():
    X, y, _ = overlapping(0)
    X[np.argmax(y), 1] = 1e8 * X[:, 1].std()
    assert sx.min_errors(X, y, method="mle").details["converged"]


def appendix(X, y, w, L, rng):
    """The paper's pseudo-code, with its slips mended."""
    fit = logistic(X, y, w)
    b, s = fit.params[1:], fit.bse[1:]
    grid = min(every_cut(X @ (b * d), y, w) for d in product([0, 1], repeat=len(b)) if any(d))
    ncomp = every_cut(X @ b, y, w)

    def one_round(b, c, ncomp):
        b2 = b
        for _ in range(L):
            b3 = b + c * s * rng.standard_normal(1 + len(b))[1:]
            if (errors := every_cut(X @ b3, y, w)) < ncomp:
                ncomp, b2 = errors, b3
        return b2, ncomp

    for c in (1, 3, 0.5, 0.1, 0.01):
        last, (b, ncomp) = ncomp, one_round(b, c, ncomp)
    rounds = 5
    while ncomp < last:
        c, rounds = c / 2, rounds + 1
        last, (b, ncomp) = ncomp, one_round(b, c, ncomp)
    return min(grid, ncomp), 2 ** len(b) - 1 + rounds * L


@pytest.mark.parametrize(("seed", "L"), [(0, 0), (1, 0), *((seed, 8) for seed in range(16))])
def test_heuristic_follows_the_appendix(seed, L):
    X, y, w = overlapping(seed, rows=150, columns=4)
    result = sx.min_errors(X, y, sample_weight=w, method=Heuristic(L), random_state=seed)
    assert (result.upper, result.details["directions"]) == appendix(X, y, w, L, np.random.default_rng(seed))


@pytest.mark.parametrize("is_wide", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_both_svm_solvers_match_libsvm(seed, is_wide, monkeypatch):
    if is_wide:
        monkeypatch.setattr(svm, "MOST_COLUMNS_TO_FACTOR", 0)
    X, y, w = overlapping(seed)
    centred = X - np.average(X, axis=0, weights=w)
    norms = np.sqrt(w @ centred**2)
    slopes = SVC(kernel="linear", C=30, tol=1e-6).fit(centred / norms, y, w).coef_[0] / norms
    result = sx.min_errors(sparse.csr_array(X) if seed % 2 else X, y, sample_weight=w, method=SVM(30, 1e-9))
    assert result.details["duality_gap"] <= 1e-9
    np.testing.assert_allclose(result.details["estimate"][1:], slopes, rtol=1e-3)
    assert result.upper == every_cut(X @ slopes, y, w, sides=[1])


def test_both_svm_solvers_agree_without_an_intercept(monkeypatch):
    X, y, w = overlapping(0)
    options = {"sample_weight": w, "fit_intercept": False, "method": SVM(30, 1e-9)}
    narrow = sx.min_errors(X, y, **options).details["estimate"]
    monkeypatch.setattr(svm, "MOST_COLUMNS_TO_FACTOR", 0)
    np.testing.assert_allclose(sx.min_errors(X, y, **options).details["estimate"], narrow, rtol=1e-3)


@pytest.mark.parametrize("C", [1e-6, 1e5, 1e10])
@pytest.mark.parametrize("name", ["banknotes", "birthwt", "foodstamp", "haberman"])
def test_svm_converges_at_any_C(name, C):
    assert sx.min_errors(*example(name), method=SVM(C)).details["duality_gap"] <= 1e-6


def test_svm_takes_wide_sparse_data_that_the_others_refuse():
    rng = np.random.default_rng(0)
    X = sparse.csr_array((np.ones(100_000), (np.arange(100_000) // 10, rng.integers(5000, size=100_000))))
    y = X @ rng.normal(size=X.shape[1]) + rng.logistic(size=10_000) > 1
    result = sx.min_errors(X, y, method=SVM(C=1), time_limit=None)
    assert result.details["duality_gap"] <= 1e-6 and result.upper < result.baseline / 3
    with pytest.raises(sx.InputError, match=r"at most 1,500 columns.*use 'svm'"):
        sx.min_errors(X, y, method="mle")
