"""The solvers against scikit-learn's, and the compiled loops against NumPy."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from separatrix.core.clock import Clock
from separatrix.core.threads import ThreadPool, serial_map
from separatrix.kernels.solver import smo
from separatrix.kernels.solver.factor import Stored, Streamed, factorise
from separatrix.kernels.solver.functions import Kernel, KernelMatrices
from separatrix.kernels.solver.newton import Descent
from separatrix.kernels.solver.points import Vectors, fit_scaling
from separatrix.kernels.solver.svm import Dual
from separatrix.kernels.solver.wholekernel import fit_logistic


def problem(seed, n=120, tied=False):
    rng = np.random.default_rng(seed)
    X = rng.integers(3, size=(n, 3)).astype(float) if tied else rng.normal(size=(n, 3))
    y = np.where(X[:, 0] - X[:, 1] + rng.normal(size=n) > 0, 1.0, -1.0)
    return X, y, rng.choice([0, 0.3, 1, 2.5], size=n)


def factor_of(X, kernel, max_rank=1000):
    options = {"max_rank": max_rank, "tolerance": 0, "seed": 0, "clock": Clock(None), "map": serial_map}
    return factorise(kernel, Vectors.of(X), np.ones(len(X)), **options)


@pytest.mark.parametrize("gamma", [1e-6, 0.3, 50])
def test_gaussian_kernel_matches_numpy(gamma):
    X, _, _ = problem(0)
    points, kernel = Vectors.of(X), Kernel("rbf", gamma)
    expected = np.exp(-gamma * cdist(X, X, "sqeuclidean"))
    np.testing.assert_allclose(kernel(points, points), expected, rtol=1e-12, atol=1e-17)
    single, size = KernelMatrices(points, "rbf", serial_map).borrow(kernel)
    np.testing.assert_allclose(single * size, expected, atol=3e-7, rtol=0)


def test_sparse_points_have_the_inner_products_of_standardised_ones():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 8)) * (rng.random((60, 8)) < 0.2)
    X[:, 0], X[:, 1], X[:, 2] = 1e7 + rng.normal(size=60), 0.1, 0
    w, stored = rng.random(60), sparse.csr_array(X)
    scaling, spread = fit_scaling(stored, w, centre=True, standardise=True, keep_sparse=True)
    centred = X[:, [0, 3, 4, 5, 6, 7]] - np.average(X[:, [0, 3, 4, 5, 6, 7]], axis=0, weights=w)
    Z = centred / np.sqrt(np.average(centred**2, axis=0, weights=w))
    points = scaling.apply(stored)
    assert spread == 6 and points.values.nnz <= stored.nnz
    np.testing.assert_allclose(points.inner(points), Z @ Z.T, atol=1e-6)
    np.testing.assert_allclose(points.norms, (Z**2).sum(axis=1), atol=1e-6)


@pytest.mark.parametrize(("n", "tied"), [(120, False), (120, True), (900, False), (900, True)])
def test_smo_matches_libsvm_up_and_down_the_path(n, tied):
    X, y, w = problem(n, n, tied)
    K = np.exp(-0.3 * cdist(X, X, "sqeuclidean"))
    dual, used = Dual(y, np.vstack([w, w[::-1]])), w > 0
    for C in (0.3, 1.1, 30, 2):
        assert dual.solve(K.astype(np.float32), np.ones(n), C, 1e-5, Clock(None))
        twin = SVC(C=C, gamma=0.3, tol=1e-6).fit(X[used], y[used], w[used])
        np.testing.assert_allclose(dual.fitted[0], twin.decision_function(X), atol=1e-3)
        assert np.abs(dual.c.sum(axis=1)).max() < 1e-9
        assert (y * dual.c >= 0).all() and (y * dual.c <= C * dual.w + 1e-12).all()


def test_smo_on_one_class_names_that_class():
    y = np.array([1.0, 1.0, -1.0])
    dual = Dual(y, np.array([[1.0, 1.0, 0.0]]))
    assert dual.solve(np.eye(3, dtype=np.float32), np.ones(3), 1.0, 1e-3, Clock(None))
    assert dual.fitted.tolist() == [[1, 1, 1]]


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(
    "kernel", [Kernel("rbf", 0.01), Kernel("rbf", 2), Kernel("poly", 0.3), Kernel("linear")]
)
def test_factor_reproduces_the_kernel_and_its_expansions(kernel, tied):
    X, _, _ = problem(1, 300, tied)
    factor, points = factor_of(X, kernel), Vectors.of(X)
    G = factor.Z[:, 1:]
    assert factor.complete
    np.testing.assert_allclose(G @ G.T, kernel(points, points), atol=1e-7)
    theta = np.random.default_rng(0).normal(size=1 + factor.rank)
    np.testing.assert_allclose(factor.expansion(theta)(points, serial_map), factor.Z @ theta, atol=1e-6)


@pytest.mark.parametrize("memory", [0, 10**9])
def test_streamed_features_equal_stored_ones(memory):
    X, y, _ = problem(2, 9000)
    factor = factor_of(X, Kernel("rbf", 1), max_rank=60)
    streamed, theta = Streamed(factor, Vectors.of(X), memory, serial_map), np.linspace(-1, 1, 61)
    np.testing.assert_allclose(streamed.times(theta), factor.Z @ theta, atol=1e-9)
    np.testing.assert_allclose(streamed.transposed_times(y), y @ factor.Z, atol=1e-7)
    np.testing.assert_allclose(streamed.rows(np.arange(5), False), factor.Z[:5], atol=1e-9)


@pytest.mark.parametrize("sample_size", [600, 150])
@pytest.mark.parametrize("tied", [False, True])
def test_newton_matches_both_twins_even_with_a_sampled_hessian(tied, sample_size):
    X, y, w = problem(3, 600, tied)
    factor = factor_of(X, Kernel("rbf", 0.3), max_rank=25)
    G, features, used = factor.Z[:, 1:], Stored(factor.Z), w > 0
    features.sample_size = sample_size
    descent = Descent(features, y, w, np.zeros(1 + factor.rank), Clock(None), serial_map)
    assert descent.logistic(10, 1e-14) <= 1e-14
    twin = LogisticRegression(C=10, solver="newton-cholesky", tol=1e-12).fit(G, y, w)
    np.testing.assert_allclose(descent.f, twin.decision_function(G), atol=1e-5)
    assert descent.hinge(10, 1e-8) <= 1e-8
    twin = SVC(C=10, kernel="linear", tol=1e-6).fit(G[used], y[used], w[used])
    np.testing.assert_allclose(descent.f, twin.decision_function(G), atol=3e-3)


def test_the_pool_keeps_order_when_nested_and_passes_errors_on():
    with ThreadPool(3) as pool:
        table = pool.shared_map(lambda i: pool.shared_map(lambda j: (i, j), range(7)), range(5))
        assert table == [[(i, j) for j in range(7)] for i in range(5)]
        with pytest.raises(ZeroDivisionError):
            pool.shared_map(lambda i: 1 / (i - 3), range(9))


@pytest.mark.parametrize("tied", [False, True])
def test_a_fold_that_starts_from_the_whole_fit_matches_libsvm(tied):
    X, y, w = problem(4, 200, tied)
    K, kept = np.exp(-0.3 * cdist(X, X, "sqeuclidean")).astype(np.float32), w * (np.arange(200) % 4) / 3
    whole, fold = Dual(y, w[None]), Dual(y, kept[None])
    assert whole.solve(K, np.ones(200), 5.0, 0.1, Clock(None))
    fold.start_from(whole)
    assert fold.solve(K, np.ones(200), 5.0, 1e-5, Clock(None))
    twin = SVC(C=5, gamma=0.3, tol=1e-6).fit(X[kept > 0], y[kept > 0], kept[kept > 0])
    np.testing.assert_allclose(fold.fitted[0], twin.decision_function(X), atol=1e-3)


def test_no_kernel_of_smo_calls_another():
    """Numba optimises the callee twice if it comes from the cache, which reorders its sums."""
    kernels = [name for name, value in vars(smo).items() if hasattr(value, "py_func")]
    assert kernels == ["solve"]


@pytest.mark.parametrize("tied", [False, True])
def test_the_fit_on_the_whole_kernel_matches_its_twin(tied):
    X, y, w = problem(5, 400, tied)
    factor, points, clock = factor_of(X, Kernel("rbf", 0.3), max_rank=15), Vectors.of(X), Clock(None)
    start = Descent(Stored(factor.Z), y, w, np.zeros(16), clock, serial_map)
    start.logistic(5, 1e-4)
    function = fit_logistic(factor, start, points, 5, 1e-13, clock, serial_map)
    values, vectors = np.linalg.eigh(np.exp(-0.3 * cdist(X, X, "sqeuclidean")))
    G = vectors * np.sqrt(values.clip(0))
    twin = LogisticRegression(C=5, solver="newton-cholesky", tol=1e-12).fit(G, y, w)
    np.testing.assert_allclose(function(points, serial_map), twin.decision_function(G), atol=1e-4)
