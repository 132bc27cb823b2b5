"""Near dependences, wild cells and mixed types: every claim is about the caller's own table."""

from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import awkward_table, seeds, tied_table
from scipy import sparse

import separatrix as sx
from separatrix.problem.false_ties import ResolutionError

CASES = Path(__file__).parent / "dependence"
BRIEFLY = {"time_limit": None, "max_rounds": 1, "n_jobs": 1}


def verdict(X, y):
    """None where rows are too nearly tied to tell."""
    try:
        return sx.check_separation(X, y)
    except ArithmeticError:
        return None


def count(X, y, **options):
    """None where the lower bound may rest on a false tie."""
    try:
        return sx.min_errors(X, y, **BRIEFLY, **options)
    except ResolutionError:
        return None


def check_properties(seed):
    """Returns whether the count was proved, and whether there was a verdict."""
    X, y, planted = awkward_table(seed)
    rng = np.random.default_rng(seed)
    r, s = count(X, y, certify=True), verdict(X, y)
    if r is None:
        return False, s is not None
    assert sx.verify(r.certificate, X, y).lower == r.lower <= planted, seed
    if s:
        assert sx.verify(s.certificate, X, y).kind == s.kind, seed
        assert r.lower == 0 if s.kind == "complete" else r.upper > 0 and planted > 0, seed

    if X.shape[1] > 1:
        fewer = X.drop(columns=rng.choice(X.columns))
        assert r.lower <= (count(fewer, y) or r).upper, seed

    order = rng.permutation(len(y))
    shuffled = X.iloc[order, rng.permutation(X.shape[1])]
    other, other_s = count(shuffled, y[order]) or r, verdict(shuffled, y[order])
    assert other.lower <= r.upper and r.lower <= other.upper, seed
    if s and other_s:
        assert sorted(order[other_s.separated_rows]) == s.separated_rows.tolist(), seed
    return r.is_optimal, s is not None


@pytest.mark.parametrize("batch", seeds(120, 2))
def test_planted_rules_fewer_columns_and_other_orders(batch):
    proved, decided = np.mean([check_properties(seed) for seed in batch], axis=0)
    assert proved > 0.6 and decided > 0.9


@pytest.mark.filterwarnings("error", "ignore:.*code for a missing value")
@pytest.mark.parametrize("seed", [637, 1075, 1316, 2559, 7580, 17134])
def test_dependences_at_the_edge_of_the_resolution(seed):
    check_properties(seed)


@pytest.mark.parametrize("name", ["chain.csv", "duration.parquet"])
def test_a_column_that_matters_is_not_dropped_in_any_order(name):
    X = pd.read_parquet(CASES / name) if "parquet" in name else pd.read_csv(CASES / name)
    y = X.pop("y")
    for order in map(list, permutations(X.columns)):
        r, s = sx.min_errors(X[order], y, certify=True), sx.check_separation(X[order], y)
        assert (r.lower, r.upper, s.kind, sx.min_overlap(X[order], y).upper) == (0, 0, "complete", 0), order
        assert sx.verify(r.certificate, X[order], y).upper == 0
        assert sx.verify(s.certificate, X[order], y).kind == "complete"


def test_the_last_of_dependent_columns_is_the_aliased_one_however_precise():
    X = pd.read_parquet(CASES / "duration.parquet")
    y = X.pop("y")
    limits = sx.check_separation(X[["start", "end", "duration"]], y).coefficients
    assert [limits[name] for name in ("start", "end", "duration")] == ["-inf", "+inf", "aliased"]


def test_the_more_precise_of_two_copies_decides():
    x = np.array([0, 1, 1 + 1e-8, 2])
    X = pd.DataFrame({"a": x, "b": x.astype(np.float32)})
    assert {sx.check_separation(X[list(order)], [0, 1, 0, 1]).kind for order in ("ab", "ba")} == {"none"}


