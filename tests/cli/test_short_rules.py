"""--max-features: every view says which rules its bounds are about."""

import json
import re

import numpy as np
import pytest

import separatrix as sx


def test_analyze_and_verify(run, examples, tmp_path):
    data, proof, page = (examples / "haberman.csv", "--target", "y"), tmp_path / "proof", tmp_path / "a.html"
    done = run("analyze", *data, "--max-features", 2, "--certificate", proof, "--report", page)
    assert "any linear rule on at most 2 predictors: 69 of 306" in done.out
    assert done.out.count(" * ") == 2
    assert "--max-features" in page.read_text(encoding="utf-8")
    assert "each further predictor" in page.read_text(encoding="utf-8")
    assert re.search(r"1 +74, proved +nodes\n +2 +69, proved +\w+, nodes\n", done.out)
    (one,) = json.loads(run("analyze", *data, "--max-features", 2, "--json").out)["shorter"]
    assert (one["max_features"], one["lower"], one["upper"]) == (1, 74, 74)
    assert "on at most 2 predictors: exactly 69" in run("verify", proof, *data).out
    proved = json.loads(run("verify", proof, *data, "--json").out)
    assert [claim["max_features"] for claim in (proved, *proved["companions"])] == [2, None, None]


def test_fit(run, examples, tmp_path):
    data = examples / "haberman.csv", "--target", "y", "--output", tmp_path / "model"
    done = run("fit", *data, "--model", "linear", "--max-features", 1)
    assert "on at most 1 predictor" in done.out and "not effects" in done.out
    model = sx.load_model(tmp_path / "model")
    assert (model.max_features, model.upper_, np.count_nonzero(model.coef_)) == (1, 74, 1)


@pytest.mark.parametrize(("command", "most"), [("analyze", 0), ("fit", 2)])
def test_a_limit_without_meaning_is_refused(run, examples, tmp_path, command, most):
    output = ("--output", tmp_path / "model") * (command == "fit")
    done = run(command, examples / "haberman.csv", "--target", "y", "--max-features", most, *output)
    assert done.status != 0 and "--max-features" in done.err


@pytest.mark.parametrize("limit", [(), ("--max-features", 3)])
def test_analyze_and_fit_print_one_rule(run, examples, tmp_path, limit):
    data = examples / "clinic.csv", "--target", "outcome", "--id", "patient", "--drop-missing", *limit
    texts = [
        run("analyze", *data, "--seed", 1).out,
        run("fit", *data, "--model", "linear", "--seed", 2, "--output", tmp_path / "model").out,
    ]
    first, second = (
        [line for line in text.splitlines() if line[:4] in ("  + ", "  - ", "  > ")] for text in texts
    )
    assert first == second != []
    assert all("not effects" in text for text in texts)


@pytest.mark.parametrize("model", ["linear", "scorecard"])
def test_balanced_costs(run, examples, tmp_path, model):
    data = examples / "haberman.csv", "--target", "y", "--model", model, "--output", tmp_path / "model"
    assert (
        "Costs: 1.88889 for misclassifying a true 1, 0.68 for" in run("fit", *data, "--cost", "balanced").out
    )
    np.testing.assert_allclose(sx.load_model(tmp_path / "model").class_factors_, [153 / 225, 153 / 81])
    assert "no other --cost" in run("fit", *data, "--cost", "balanced", "--cost", "1=2").err
