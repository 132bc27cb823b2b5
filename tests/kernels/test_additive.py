"""The additive model and the linear kernel's coefficients, as their users meet them."""

import json
import pickle
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from samples import THOROUGHNESS
from scipy import sparse
from scipy.special import expit, ndtr
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

import separatrix as sx
from separatrix.stored.archive import read_archive, write_archive

SAMPLES = Path(__file__).parents[1] / "stored" / "models"
pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "error::sklearn.exceptions.ConvergenceWarning"
)


def additive(**options):
    return sx.TunedKernelLogistic(kernel="additive", **{"n_jobs": 1} | options)


def patients(n=600, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.uniform(20, 80, n),
            "income": np.exp(rng.normal(10, 1.5, n)),
            "site": rng.choice(["east", "north", "west"], n),
            "smokes": rng.random(n) < 0.3,
            "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 700, n), "D"),
        }
    )
    f = 1.5 * np.sin(X.age / 8) - 0.5 * (np.log(X.income) - 10) + (X.site == "west") - 0.3
    return X, np.where(rng.random(n) < expit(f), "yes", "no")


X, Y = patients()


@pytest.fixture(scope="module")
def model():
    return additive(interactions=[("age", "income"), "site:age"]).fit(X, Y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks():
    results = check_estimator(additive(lam=None if THOROUGHNESS > 1 else 1e-3), on_fail=None)
    assert len(results) > 50
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


def test_curves_are_found_and_terms_ranked(model):
    assert list(model.terms_.index[:3]) == ["age", "income", "site"]
    assert model.terms_.df["age"] > 4
    for name, curve in [("age", lambda x: 1.5 * np.sin(x / 8)), ("income", lambda x: -0.5 * np.log(x))]:
        found = model.effect(name)
        truth = curve(found.value) - curve(X[name]).mean()
        assert truth.between(found.lower, found.upper).mean() > 0.85
        assert (found.upper - found.lower).mean() < 1.1


def test_effects_have_mean_0_and_add_up_to_the_log_odds(model):
    rows = X[:40]
    effects = [model.effect(name, X[name]).effect for name in X]
    np.testing.assert_allclose(np.mean(effects, axis=1), 0, atol=1e-10)
    total = np.sum(effects, axis=0)[:40]
    for a, b in [("age", "income"), ("age", "site")]:  # the second is named the other way round
        total += model.effect((a, b), (rows[a], rows[b])).effect.to_numpy().reshape(40, 40).diagonal()
    assert np.ptp(model.decision_function(rows) - total) < 1e-10


def test_values_are_the_data_s_own(model):
    assert model.effect("site").value.tolist() == ["east", "north", "west"]
    assert model.effect("smokes").value.tolist() == [0, 1]
    assert model.effect("seen").value.between(X.seen.min(), X.seen.max()).all()
    assert model.effect("seen", ["2024-03-01"]).value[0] == pd.Timestamp("2024-03-01")
    assert list(model.effect("site:age")) == ["value_1", "value_2", "effect", "lower", "upper"]
    assert model.effect("age", [X.age.max(), 1e6]).effect.nunique() == 1


def test_a_useless_term_vanishes_and_keeps_a_band():
    twice = pd.concat([X[["age"]].assign(side=side) for side in ("left", "right")])
    fitted = additive().fit(twice, np.tile(Y, 2))
    assert fitted.terms_.df["side"] < 0.1 and fitted.effect("side").upper.min() > 0.1


def test_a_pair_is_learnt():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1000, 2))
    y = rng.random(1000) < expit(2 * np.sin(1.5 * values[:, 0]) * values[:, 1])
    joint = additive(interactions=[(0, 1)]).fit(values, y)
    assert joint.terms_.index[0] == "x0:x1" and joint.score_ < additive().fit(values, y).score_ - 0.1


def test_units_order_and_reference_levels_do_not_matter():
    expected = additive().fit(X, Y).decision_function(X)
    other = X.assign(age=X.age * 1e-9 + 1e-4, income=X.income * 1e60, site=X.site.replace("east", "z"))
    found = additive(n_jobs=2).fit(other[::-1], Y[::-1]).decision_function(other)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_formulas():
    frame, terms = X.assign(y=Y), "y ~ age + log(income) + "
    plain, summed = (additive().fit(terms + site, frame) for site in ("site", "C(site, contr.sum)"))
    pd.testing.assert_frame_equal(plain.effect("site"), summed.effect(2), atol=1e-5)
    assert plain.effect("log(income)").value.max() < 20
    basis = additive().fit("y ~ bs(age, df=4) + site:smokes", frame)
    assert basis.effect("bs(age, df=4)").value.tolist() == list(basis.predictor_names_[:4])
    assert basis.score(frame, Y) > 0.65


