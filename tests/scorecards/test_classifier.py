"""ScorecardClassifier, judged by reading its printed conditions back on the caller's own table."""

import itertools
import operator
import re
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.fixes import parse_version

import separatrix as sx
from separatrix.scorecards.solver import search
from separatrix.stored.archive import read_archive, write_archive

SAMPLE = Path(__file__).parents[1] / "stored" / "models" / "scorecard-version-2.model"
OPERATORS = {"=": operator.eq, "!=": operator.ne, ">=": operator.ge, "<": operator.lt}


def patients(rows=150, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(20, 90, rows),
            "site": rng.choice(["east", "north", "west"], rows),
            "smoker": rng.choice(["no", "yes"], rows),
            "seen": pd.Timestamp("2019-03-01") + pd.to_timedelta(rng.integers(0, 1500, rows), "D"),
            "level": (rng.integers(5, 10, rows) / 10).astype(np.float32),
            "stent": rng.integers(0, 2, rows),
        }
    )
    risk = (
        (X.age - 55) / 15 + 1.5 * (X.site == "east") - X.stent + (X.seen > "2021-01-01") + 3 * X.level - 2.5
    )
    return X, np.where(risk + rng.logistic(size=rows) > 0, "ill", "well")


def met(condition, X):
    name, sign, value = condition.split(" ", 2)
    if X[name].dtype.kind in "if":
        return OPERATORS[sign](X[name].astype(str).astype(float), float(value)).to_numpy()
    return OPERATORS[sign](X[name], value).to_numpy()


def scores(conditions, points, X):
    return sum((p * met(c, X) for c, p in zip(conditions, points, strict=True)), np.zeros(len(X), int))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks():
    results = check_estimator(sx.ScorecardClassifier(max_conditions=3, n_jobs=1), on_fail=None)
    if parse_version(sklearn.__version__) < parse_version("1.7"):
        # For a binary classifier, these checks then give their two fits different labels.
        results = [r for r in results if "sample_weight_equivalence" not in r["check_name"]]
    assert len(results) > 50
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("seed", range(12))
def test_no_card_on_the_candidates_costs_less(seed):
    X, y = patients(60, seed)
    rng = np.random.default_rng(seed)
    w = [np.ones(60), rng.integers(0, 4, 60), rng.integers(1, 9, 60) / 10, rng.lognormal(size=60)][seed % 4]
    options = [{}, {"costs": {"ill": 3}, "pos_label": "ill"}, {"priors": {"ill": 0.3}}][seed % 3]
    options |= {"objective": "errors", "monotone": False}
    model = sx.ScorecardClassifier(max_conditions=2, max_points=2, **options).fit(X, y, w)
    positive, ill = y == options.get("pos_label", "well"), y == "ill"
    share = w[ill].sum() / w.sum()
    cost = w * np.where(ill, [1, 3, 0.3 / share * (1 - share) / 0.7][seed % 3], 1)
    cost = cost * w.sum() / cost.sum()
    columns = [met(condition, X) for condition in model.candidates_]
    least = min(
        cost @ ((p * a + q * b >= cut) != positive)
        for a, b in itertools.combinations(columns, 2)
        for p, q in itertools.product([-2, -1, 1, 2], repeat=2)
        for cut in range(-4, 6)
    )
    assert model.is_optimal_ and model.lower_ == model.upper_ == pytest.approx(least, rel=1e-12)
    assert cost @ (model.predict(X) != y) == pytest.approx(least, rel=1e-12)
    for card in model.alternatives_.itertuples():
        named = scores(card.conditions, card.points, X) >= card.threshold
        assert cost @ (named != positive) == pytest.approx(card.errors) and card.errors <= 1.1 * least


@pytest.mark.parametrize("seed", range(4))
def test_the_card_means_what_it_says_on_new_rows(seed):
    model, new = sx.ScorecardClassifier().fit(*patients(seed=seed)), patients(400, 9)[0]
    totals = scores(model.conditions_, model.points_, new)
    assert (model.total_points(new) == totals).all()
    assert (model.predict(new) == np.where(totals >= model.threshold_, "well", "ill")).all()
    assert all(
        re.search(f"{p}  {c}\n", str(model)) for c, p in zip(model.conditions_, model.points_, strict=True)
    )