@pytest.mark.parametrize("strict", [False, True])
def test_rows_that_only_a_dependent_column_parts_are_separated(strict):
    b, c = np.array([-3e-10, 3e-10, -1, -2, -3, 1, 2, 3]), 50.0 * np.array([0, 0, 1, -2, 3, -1, 2, -3])
    narrow, start = np.append([-1e-6, 1e-6], b[2:]), np.array([50, 50, 61, 38, 73, 49, 62, 27])
    for X in (
        np.column_stack([b + c, c, b]),
        np.column_stack([start, start + narrow, narrow]).astype(np.float32),
    ):
        for order in permutations(range(3)):
            s = sx.check_separation(X[:, order], b > 0)
            assert s.kind == sx.verify(s.certificate, X[:, order], b > 0, strict=strict).kind == "complete"


def test_estimates_are_those_of_the_earlier_columns():
    import statsmodels.api as sm

    rng = np.random.default_rng(0)
    start, length, z = 1e6 * rng.random(200), rng.random(200).round(3), rng.normal(size=200)
    X = pd.DataFrame({"start": start.round(), "z": z, "end": start.round() + length, "length": length})
    y = length + z + rng.logistic(size=200) > 0
    fit = sm.Logit(y, sm.add_constant(X[["start", "z", "length"]])).fit(disp=0).params
    expected = [fit["const"], fit["start"] - fit["length"], fit["z"], fit["length"]]
    s = sx.check_separation(X, y)
    assert s.coefficients["length"] == "aliased"
    assert list(s.estimates.values()) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("unit", [1, 0.1])
@pytest.mark.parametrize("codes", [[1e12], [1e30], [1e12, 2e12, 3e12], [1e6, 1e15], [1e12] * 10])
def test_wild_cells_do_not_tie_a_dummy(codes, unit, store):
    x = np.tile([0.0, unit], 50)
    y = x > 0
    x[1 : 2 * len(codes) : 2] = codes
    X = store(x[:, None])
    assert (sx.min_errors(X, y).upper, sx.check_separation(X, y).kind) == (0, "complete")


@pytest.mark.parametrize("values", [[0, 1, 1e13], [0, 0.5, 1e20], [0.001, 0.002, 999999999]])
def test_any_share_of_codes_leaves_other_values_apart(values):
    X, y = np.array(values)[:, None], [0, 1, 1]
    assert sx.min_errors(X, y, sample_weight=[20, 20, 60]).upper == 0


def test_rounding_errors_beside_zero_stay_tied():
    x = np.repeat([0.0, 0.1 + 0.2 - 0.3, 1.0], [84, 2, 14])
    assert sx.min_errors(x[:, None], x > 0).lower == 2


@pytest.mark.parametrize("seed", range(5))
def test_a_code_in_a_dummy_of_a_separable_table(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(300, 2)), rng.integers(0, 2, 300)])
    X[seed, 2] = 9999999999
    y = X @ [1, -1, 1.5] > 0.5
    assert (sx.min_errors(X, y).upper, sx.check_separation(X, y).kind) == (0, "complete")


@pytest.mark.parametrize("batch", seeds(60, 1))
def test_a_row_of_codes_cannot_separate_rows_that_overlap(batch):
    for seed in batch:
        rng = np.random.default_rng(seed)
        X = np.column_stack(
            [
                rng.integers(20, 80, 100),
                rng.integers(0, 2, 100),
                rng.integers(0, 5, 100),
                rng.normal(26, 4, 100),
            ]
        )
        y = (X[:, 0] - 50) / 20 + rng.logistic(size=100) > 0
        X[7 : 8 + seed % 3] = 999999999
        s = sx.check_separation(X, y)
        assert s.kind == sx.verify(s.certificate, X, y).kind == "none", seed


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("code", [999999999999, 1e20])
def test_a_code_does_not_hide_its_indicator(code, store):
    rng = np.random.default_rng(0)
    x, is_coded = rng.random(60), np.arange(60) < 4
    y, coded = (rng.random(60) < 0.5) | is_coded, np.where(is_coded, code, x)
    for X in map(store, (np.column_stack([coded, is_coded]), np.column_stack([is_coded, coded]))):
        with pytest.raises(ArithmeticError, match="wild cell"):
            sx.check_separation(X, y)
        with pytest.raises(sx.InputError, match="seem dependent"):
            sx.min_overlap(X, y)
        assert sx.check_separation(X, (x > 0.5) | is_coded).kind == "complete"
    assert len(sx.check_separation(store(np.column_stack([x * ~is_coded, is_coded])), y).separated_rows) == 4
    assert sx.check_separation(store(np.column_stack([coded, 2 * coded])), y).kind == "none"