def test_costs_and_priors_shift_the_log_odds():
    plain, shifted = additive(lam=1e-4).fit(X, Y), additive(lam=1e-4, costs={"yes": 3}, priors={"yes": 0.1})
    odds = (Y == "yes").sum() / (Y == "no").sum()
    change = shifted.fit(X, Y).decision_function(X) - plain.decision_function(X)
    np.testing.assert_allclose(change, np.log(3 / 9 / odds), atol=1e-5)


def test_shares_as_weights_and_copied_rows_leave_the_band_as_wide():
    once = additive().fit(X[:200], Y[:200])
    shares = additive().fit(X[:200], Y[:200], np.full(200, 1 / 200))
    copied = additive().fit(pd.concat([X[:200]] * 4), np.tile(Y[:200], 4))
    assert copied.n_copies_ == 600
    for other in (shares, copied):
        pd.testing.assert_frame_equal(other.effect("age"), once.effect("age"), atol=0.03)
        assert other.estimated_error_ == pytest.approx(once.estimated_error_)


def test_the_error_allows_for_the_many_choices():
    samples = np.random.default_rng(0).normal(size=(12, 80, 12))
    areas = [additive().fit(noise, np.arange(80) % 2).performance_.value["auc"] for noise in samples]
    assert 0.38 < np.mean(areas) < 0.52


def test_a_rare_class_is_not_overfitted():
    y, new = np.arange(100) < 5, np.random.default_rng(0).normal(size=(500, 2))
    for seed in range(12):
        f = additive().fit(np.random.default_rng(seed).normal(size=(100, 2)), y).decision_function(new)
        assert np.mean(np.logaddexp(0, f) - 0.05 * f) < 1.3 * 0.1985  # a constant's log loss


def test_awkward_columns():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    wild, rounded = np.r_[1e90, x[1:]], np.where(x > 0, 0.3, np.where(x > -1, 0.1 + 0.2, 1))
    values = np.column_stack([x, x, wild, rounded, np.ones(200), 1e-300 * x, np.arange(200) == 7])
    separated = additive(interactions=[(0, 4), (2, 3)]).fit(values, x > 0.2)
    assert separated.score(values, x > 0.2) > 0.98
    assert all(np.isfinite(separated.effect(name)).all(axis=None) for name in separated.terms_.index)
    assert separated.terms_.sd["x4"] == 0


def test_more_classes():
    iris = load_iris(as_frame=True)
    model = additive().fit(iris.data, iris.target_names[iris.target])
    assert model.score(iris.data, iris.target_names[iris.target]) > 0.94 and model.terms_.shape == (12, 4)
    pair = ("versicolor", "virginica")
    forth, back = (model.effect("petal width (cm)", classes=each) for each in (pair, pair[::-1]))
    assert forth.effect.is_monotonic_increasing and (forth.upper == -back.lower).all()
    with pytest.raises(sx.InputError, match="choose one"):
        model.effect(0)


def test_little_memory_gives_nearly_the_same_fit():
    values, y = patients(20_000)
    values = values[["age", "income"]]
    small = additive(max_memory="10MB", max_rank=40).fit(values, y)
    assert "tuned on" in small.approximation_ and "rank" in small.approximation_
    found = small.effect("age")
    assert np.ptp(found.effect - 1.5 * np.sin(found.value / 8)) < 0.4
    assert small.predict_proba(values)[:, 1].mean() == pytest.approx((y == "yes").mean(), abs=1e-6)


def test_a_time_limit_keeps_a_usable_fit():
    with pytest.warns(ConvergenceWarning, match="cut short"):
        assert additive(time_limit=0).fit(X, Y).score(X, Y) > 0.6


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (sx.TunedSVC(kernel="additive"), "sign of the log odds.*TunedKernelLogistic"),
        (sx.TunedKernelLogistic(interactions=[("age", "site")]), 'for kernel="additive"'),
        (additive(interactions=("age", "site")), "'age', which is no pair"),
        (additive(interactions="age:site"), "a list of pairs"),
        (additive(interactions=[("age", "bmi")]), "'bmi', which is no term; the terms are 'age'"),
        (additive(interactions=[("age", "age")]), "with itself"),
        (additive(interactions=[("age", "site"), ("site", "age")]), "give it once"),
        (additive(max_rank=8), "needs at least 12 features.*max_rank"),
    ],
)
def test_bad_options(estimator, message):
    with pytest.raises(sx.InputError, match=message):
        estimator.fit(X, Y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["site=west"], "no term"),
        ([("age", "seen")], "no pair"),
        (["site", ["south"]], "'south'; those of 'site'"),
        (["age", [np.nan]], "must be numbers"),
        (["site:age", [1, 2, 3]], "two lists"),
    ],
)
def test_bad_requests(model, arguments, message):
    with pytest.raises(sx.InputError, match=message):
        model.effect(*arguments)