def test_candidates_are_round_and_in_the_callers_words():
    X = pd.DataFrame(
        {
            "age": np.arange(21, 101),
            "site": np.tile(["west", "east", "north", "east"], 20),
            "smoker": np.tile(["no", "no", "yes", "yes", "yes"], 16),
            "seen": pd.Timestamp("2020-12-31") + pd.to_timedelta(np.arange(80) % 7 // 6 * 40, "D"),
            "level": np.where(np.arange(80) % 3, 0.7, 0.6).astype(np.float32),
            "visits": np.maximum(np.arange(80) % 40 - 33, 0),
            "constant": 3,
        }
    )
    X["nonsmoker"] = 1 * (X.smoker == "no")
    assert sx.ScorecardClassifier(max_conditions=1).fit(X, np.arange(80) % 2).candidates_ == [
        *("age >= 40", "age >= 60", "age >= 80", "site = east", "site = north", "site = west"),
        *("smoker = no", "seen >= 2021-01-01", "level >= 0.7", "visits >= 1"),
    ]


@pytest.mark.parametrize(
    "pair", [(1.0, np.nextafter(1, 2)), (-1e150, 1e150), (0, 5e-324), (-0.3, 0), (-7, -6)]
)
def test_any_two_values_are_told_apart(pair):
    X = np.array(pair * 3, float)[:, None]
    model = sx.ScorecardClassifier().fit(X, [0, 1] * 3)
    assert model.upper_ == 0 and pair[0] < float(model.conditions_[0].split()[-1]) <= pair[1]


@pytest.mark.parametrize("formula", ["y ~ site + np.log(age)", "y ~ 0 + site + np.log(age)"])
def test_a_formula_gives_every_level_and_its_own_terms(formula):
    X, y = patients()
    model = sx.ScorecardClassifier(max_cuts=1).fit(formula, X.assign(y=y))
    assert model.candidates_ == ["site = east", "site = north", "site = west", "np.log(age) >= 4"]
    assert (model.predict(X) != y).sum() == model.upper_


def test_contrasts_are_not_taken_for_levels():
    X, y = patients()
    model = sx.ScorecardClassifier().fit("y ~ C(site, Sum)", X.assign(y=y))
    assert len(model.candidates_) == 3 and all("[S." in text for text in model.candidates_)


def test_a_tie_under_costs_goes_to_the_shorter_card():
    """Adding x0 to the card trades one error that costs 3 for three that cost 1."""
    X = np.repeat([[0, 0], [0, 1], [0, 1], [1, 1]], [20, 3, 1, 7], axis=0)
    y = np.repeat([0, 0, 1, 1], [20, 3, 1, 7])
    X = np.vstack([X, [[1, 0]] * 5])
    model = sx.ScorecardClassifier(costs={1: 3}).fit(X, np.append(y, [0] * 5))
    assert model.conditions_ == ["x1 = 1"] and model.is_optimal_


@pytest.mark.parametrize("prior", [None, 0.1])
def test_risks_and_their_intervals(prior):
    X, y = patients()
    options = {"pos_label": "ill", "costs": {"ill": 4}, "priors": prior and {"ill": prior}}
    model = sx.ScorecardClassifier(max_conditions=3, **options).fit(X, y)
    totals, ill = scores(model.conditions_, model.points_, X), y == "ill"
    odds = prior / (1 - prior) * (~ill).sum() / ill.sum() if prior else 1
    assert model.risks_.index.tolist() == sorted(set(totals))
    for score, row in model.risks_.iterrows():
        test = stats.binomtest(ill[totals == score].sum(), (totals == score).sum())
        p = np.array([test.statistic, *test.proportion_ci()])
        assert row.tolist() == pytest.approx([test.n, test.k, *(odds * p / (odds * p + 1 - p))])
    probability = model.predict_proba(X)
    assert (np.diff(probability[np.argsort(totals), 0]) >= 0).all() and probability.min() > 0
    assert (sx.bayes_rule(probability, costs={"ill": 4}, classes=model.classes_) == model.predict(X)).all()
    assert np.abs(probability[:, 0] - model.risks_.risk[totals]).mean() < 0.05


def test_held_out_errors_are_those_of_refitting_both_models():
    X, y = patients()
    X, folds = X[["age", "level", "stent"]].astype(float), KFold(4, shuffle=True, random_state=0)
    model = sx.ScorecardClassifier(max_conditions=3)
    logistic = make_pipeline(StandardScaler(), LogisticRegression())
    expected = [np.mean(cross_val_predict(m, X, y, cv=folds) != y) for m in (model, logistic)]
    model.set_params(cv=folds).fit(X, y)
    assert [model.estimated_error_, model.logistic_error_] == pytest.approx(expected)
    assert f"{expected[0]:.1%}, against {expected[1]:.1%} for logistic" in str(model)


def test_sparse_rows_give_the_same_card():
    X, y = patients()
    X = X[["age", "level", "stent"]].to_numpy(float)
    model = sx.ScorecardClassifier(cv=3)
    of_sparse, of_dense = clone(model).fit(sparse.csr_array(X), y), model.fit(X, y)
    assert (
        of_sparse.conditions_ == of_dense.conditions_
    )  # only dense rows may have gaps, which the card mentions
    assert str(of_sparse).partition("Score")[2] == str(of_dense).partition("Score")[2]


def test_columns_that_tell_nothing_give_a_card_without_conditions():
    model = sx.ScorecardClassifier(cv=2).fit(np.ones((8, 2)), [0, 1, 1, 1] * 2)
    assert (model.conditions_, model.upper_, model.is_optimal_) == ([], 2, True)
    assert model.predict_proba([[5, 5]])[0] == pytest.approx([0.25, 0.75])
    assert "always predicting class 1" in str(model)


def test_without_time_nothing_is_called_proved():
    model = sx.ScorecardClassifier(time_limit=0).fit(*patients())
    assert model.lower_ < sx.ScorecardClassifier().fit(*patients()).upper_ < model.upper_
    assert not model.is_optimal_ and "not proved" in str(model)


def test_ctrl_c_keeps_the_best_card(monkeypatch):
    monkeypatch.setattr(search._Search, "search_locally", lambda *_: signal.raise_signal(signal.SIGINT))
    X, y = patients()
    with pytest.raises(sx.Interrupted) as stop:
        sx.ScorecardClassifier(cv=5).fit(X, y)
    model = stop.value.result
    assert (model.predict(X) != y).sum() == model.upper_ > model.lower_ and model.estimated_error_ is None


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"max_conditions": 11}, "from 1 to 10"),
        ({"max_points": 2.5}, "whole number"),
        ({"max_cuts": 0}, "max_cuts is 0"),
        ({"pos_label": "sick"}, "'ill', 'well'"),
        ({"cv": 1}, "2 folds or more"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(sx.InputError, match=words):
        sx.ScorecardClassifier(**options).fit(*patients())


def test_too_many_candidates_are_refused():
    with pytest.raises(sx.InputError, match=r"over 1,000 conditions.*max_cuts"):
        sx.ScorecardClassifier().fit(np.random.default_rng(0).random((50, 400)), [0, 1] * 25)


@pytest.mark.parametrize(
    "options", [{}, {"pos_label": "ill", "costs": {"ill": 2}, "priors": {"ill": 0.3}, "cv": 3}]
)
def test_a_saved_card_prints_and_predicts_the_same(options, tmp_path):
    X, y = patients()
    model = sx.ScorecardClassifier(**options).fit(X, y, np.linspace(0.01, 0.3, len(y)))
    model.save(tmp_path / "card")
    loaded = sx.load_model(tmp_path / "card")
    assert str(loaded) == str(model) and loaded.get_params() == model.get_params()
    assert (loaded.predict_proba(X) == model.predict_proba(X)).all()


def test_a_card_of_version_2_still_loads():
    model, (X, _) = sx.load_model(SAMPLE), patients(50, 1)
    assert (model.total_points(X) == scores(model.conditions_, model.points_, X)).all()
    assert model.conditions_ == [
        "age >= 60",
        "seen >= 2022-07-01",
        "level >= 0.8",
        "smoker = yes",
        "stent = 0",
    ]
    assert (model.points_.tolist(), model.threshold_) == ([4, 3, 2, 1, 1], 5)
    assert model.risks_.risk[5] == pytest.approx(57 / 71) and "28.1%, against 21.9%" in str(model)


@pytest.mark.parametrize(
    "damage",
    [
        lambda fit: fit["cards"][0]["conditions"][0].update(columns=[99]),
        lambda fit: fit["cards"][0]["conditions"][0].update(cut="high"),
        lambda fit: fit["cards"][0]["points"].append(1),
        lambda fit: fit.update(cards=[]),
        lambda fit: fit.update(counts=-fit["counts"]),
        lambda fit: fit.update(positive=2),
    ],
)
def test_a_damaged_card_is_refused(damage, tmp_path):
    with SAMPLE.open("rb") as stream:
        header = read_archive(stream)
    damage(header["fit"])
    write_archive(tmp_path / "card", header)
    with pytest.raises(sx.InputError, match="damaged"):
        sx.load_model(tmp_path / "card")