@pytest.mark.parametrize("strict", [False, True])
def test_no_checker_lets_a_code_hide_its_indicator(monkeypatch, strict):
    rng = np.random.default_rng(0)
    x, is_coded = rng.random(60), np.arange(60) < 4
    X, y = np.column_stack([np.where(is_coded, 1e20, x), is_coded]), (rng.random(60) < 0.5) | is_coded
    monkeypatch.setattr("separatrix.separation.solver.verdict.hides_a_column", lambda *_: False)
    false = sx.check_separation(X, y)
    assert false.kind == "none"
    with pytest.raises(sx.CertificateError):
        sx.verify(false.certificate, X, y, strict=strict)


@pytest.mark.parametrize("family", ["conditional", "poisson", "cox"])
def test_no_rows_are_measured_from_a_wild_cell(family):
    is_case = np.append(1, np.arange(59) % 2)
    X = np.append(99999999, np.arange(59) % 7 + 10 * is_case[1:]).astype(np.float32)[:, None]
    y = np.column_stack([np.arange(1, 61), is_case]) if family == "cox" else is_case
    with pytest.raises(ArithmeticError, match="has 100000000 in row 0"):
        sx.check_separation(X, y, family=family, strata=np.zeros(60))
    if family == "conditional":
        assert sx.check_separation(X[::-1], y[::-1], family=family, strata=np.zeros(60)).kind == "complete"


def test_a_wild_cell_is_named_where_doubt_remains():
    X, y, _ = awkward_table(59)
    with pytest.raises(ArithmeticError, match=r"column 'x\d' has -?\de\+20 in row \d+"):
        sx.check_separation(X, y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e-160, 1e-240, 1e140, [1e-200, 1e140, 1, 1]])
def test_extreme_units_change_nothing(unit):
    for X, y, _ in map(tied_table, range(12)):
        scaled = X * np.resize(unit, X.shape[1])
        for solve in (sx.min_errors, sx.min_overlap):
            r = solve(scaled, y, certify=True)
            assert sx.verify(r.certificate, scaled, y).lower == r.upper == solve(X, y).upper
        s = sx.check_separation(scaled, y)
        assert sx.verify(s.certificate, scaled, y).kind == sx.check_separation(X, y).kind
        assert s.coefficients == sx.check_separation(X, y).coefficients


@pytest.mark.filterwarnings("error")
def test_values_past_the_limits_are_refused():
    with pytest.raises(sx.InputError, match="rescale"):
        sx.min_errors(np.arange(4.0)[:, None] * 1e-300, [0, 1, 0, 1])
    with pytest.raises(sx.InputError, match="logarithms"):
        sx.min_errors(np.append(np.arange(9) * 1e-200, 1e150)[:, None], np.arange(10) % 2)


def test_empty_columns_cost_no_memory():
    rng = np.random.default_rng(0)
    cells = np.repeat(np.arange(200), 20), rng.integers(1_000_000, size=4000)
    X, y = sparse.csr_array((rng.random(4000), cells), (200, 1_000_000)), np.arange(200) % 2
    assert sx.check_separation(X, y).kind == "complete"
    assert sx.min_overlap(X, y).upper == 0