def test_other_kernels_have_neither_effects_nor_coefficients():
    other = sx.TunedKernelLogistic(C=1, gamma=1).fit(X[:50], Y[:50])
    assert not any(hasattr(each, name) for each in (other, additive()) for name in ("terms_", "coef_"))
    with pytest.raises(sx.InputError, match='fit with kernel="additive"'):
        other.plot_effects()


def test_the_picture(model):
    plt.switch_backend("agg")
    figure = model.plot_effects(["age", "income", "site", "seen", "age:income", "site:age"])
    figure.canvas.draw()
    age = next(ax for ax in figure.axes if ax.get_xlabel() == "age")
    np.testing.assert_array_equal(age.lines[0].get_xydata(), model.effect("age")[["value", "effect"]])
    assert len(figure.axes) == 7 and figure.get_suptitle().startswith("Log odds of yes against no")
    plt.close(figure)


def test_a_stored_model_is_the_same(model, tmp_path):
    model.save(tmp_path / "model")
    for loaded in (sx.load_model(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
        assert loaded.terms_.equals(model.terms_) and loaded.performance_.equals(model.performance_)
        assert all(loaded.effect(name).equals(model.effect(name)) for name in model.terms_.index)


def test_the_sample_of_version_2_still_loads():
    expected = json.loads((SAMPLES / "additive-version-2.json").read_text())
    loaded = sx.load_model(SAMPLES / "additive-version-2.model")
    rows = pd.DataFrame(expected["rows"]).astype({"seen": "datetime64[s]"})
    np.testing.assert_allclose(loaded.decision_function(rows), expected["decision"], rtol=1e-9)
    np.testing.assert_allclose(loaded.effect("income", rows.income).upper, expected["upper"], rtol=1e-9)


@pytest.mark.parametrize(
    "change",
    [
        lambda machine: machine["terms"][0].update(columns=np.array([99])),
        lambda machine: machine["terms"][0].update(knots=machine["terms"][0]["knots"][::-1]),
        lambda machine: machine["terms"][2].update(labels=["east"]),
        lambda machine: machine["pairs"][0].update(factors=machine["pairs"][0]["factors"] + 50),
        lambda machine: machine.update(covariances=np.ones(3)),
        lambda machine: machine.update(terms=[], pairs=[]),
    ],
)
def test_damage_is_refused(change, tmp_path):
    with (SAMPLES / "additive-version-2.model").open("rb") as stream:
        header = read_archive(stream)
    change(header["fit"]["machines"][0])
    write_archive(tmp_path / "model", header)
    with pytest.raises(sx.InputError, match="damaged"):
        sx.load_model(tmp_path / "model")


@pytest.mark.parametrize("kind", [sx.TunedSVC, sx.TunedKernelLogistic])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_linear_kernel_has_coefficients(kind, is_sparse):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(60, 3)) * [1, 10, 0.1] + [5, -200, 0]
    y = values[:, 0] + rng.normal(size=60) > 5
    if is_sparse:
        values = sparse.hstack(
            [values, sparse.random_array((60, 400), density=0.01, random_state=rng)], "csr"
        )
    fitted = kind(kernel="linear", C=1, costs={True: 2}).fit(values, y)
    assert fitted.coef_.shape == (1, values.shape[1])
    np.testing.assert_allclose(
        values @ fitted.coef_[0] + fitted.intercept_[0], fitted.decision_function(values), atol=1e-9
    )


def test_bands_cover_where_a_subject_has_many_rows():
    covered, subject = [], np.arange(600) // 10
    for rng in map(np.random.default_rng, range(12)):
        x = np.linspace(-2, 2, 60)[subject]
        latent = np.sqrt(0.7) * rng.normal(size=60)[subject] + np.sqrt(0.3) * rng.normal(size=600)
        model = additive().fit(pd.DataFrame({"x": x}), ndtr(latent) < expit(x), groups=subject)
        band = model.effect("x")
        covered.append(((band["lower"] <= band["value"]) & (band["value"] <= band["upper"])).mean())
    assert np.mean(covered) > 0.88
