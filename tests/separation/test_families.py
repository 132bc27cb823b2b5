"""What each family says, on real tables and on large ones."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from samples import EXAMPLES
from scipy import sparse

import separatrix as sx

REFERENCES = Path(__file__).parents[1] / "regression" / "references"
WARDS = pd.read_csv(EXAMPLES / "wards.csv", index_col="patient")


def said(s):
    return " ".join(str(s).split())


@pytest.mark.parametrize(
    ("name", "formula", "options", "rows", "sentence"),
    [
        (
            "po_ships",
            "incidents ~ . + offset(log_service) - log_service",
            {"family": "poisson"},
            4,
            "All 4 rows with typeD_before_70 = 1 have incidents = 0, so the coefficient",
        ),
        (
            "mn_hepatitis",
            "type ~ groupwithhold * timepost",
            {"family": "multinomial", "sample_weight": "freq"},
            5,
            "None of the 5 rows with groupwithhold = 1 and timepost = 0 has type = 1.",
        ),
        ("mn_iris", "species ~ .", {"family": "multinomial"}, 150, "can part species = 0 from 1 and 2."),
        ("cox_breast", "Surv(time, event) ~ .", {}, 26, "None of the 26 rows with grade = 0 has an event"),
    ],
)
def test_real_tables(name, formula, options, rows, sentence):
    s = sx.check_separation(formula, pd.read_csv(REFERENCES / f"{name}.csv"), **options)
    assert (s.kind, len(s.separated_rows)) == ("quasi-complete", rows)
    assert sentence in said(pickle.loads(pickle.dumps(s)))


@pytest.mark.parametrize(
    ("family", "x", "y", "sentence"),
    [
        ("ordinal", [5, 4, 3, 3, 2, 1], [0, 0, 0, 1, 1, 2], "The class never rises as x0 rises."),
        ("poisson", [1, 2, 3, 3], [0, 0, 4, 1], "Both rows with x0 < 3 have y = 0"),
        ("poisson", [1, 2], [0, 0], "Every row has y = 0, so the intercept alone separates."),
        ("cox", [1, 2, 3, 4], [[1, 1], [2, 1], [3, 0], [4, 1]], "where x0 is the lowest of those at risk."),
        (
            "cox",
            [1, 1, 0, 0],
            [[1, 1], [2, 1], [3, 1], [4, 1]],
            "While a row with x0 = 1 is at risk, only such",
        ),
        ("conditional", [3, 1, 9, 7], [1, 0, 1, 0], "In no matched set is x0 higher for a control than for"),
    ],
)
def test_sentences(family, x, y, sentence):
    strata = [0, 0, 1, 1] if family == "conditional" else None
    assert sentence in said(sx.check_separation(np.c_[x], np.array(y), family=family, strata=strata))


def test_a_model_has_the_verdict_of_its_formula():
    s = sx.check_separation(sm.PHReg.from_formula("days ~ ward + age", WARDS, status="died"))
    same = sx.check_separation("Surv(days, died) ~ ward + age", WARDS)
    assert (s.family, s.coefficients, s.culprits) == ("cox", same.coefficients, ["ward"])
    assert s.separated_labels.tolist() == WARDS.index[WARDS["ward"] == "outpatient"].tolist()


def test_positions_count_dropped_rows():
    table = WARDS.assign(age=WARDS["age"].where(np.arange(120) != 1))
    s = sx.check_separation("infections ~ age", table, family="poisson", strata="ward", missing="drop")
    assert s.separated_rows.tolist() == np.flatnonzero(WARDS["ward"] == "outpatient").tolist()


@pytest.mark.parametrize("family", ["conditional", "cox"])
def test_pairs_are_not_listed(family):
    """There are 400 million in the one stratum."""
    rng = np.random.default_rng(0)
    X, marked = rng.normal(size=(40_000, 2)), np.arange(40_000) % 1000 == 1
    y = (rng.random(40_000) < 0.5) & ~marked
    y = np.column_stack([rng.random(40_000) + marked, y]) if family == "cox" else y
    s = sx.check_separation(np.column_stack([X, marked]), y, family=family, strata=np.zeros(40_000))
    assert (s.separated_rows.tolist(), s.coefficients["x2"]) == (np.flatnonzero(marked).tolist(), "-inf")


@pytest.mark.parametrize(("levels", "others"), [(5000, 2), (110, 2), (110, 30)])
def test_sparse_fixed_effects_are_strata(levels, others, monkeypatch):
    """With 30 others the dummies are not absorbed, and the verdict is reached iteratively."""
    monkeypatch.setattr("separatrix.separation.solver.families.MOST_FACTORED", 100)
    rng = np.random.default_rng(0)
    level, X = np.arange(4 * levels) % levels, rng.normal(size=(4 * levels, others))
    y = rng.poisson(0.7, 4 * levels)
    X[:, 0] = (y == 0) & (rng.random(len(y)) < 0.1)
    empty = np.bincount(level, y) == 0
    dummies = sparse.csr_array((np.ones(len(y)), level, np.arange(len(y) + 1)))[:, 1:]
    wide = sparse.hstack([X, dummies], format="csr")

    s = sx.check_separation(wide, y, family="poisson")
    assert s.separated_rows.tolist() == np.flatnonzero(empty[level] | (X[:, 0] == 1)).tolist()
    assert "the coefficient of x0 is -inf" in said(s)
    assert sx.verify(s.certificate, wide, y).upper == len(s.separated_rows)
    if levels > 3000:
        with pytest.raises(sx.InputError, match="as strata"):
            _ = s.coefficients
    else:
        assert [limit == "-inf" for limit in s.coefficients.values()][1 + others :] == empty[1:].tolist()
