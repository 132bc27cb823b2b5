"""Cards for risk, their constraints, their candidates and their SQL, judged on the caller's own table."""

import itertools
import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from scorecards.test_classifier import SAMPLE, met, patients, scores
from sklearn.metrics import log_loss

import separatrix as sx
from separatrix.scorecards import conditions


def loans(rows=1200, seed=0):
    """About one in eight is bad. Risk is high at both ends of age."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "rate": rng.uniform(5, 25, rows).round(1),
            "age": rng.integers(20, 80, rows),
            "owner": rng.choice(["no", "yes"], rows),
            "noise": rng.normal(size=rows).round(2),
        }
    )
    log_odds = 0.15 * (X.rate - 15) + 1.5 * (abs(X.age - 50) > 15) - 0.8 * (X.owner == "yes") - 2.8
    return X, 1 * (rng.random(rows) < expit(log_odds)).to_numpy()


def curve(totals, y, weights=None):
    return sm.GLM(y, sm.add_constant(totals), sm.families.Binomial(), var_weights=weights).fit()


@pytest.mark.parametrize("seed", range(3))
def test_no_card_on_the_candidates_has_less_log_loss(seed):
    X, y = loans(300, seed)
    X, rng = X[["age", "owner"]], np.random.default_rng(seed)
    w = [np.ones(300), rng.integers(0, 4, 300), rng.lognormal(size=300)][seed]
    card = sx.ScorecardClassifier(objective="risk", max_conditions=2, max_points=2, monotone=False).fit(
        X, y, w
    )
    X, y, w = X[w > 0], y[w > 0], w[w > 0]
    least = min(
        log_loss(y, curve(scores(pair, points, X), y, w).fittedvalues, sample_weight=w)
        for pair in itertools.combinations(card.candidates_, 2)
        for points in [(1, 0), (0, 1), (1, 1), (1, -1), (1, 2), (1, -2), (2, 1), (2, -1)]
    )
    assert card.is_optimal_ and card.lower_ == card.upper_ == pytest.approx(least, rel=1e-8)
    assert card.predict_proba(X)[:, 1] == pytest.approx(curve(card.total_points(X), y, w).fittedvalues)


@pytest.mark.parametrize(
    ("positives", "options", "objective"),
    [
        (19, {}, "risk"),
        (20, {}, "errors"),
        (81, {}, "risk"),
        (10, {"costs": "balanced"}, "errors"),
        (50, {"priors": {1: 0.05}}, "risk"),
        (10, {"objective": "errors"}, "errors"),
    ],
)
def test_a_rare_class_calls_for_risk(positives, options, objective):
    X, y = np.arange(100)[:, None] % 7, 1 * (np.arange(100) < positives)
    assert sx.ScorecardClassifier(**options).fit(X, y).objective_ == objective


@pytest.mark.parametrize("positive", [0, 1])
def test_costs_move_the_cut_and_priors_the_intercept(positive):
    X, y = loans()
    plain = sx.ScorecardClassifier(pos_label=positive).fit(X, y)
    card = sx.ScorecardClassifier(objective="risk", costs={1: 9}, priors={1: 0.05}, pos_label=positive).fit(
        X, y
    )
    assert (card.conditions_, card.upper_) == (plain.conditions_, plain.upper_)
    risk = card.predict_proba(X)[:, 1]
    assert logit(risk) == pytest.approx(logit(plain.predict_proba(X)[:, 1]) + logit(0.05) - logit(y.mean()))
    assert (card.predict(X) == (risk > 0.1)).all() and 0 < card.predict(X).sum() < len(y)
    assert card.risks_.fitted[card.total_points(X)].tolist() == pytest.approx(
        card.predict_proba(X)[:, positive]
    )
    stated = json.loads(card.to_json())["chosen"]["curve"]
    assert expit(stated["intercept"] + stated["slope"] * card.risks_.index).tolist() == pytest.approx(
        card.risks_.fitted.tolist()
    )
    assert "Fitted risk" in str(card) and "Observed" in str(card)


def test_a_score_that_separates_has_the_infimum_and_finite_risks():
    X, y = np.repeat([0, 1, 1], [40, 3, 3])[:, None], np.repeat([0, 0, 1], [40, 3, 3])
    card = sx.ScorecardClassifier().fit(X, y)
    assert card.is_optimal_ and card.upper_ == pytest.approx(6 * np.log(2) / 46)
    assert 0 < card.risks_.fitted[0] < 0.05 < card.risks_.fitted[1] < 0.5 and "separates" in str(card)


def test_a_fold_without_the_rare_class_is_no_error():
    X, y = np.arange(30)[:, None], 1 * (np.arange(30) > 27)
    card = sx.ScorecardClassifier(cv=[(np.arange(20), np.arange(20, 30))], require="x0").fit(X, y)
    assert card.estimated_error_ > 0


def ends(card, column):
    return {text.split()[1] for text in card.conditions_ if text.startswith(column)}


@pytest.mark.parametrize("options", [{}, {"costs": "balanced"}])
def test_directions_and_required_and_barred_columns(options):
    X, y = loans()

    def fit(**constraints):
        return sx.ScorecardClassifier(max_conditions=4, **options, **constraints).fit(X, y)

    usual, free = fit(), fit(monotone=False)
    assert len(ends(usual, "age")) <= 1 and free.upper_ < usual.upper_
    assert ends(free, "age") == ends(fit(monotone={"age": 0}), "age") == {"<", ">="}
    assert ends(usual, "rate") == {">="} and ends(fit(monotone={"rate": -1}), "rate") <= {"<"}
    assert "owner = no" in fit(monotone={"owner = yes": -1}, require="owner").conditions_
    assert "owner = yes" in fit(monotone={"owner = yes": 1}, require="owner").conditions_
    card = fit(require=["noise"], exclude=["rate"], monotone={"noise": 1})
    assert ends(card, "noise") == {">="} and not any("rate" in text for text in card.candidates_)
    assert card.is_optimal_ and "use 'noise', and do without 'rate'" in " ".join(str(card).split())


def test_a_required_column_is_on_the_card_beside_its_copy_and_without_time():
    X, y = loans()
    X["copy"] = X.rate
    for seconds in (None, 0):
        card = sx.ScorecardClassifier(require=["copy", "noise"], time_limit=seconds).fit(X, y)
        assert ends(card, "copy") and ends(card, "noise") and card.lower_ <= card.upper_


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"objective": "auc"}, "'errors', 'risk'"),
        ({"monotone": {"income": 1}}, "'income', which is no predictor"),
        ({"monotone": {"owner": 1}}, "as in 'owner = yes'"),
        ({"monotone": {"age": 2}}, "give 1 if risk rises"),
        ({"monotone": [1, 0]}, "give a dict"),
        ({"require": "age", "exclude": "age"}, "both name 'age'"),
        ({"require": ["age", "rate"], "max_conditions": 1}, "raise max_conditions"),
        ({"require": "flat"}, "one value in all rows"),
    ],
)
def test_bad_constraints(options, words):
    X, y = loans(100)
    with pytest.raises(sx.InputError, match=words):
        sx.ScorecardClassifier(**options).fit(X.assign(flat=1), y)


def test_a_class_of_next_to_no_weight_is_refused():
    X, y = loans(100)
    with pytest.raises(sx.InputError, match='objective="errors"'):
        sx.ScorecardClassifier().fit(X, y, np.where(y, 1e-9, 1))


@pytest.mark.parametrize(("objective", "sign"), [("errors", 1), ("risk", -1)])
def test_the_default_finds_a_cut_in_a_tail(objective, sign):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2000, 3)), columns=list("abc"))
    y = rng.random(2000) < np.where(sign * X.b >= 2, 0.9, 0.1)
    card = sx.ScorecardClassifier(objective=objective, max_conditions=1)
    name, relation, cut = card.fit(X, y).conditions_[0].split()
    assert (name, relation, float(cut)) == ("b", ">=" if sign > 0 else "<", pytest.approx(2 * sign, abs=0.05))
    assert max(abs(float(text.split()[-1])) for text in card.set_params(max_cuts=3).fit(X, y).candidates_) < 1


def test_cuts_that_the_outcome_chose_do_not_flatter_the_held_out_auc(monkeypatch):
    monkeypatch.setattr(conditions, "LEAST_STATISTIC", 0.1)
    aucs = []
    for rng in map(np.random.default_rng, range(12)):
        card = sx.ScorecardClassifier(max_conditions=2, cv=3, n_jobs=1)
        card.fit(rng.normal(size=(300, 8)), rng.random(300) < 0.15)
        assert len(card.candidates_) > 24
        aucs.append(card.performance_.value["auc"])
    assert abs(np.mean(aucs) - 0.5) < 0.03


def test_a_large_factor_keeps_the_levels_that_tell(monkeypatch):
    monkeypatch.setattr(conditions, "MANY_SETS", 100)
    X, y = loans()
    X["town"] = np.where((y == 1) & (X.index % 4 == 0), "z", np.tile(list("abcdefghijklmno"), 80))
    card = sx.ScorecardClassifier(max_conditions=2)
    assert "town = z" in card.fit(X, y).conditions_ and len(card.candidates_) == 14
    assert "levels of large factors" in " ".join(str(card).split())
    assert sum("town" in text for text in card.set_params(max_cuts=3).fit(X, y).candidates_) == 16


def in_sqlite(query, X, table="t"):
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql(table, database, index=False)
        return pd.read_sql(query, database)


@pytest.mark.parametrize("seed", range(6))
def test_the_sql_gives_the_same_points_and_risks(seed):
    def awkward(X):
        X = X.assign(site=X.site.replace({"east": "O'Hare'); --", "west": 'a "b" = \\'}), stent=X.stent > 0)
        X["seen"] += pd.to_timedelta(X.age * (seed % 2), "min")
        X["grade"] = pd.Categorical(X.age % 3)
        return X.rename(columns={"age": 'age "at" entry', "site": "select", "level": "größe; DROP"})

    (X, y), new = patients(seed=seed), awkward(patients(300, 9)[0])
    options = {
        "objective": ["errors", "risk"][seed % 2],
        "require": ["select", "grade"] if seed > 3 else "seen",
    }
    card = sx.ScorecardClassifier(**options).fit(awkward(X), y)
    assert (in_sqlite(f"SELECT {card.to_sql()} AS p FROM t", new).p == card.total_points(new)).all()
    rows = in_sqlite(card.to_sql('my "rows"'), new, 'my "rows"')
    assert (rows.card_points == card.total_points(new)).all()
    assert rows.card_risk.tolist() == pytest.approx(card.predict_proba(new)[:, 1])


def test_the_sql_of_an_old_card_of_an_array_and_of_a_formula():
    X, y = patients()
    numbers = pd.DataFrame({"x0": X.age, "x1": X.stent})
    for card, table, given in [
        (sx.load_model(SAMPLE), X, X),
        (sx.ScorecardClassifier().fit(numbers.to_numpy(), y), numbers, numbers.to_numpy()),
        (sx.ScorecardClassifier().fit("y ~ age + C(site) + smoker", X.assign(y=y)), X, X),
    ]:
        assert (in_sqlite(card.to_sql("t"), table).card_points == card.total_points(given)).all()
    with pytest.raises(sx.InputError, match="add that term to the data"):
        sx.ScorecardClassifier().fit("y ~ np.log(age)", X.assign(y=y)).to_sql()


def test_a_stored_card_for_risk_scores_as_it_did():
    card, (X, _) = sx.load_model(SAMPLE.with_name("risk-card-version-3.model")), loans(50, 1)
    assert card.conditions_ == ["age < 35", "age >= 65", "rate >= 15", "rate >= 20", "owner = no"]
    totals = scores(card.conditions_, [4, 3, 3, 2, 1], X)
    assert card.predict_proba(X)[:, 1] == pytest.approx(expit(-4.37102169 + 0.43645315 * totals))
    assert (card.objective_, card.is_optimal_, card.upper_) == ("risk", True, pytest.approx(0.31762380))
    assert "high and low values of a column other than 'age'" in " ".join(str(card).split())


def test_a_saved_card_for_risk_keeps_its_curve_and_constraints(tmp_path):
    X, y = loans()
    card = sx.ScorecardClassifier(monotone={"age": 0, "rate": 1}, require=["owner"], cv=2).fit(X, y)
    card.save(tmp_path / "card")
    loaded = sx.load_model(tmp_path / "card")
    assert str(loaded) == str(card) and loaded.get_params() == card.get_params()
    assert (loaded.predict_proba(X) == card.predict_proba(X)).all() and loaded.to_sql("t") == card.to_sql("t")


def with_gaps(seed, columns, rows=300):
    """A gap in age raises the risk."""
    X, y = patients(rows, seed)
    rng = np.random.default_rng(seed)
    for name in columns:
        X[name] = X[name].mask(rng.random(rows) < np.where((y == "ill") & (name == "age"), 0.5, 0.08))
    return X, y


def as_printed(text, X):
    if text.endswith(("is missing", "is not missing")):
        return X[text.split()[0]].isna().to_numpy() != ("not" in text)
    is_gap = X[text.split()[0]].isna().to_numpy()
    return np.where(is_gap, text.endswith(" or missing"), met(text.removesuffix(" or missing"), X))


@pytest.mark.filterwarnings("ignore:Filled in the missing")
@pytest.mark.parametrize("seed", range(6))
def test_the_conditions_say_where_the_gaps_go(seed):
    columns = ["age", "site", "smoker", "seen", "level", "stent"]
    (X, y), new = with_gaps(seed, columns), with_gaps(9, columns)[0]
    options = {"objective": ["errors", "risk"][seed % 2], "pos_label": ["ill", "well"][seed // 3]}
    card = sx.ScorecardClassifier(require=[columns[seed], "age is missing"], max_conditions=4, **options).fit(
        X, y
    )
    totals = sum(p * as_printed(c, new) for c, p in zip(card.conditions_, card.points_, strict=True))
    assert (card.total_points(new) == totals).all() and "counts as the median" not in str(card)
    assert (in_sqlite(card.to_sql("t"), new).card_points == totals).all()
    assert {"age is missing", "site is missing"} <= set(card.candidates_)
    assert not any(
        "age" in text for text in card.set_params(require=None, exclude="age").fit(X, y).candidates_
    )


@pytest.mark.filterwarnings("ignore:Filled in the missing", "ignore:Column 'site' has")
@pytest.mark.parametrize("formula", [None, "y ~ age + site + stent"])
def test_a_card_says_what_stands_for_a_gap_that_it_has_not_seen(formula):
    X, y = patients()
    X, new = X[["age", "site", "stent"]], with_gaps(1, ["age", "site", "stent"])[0][["age", "site", "stent"]]
    new.loc[:9, "site"] = "south"
    card = sx.ScorecardClassifier(require=["age", "site"])
    card.fit(formula, X.assign(y=y)) if formula else card.fit(X, y)
    assert f"{X.age.median():g} for age, {X.site.mode()[0]} for site" in " ".join(str(card).split())
    assert (in_sqlite(card.to_sql("t"), new).card_points == card.total_points(new)).all()


@pytest.mark.filterwarnings("ignore:Filled in the missing")
def test_gaps_in_an_array_are_said_too(tmp_path):
    X, y = with_gaps(0, ["age"])
    X = pd.DataFrame({"x0": X.age, "x1": X.stent})
    sx.ScorecardClassifier(require=["x0", "x0 is missing"]).fit(X.to_numpy(), y).save(tmp_path / "card")
    card = sx.load_model(tmp_path / "card")
    totals = sum(p * as_printed(c, X) for c, p in zip(card.conditions_, card.points_, strict=True))
    assert (card.total_points(X.to_numpy()) == totals).all()
    assert (in_sqlite(card.to_sql("t"), X).card_points == totals).all()
