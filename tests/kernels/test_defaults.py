"""What the default classifiers store and say, and their costs for many classes."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import separatrix as sx
from separatrix.core.errors import Note
from separatrix.stored.archive import read_archive, write_archive

SAMPLES = Path(__file__).parents[1] / "stored" / "models"
COSTS = pd.DataFrame([[0, 1, 2], [3, 0, 1], [9, 2, 0]], list("abc"), list("abc"))


def graded(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["x", "u", "v"])
    return X, np.array(list("abc"))[np.digitize(2 * X["x"] + rng.normal(size=rows), [-1, 1])]


@pytest.mark.parametrize(
    ("model", "holds_rows"),
    [
        (sx.TunedKernelLogistic(), False),
        (sx.TunedKernelLogistic(gamma=0.5), False),
        (sx.TunedKernelLogistic(kernel="poly"), False),
        (sx.TunedSVC(kernel="linear"), False),
        (sx.TunedKernelLogistic(scale=True), True),
        (sx.TunedSVC(), True),
    ],
)
def test_saving_warns_just_where_the_file_holds_rows(model, holds_rows, tmp_path):
    X, y = graded(60, 0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(X, y == "c").save(tmp_path / "m.model")
    assert [each.category for each in caught] == ([Note] if holds_rows else [])
    assert (sx.load_model(tmp_path / "m.model").predict_proba(X) == model.predict_proba(X)).all()
    with (tmp_path / "m.model").open("rb") as stream:
        centres = read_archive(stream)["fit"]["machines"][0]["centres"]
    if centres is not None:
        warping, values = model._classifier.warping, X.to_numpy()
        points = model._classifier.scaling.apply(warping(values) if warping else values).values
        assert (np.linalg.norm(points[:, None] - centres["values"], axis=2).min() < 1e-3) == holds_rows


def test_a_cost_matrix_and_priors_reach_the_report_the_file_and_evaluate(tmp_path):
    (X, y), (new, truth) = graded(150, 0), graded(3000, 1)
    model = sx.TunedKernelLogistic(costs=COSTS, priors={"c": 0.1}).fit(X, y)
    chosen = model.predict(new)
    assert (chosen == sx.bayes_rule(model.predict_proba(new), costs=COSTS, classes=model.classes_)).all()
    paid = pd.Series([COSTS.loc[pair] for pair in zip(truth, chosen, strict=True)]).groupby(truth).mean()
    shares = pd.Series(truth).value_counts()[["a", "b"]]
    cost = 0.1 * paid["c"] + 0.9 * paid[["a", "b"]] @ shares / shares.sum()
    assert model.performance_.loc["cost", "lower"] < cost < model.performance_.loc["cost", "upper"]
    assert "true c: 9 as a, 2 as b" in str(model.summary())
    model.save(tmp_path / "m.model")
    loaded = sx.load_model(tmp_path / "m.model")
    assert (loaded.predict(new) == chosen).all()
    assert sx.evaluate(loaded, new, truth).measures.loc["cost", "value"] == pytest.approx(cost)


def test_costs_may_name_a_class_that_a_fold_lacks():
    X, y = graded(40, 0)
    y = np.where((y == "c") & (np.arange(40) != np.argmax(y == "c")), "b", y)
    assert 0 < sx.TunedKernelLogistic(costs=COSTS, priors={"c": 0.1}).fit(X, y).estimated_cost_ < 9


@pytest.mark.parametrize("kernel", ["rbf", "additive"])
def test_the_required_sensitivity_is_for_the_event(kernel):
    (X, y), (new, truth) = graded(400, 0), graded(3000, 1)
    model = sx.TunedKernelLogistic(kernel=kernel, min_sensitivity=0.95)
    model.fit(X, np.where(y == "c", "case", "control"))  # the event sorts first
    assert 0.9 < np.mean(model.predict(new[truth == "c"]) == "case") < 0.99
    assert ((model.predict_proba(new)[:, 1] > model.threshold_) == (model.predict(new) == "control")).all()


@pytest.mark.parametrize("options", [{"min_sensitivity": 90}, {"min_sensitivity": 0.9}, {"scale": "rank"}])
def test_bad_options_are_refused(options):
    with pytest.raises(sx.InputError, match=next(iter(options))):
        sx.TunedSVC(**options).fit(*graded(30, 0))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_sparse_text_keeps_its_scale_and_no_row(kernel, tmp_path):
    X = sparse.csr_array((np.random.default_rng(0).random((120, 400)) < 0.03) * 2.0)
    model = sx.TunedKernelLogistic(kernel=kernel).fit(X, X[:, :50].sum(axis=1) > 2)
    assert (model._classifier.scaling.factor == 1).all() and not model._classifier.holds_rows
    assert model.approximation_ is None and model.column_weights_ is None
    model.save(tmp_path / "m.model")
    assert (sx.load_model(tmp_path / "m.model").decision_function(X) == model.decision_function(X)).all()
    assert model.to_json()


@pytest.mark.filterwarnings("ignore::separatrix.core.errors.Note")
@pytest.mark.parametrize("name", ["logistic", "hyperplane"])
def test_the_samples_of_version_3_predict_as_they_did(name):
    expected = json.loads((SAMPLES / "defaults-version-3.json").read_text())
    model = sx.load_model(SAMPLES / f"{name}-version-3.model")
    np.testing.assert_allclose(model.decision_function(pd.DataFrame(expected["rows"])), expected[name])


@pytest.mark.parametrize(
    "damage",
    [
        lambda header: header["fit"]["warping"].update(knots=header["fit"]["warping"]["knots"][::-1]),
        lambda header: header["fit"]["warping"].update(counts=np.array([1, 2])),
        lambda header: header["fit"]["stakes"].update(priors=np.array([0.5, 0.5, 0])),
        lambda header: header["table"]["terms"][3].update(fill=7),
        lambda header: header["table"]["terms"][1].update(indicator=False),
    ],
)
def test_damage_to_warps_costs_and_fills_is_refused(damage, tmp_path):
    with (SAMPLES / "logistic-version-3.model").open("rb") as stream:
        header = read_archive(stream)
    damage(header)
    write_archive(tmp_path / "damaged.model", header)
    with pytest.raises(sx.InputError, match="damaged"):
        sx.load_model(tmp_path / "damaged.model")


def test_the_sample_with_curves_predicts_as_it_did(tmp_path):
    expected = json.loads((SAMPLES / "averaged-version-3.json").read_text())
    model = sx.load_model(SAMPLES / "averaged-version-3.model")
    np.testing.assert_allclose(model.decision_function(pd.DataFrame(expected["rows"])), expected["decision"])
    assert (model.additive_share_ > 0).all()
    with (SAMPLES / "averaged-version-3.model").open("rb") as stream:
        header = read_archive(stream)
    header["fit"]["machines"][0]["curves"] = np.zeros(3)
    write_archive(tmp_path / "damaged.model", header)
    with pytest.raises(sx.InputError, match="damaged"):
        sx.load_model(tmp_path / "damaged.model")


@pytest.mark.parametrize("classes", [2, 3])
def test_a_hyperplane_notices_gaps_and_wild_cells_in_a_plain_array(classes):
    X, y = graded(60, 0)
    X = np.column_stack([X, np.ones(60)])  # the last coefficient is 0
    model = sx.TunedSVC(kernel="linear").fit(X, y if classes == 3 else y == "c")
    expected, X[0, 3] = model.decision_function(X), np.nan
    with pytest.warns(Note, match="missing"):
        np.testing.assert_allclose(model.decision_function(X), expected)
    for column, cell in ((3, np.inf), (0, 1e300)):
        X[0], X[0, column] = 0, cell
        with pytest.raises(sx.InputError):
            model.predict(X)
