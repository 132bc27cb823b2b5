"""R's fits of real separated tables."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import separatrix as sx

FOLDER = Path(__file__).parent / "references"
REFERENCES = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))}
BINARY = [name for name, expected in REFERENCES.items() if expected["family"] == "binomial"]


def close(found, expected):
    np.testing.assert_allclose(found, np.ravel(expected), rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", BINARY)
def test_a_binary_outcome(name):
    expected, table = REFERENCES[name], pd.read_csv(FOLDER / f"{name}.csv")
    formula = f"{expected['target']} ~ {' + '.join(expected['columns'])}"
    options = {"sample_weight": expected.get("weights"), "offset": expected.get("offset")}
    result = sx.regress(formula, table, **options)
    assert result.params.index.tolist() == ["intercept", *expected["columns"]]
    assert (result.separation.kind != "none") == expected["separated"]
    close(result.params, expected["coef"])
    close(result.bse, expected["se_fisher"])
    close(np.sqrt(np.diag(result.cov_params("augmented"))), expected["se"])
    close(result.conf_int()[0], expected["lower"])
    close(result.conf_int()[1], expected["upper"])
    close(result.penalized_llf, expected["penalized_loglik"])
    np.testing.assert_allclose(result.pvalues, expected["p"], rtol=1e-6)
    ratios = np.log(result.table()[["odds_ratio", "lower", "upper"]])
    close(ratios.to_numpy().T.ravel(), [expected["coef"], expected["lower"], expected["upper"]])
    for method in ("flic", "flac"):
        close(sx.regress(formula, table, method=method, **options).params, expected[method])


@pytest.mark.parametrize("name", [name for name in REFERENCES if name not in BINARY])
def test_another_outcome(name):
    expected, table = REFERENCES[name], pd.read_csv(FOLDER / f"{name}.csv")
    family, target = expected["family"], expected["target"]
    formula = f"{f'Surv(time, {target})' if family == 'cox' else target} ~ {' + '.join(expected['columns'])}"
    options = {"sample_weight": expected.get("weights"), "offset": expected.get("offset")}
    options["ties"] = expected.get("ties")
    intervals = "profile" if "p" in expected else "wald"
    result = sx.regress(formula, table, family=family, intervals=intervals, dispersion=1, **options)
    assert (result.separation.kind != "none") == expected["separated"]
    close(np.ravel(result.params.T), expected["coef"])
    close(np.ravel(result.bse.T), expected["se"])
    close(result.conf_int().to_numpy().T.ravel(), [expected["lower"], expected["upper"]])
    close(result.table()["coef"], expected["coef"])
    if "p" in expected:
        np.testing.assert_allclose(result.pvalues, expected["p"], rtol=1e-6)
        close(
            result.penalized_llf - np.log(table[expected["columns"]].std()).sum(),
            expected["penalized_loglik"],
        )
