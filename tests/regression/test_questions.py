"""What is asked of a fit: contrasts, marginal risks, tests, tables, survival, validation and its file."""

import json
from pathlib import Path

import docx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from scipy import optimize, stats
from scipy.special import expit

import separatrix as sx
from separatrix.regression.views import ratio_cell

FOLDER = Path(__file__).parent / "references" / "heart"
HEART = pd.read_csv(FOLDER / "heart.csv")
WARDS = pd.read_csv(Path(__file__).parents[2] / "examples" / "wards.csv")
WARDS["pain"] = pd.Categorical(WARDS["pain"], ["none", "mild", "severe"], ordered=True)
SURVIVAL = "Surv(start, stop, event) ~ age + year + transplant"
MODELS = {
    "binomial": "died ~ ward + age",
    "multinomial": "pain ~ ward + age",
    "ordinal": "pain ~ ward + age",
    "poisson": "infections ~ ward + age + offset(log(days))",
    "cox": "Surv(days, died) ~ ward + age",
}
OUTPATIENT = "ward[T.outpatient]"


def close(found, expected, tolerance=1e-5):
    np.testing.assert_allclose(
        np.ravel(found).astype(float), np.ravel(expected).astype(float), rtol=tolerance, atol=1e-9
    )


def test_marginal_risks_and_a_contrast_against_r():
    expected = json.loads((FOLDER / "marginal.json").read_text())
    fit = sx.regress("event ~ C(surgery) * age + year", HEART, method="ml", intervals="wald")
    risks = fit.marginal("surgery")
    close(risks["risk"], expected["risks"])
    close(risks.iloc[1, 3:], [expected["difference"], expected["ratio"]])
    close(fit.contrast({"surgery": 1, "age": 10}, {"surgery": 0})[:3], expected["contrast"])


@pytest.mark.parametrize("expected", json.loads((FOLDER / "heart.json").read_text())["fits"][:3])
def test_survival_against_r(expected):
    formula = SURVIVAL + (" + strata(surgery)" if expected["stratified"] else "")
    options = {} if expected["ties"] == "efron" else {"ties": "breslow"}
    fit = sx.regress(formula, HEART, method="ml", intervals="wald", **options)
    close([*fit.params, fit.concordance], [*expected["coef"], expected["concordance"]])
    close(fit.proportional_hazards()["statistic"], expected["zph"])
    new = pd.DataFrame({"age": [5], "year": 3, "transplant": 1, "surgery": 0})
    curve = fit.survival(new, [5, 40, 400, 1e4])
    close(curve[:3].T, [expected[name] for name in curve])
    assert curve.iloc[3].isna().all()
    base = fit.baseline_hazard().query("stratum != '1' and time <= 40")["cumulative_hazard"].iloc[-1]
    close(np.exp(-base * fit.predict(new)), expected["survival"][1])


def test_a_phreg_brings_its_entries_and_its_rule():
    for ties in ("efron", "breslow"):
        model = sm.PHReg(HEART.stop, HEART[["age", "transplant"]], HEART.event, HEART.start, ties=ties)
        close(sx.regress(model, method="ml").params, model.fit().params)


def test_the_certificate_covers_delayed_entry():
    table = pd.DataFrame({"start": [0, 0, 2, 2], "stop": [1, 2, 3, 4], "event": 1, "x": [2, 1, 4, 3]})
    verdict = sx.check_separation("Surv(start, stop, event) ~ x", table)
    assert (verdict.kind, sx.check_separation("Surv(stop, event) ~ x", table).kind) == ("complete", "none")
    for strict in (False, True):
        assert sx.verify(verdict.certificate, "Surv(start, stop, event) ~ x", table, strict=strict).lower == 2
        with pytest.raises(sx.CertificateError):
            sx.verify(
                verdict.certificate, "Surv(start, stop, event) ~ x", table.assign(start=0), strict=strict
            )


@pytest.mark.parametrize("method", ["firth", "ml"])
@pytest.mark.parametrize("family", MODELS)
def test_a_contrast_is_a_coefficient_under_another_reference(family, method):
    options = {"family": family, "method": method, "cluster": np.arange(len(WARDS)) // 3}
    table = WARDS.assign(
        ward=pd.Categorical(WARDS.ward, ["outpatient", *sorted({*WARDS.ward} - {"outpatient"})])
    )
    found = sx.regress(MODELS[family], table, **options).contrast(
        {"ward": "outpatient"}, {"ward": "surgical"}
    )
    table["ward"] = table["ward"].cat.reorder_categories(sorted({*WARDS.ward}, key=lambda w: w != "surgical"))
    lines = sx.regress(MODELS[family], table, **options).table().query("level == 'outpatient'")
    close(found, lines.loc[:, "rows":"p"].iloc[:, 1:], 1e-3)


def test_a_contrast_beside_an_aliased_column():
    fit = sx.regress(f"{SURVIVAL} + surgery + strata(surgery)", HEART)
    close(fit.contrast({"age": 1}, {"age": 0})["ratio"], np.exp(fit.params["age"]))
    empty = sx.regress("event ~ surgery * transplant", HEART.query("surgery * transplant == 0"))
    close(
        empty.contrast({"surgery": 1, "transplant": 0}, {"surgery": 0})["ratio"],
        np.exp(empty.params["surgery"]),
    )
    for ask in (lambda: fit.contrast({"surgery": 1}, {"surgery": 0}), lambda: empty.marginal("surgery")):
        with pytest.raises(sx.InputError, match="cannot estimate"):
            ask()


def test_an_infinite_contrast_of_two_infinite_coefficients():
    table = pd.DataFrame({"g": [*"aaaabbbbcccc"], "y": [0, 1, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1]})
    found = sx.regress("y ~ g", table, method="ml").contrast({"g": "b"}, {"g": "c"})
    assert np.isnan(found["ratio"]) and (found["lower"], found["upper"]) == (0, np.inf)


@pytest.mark.parametrize("method", ["firth", "ml"])
def test_marginal_limits_are_the_extremes_of_the_likelihood_region(method):
    rng = np.random.default_rng(1)
    X = np.c_[np.ones(40), np.arange(40) < 8, rng.normal(size=40)]
    y = (rng.random(40) < expit(X[:, 2])) * (1 - X[:, 1])
    fit = sx.regress(X[:, 1:], y, method=method)

    def room(b):
        p = expit(X @ b)
        penalty = np.linalg.slogdet(X.T * p * (1 - p) @ X)[1] / 2 if method == "firth" else 0
        return stats.bernoulli.logpmf(y, p).sum() + penalty - fit.penalized_llf + stats.chi2.ppf(0.95, 1) / 2

    def risk(b, level):
        return expit(b[0] + b[1] * level + b[2] * X[:, 2]).mean()

    found = fit.marginal("x0").iloc[1]
    quantities = {
        "risk": lambda b: risk(b, 1),
        "difference": lambda b: risk(b, 1) - risk(b, 0),
        "ratio": lambda b: risk(b, 1) / risk(b, 0),
    }
    for name, quantity in quantities.items():
        for end, sign in (("lower", 1), ("upper", -1)):
            best = optimize.minimize(
                lambda b, sign=sign, quantity=quantity: sign * quantity(b),
                [0, -3, 1],
                constraints={"type": "ineq", "fun": room},
                tol=1e-10,
            )
            assert found[f"{name}_{end}"] == pytest.approx(sign * best.fun, abs=2e-4)


@pytest.mark.parametrize("family", ["ordinal", "multinomial", "poisson"])
def test_marginal_means_are_averaged_predictions(family):
    fit = sx.regress(MODELS[family], WARDS, family=family, sample_weight=1.5 + WARDS.index % 3)
    found = fit.marginal("age", [70])
    close(found.iloc[:, 0], np.average(fit.predict(WARDS.assign(age=70)), 0, 1.5 + WARDS.index % 3))
    assert ((found.iloc[:, 1] < found.iloc[:, 0]) & (found.iloc[:, 0] < found.iloc[:, 2])).all()


def test_a_term_and_a_nested_model():
    large, small = (
        sx.regress(f"died ~ {terms}", WARDS, method="ml") for terms in ("bs(age, df=4) + days", "age")
    )
    close(large.test(small)[:2], [2 * (large.llf - small.llf), 4])
    close(large.test("bs(age,df=4)"), large.term_tests().iloc[0])
    close(large.conf_int(terms=["days"]), large.conf_int().loc[["days"]])
    with pytest.raises(sx.InputError, match="not nested"):
        small.test(large)
    with pytest.raises(sx.InputError, match="same rows"):
        large.test(sx.regress("died ~ age", WARDS[1:]))


def test_a_table_to_publish(tmp_path):
    fit = sx.regress(MODELS["binomial"], WARDS)
    options = {
        "per": {"age": 10},
        "labels": {"ward": "Ward & <unit>", "ward=outpatient": "50% day"},
        "crude": True,
    }
    table, decades = fit.table(**options), WARDS.assign(age=WARDS.age / 10)
    columns = ["odds_ratio", "lower", "upper", "p"]
    close(table.loc["age", columns], sx.regress(MODELS["binomial"], decades).table().loc["age", columns])
    close(
        table.loc["age", [f"crude_{name}" for name in columns]],
        sx.regress("died ~ age", decades).table().loc["age", columns],
    )
    assert table.loc[[OUTPATIENT, "age"], "label"].tolist() == ["Ward & <unit>: 50% day", "age, per 10"]
    report = fit.report(**options)
    assert r"Ward \& \textless{}unit\textgreater{}: 50\% day & 0/" in report.to_latex()
    for _ in range(2):
        report.to_word(tmp_path / "table.docx")
    document = docx.Document(tmp_path / "table.docx")
    assert document.tables[0].rows[-1].cells[0].text == "age, per 10"
    docx.Document().save(tmp_path / "paper.docx")
    with pytest.raises(sx.InputError, match="left as it is"):
        report.to_word(tmp_path / "paper.docx")
    ax = report.plot(ax=Figure().subplots())
    assert "Ward & <unit>: 50% day" in [text.get_text() for text in ax.get_yticklabels()]
    assert ax.child_axes[0].get_yticklabels()[-1].get_text() == document.tables[0].rows[-1].cells[-2].text


@pytest.mark.parametrize("formula", ["event ~ .", "Surv(time, event) ~ ."])
def test_validation_sees_that_noise_predicts_nothing(formula):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(150, 5))).add_prefix("x").assign(event=rng.random(150) < 0.5)
    table["g"] = ["a", "z", *rng.choice(["b", "c"], 148)]  # most resamples lack the reference, or a level
    table = table.assign(time=rng.random(150)) if "time" in formula else table
    found = sx.regress(formula, pd.concat([table, table]), cluster=np.tile(range(150), 2)).validate(12)
    assert (found["resamples"] == 12).all()
    assert 0.03 < found["optimism"].iloc[0] < 0.13
    assert found.loc["calibration_slope", "corrected"] < 0.75


@pytest.mark.parametrize("family", MODELS)
def test_a_saved_model_predicts_as_the_fit(family, tmp_path):
    fit = sx.regress(MODELS[family], WARDS, family=family)
    fit.save(tmp_path / "fit.model")
    model = sx.load_model(tmp_path / "fit.model")
    table = model.predict_table(WARDS)
    columns = {"binomial": ["probability_1"], "poisson": ["prediction"], "cox": ["prediction"]}
    close(table[columns.get(family, table.filter(like="probability").columns)], fit.predict(WARDS))
    if family != "poisson":
        pd.testing.assert_frame_equal(sx.evaluate(model, WARDS).measures, sx.evaluate(fit, WARDS).measures)


def test_the_stored_sample_of_a_cox_model():
    model = sx.load_model(Path(__file__).parents[1] / "stored" / "version-3" / "cox-regression.model")
    new = pd.DataFrame({"age": [5], "year": 3, "transplant": 1, "surgery": 0})
    expected = json.loads((FOLDER / "heart.json").read_text())["fits"][2]["survival"]
    close(model.predict_table(new, times=[5, 40, 400]).filter(like="survival"), expected)


def test_a_cox_model_is_evaluated_with_weights_for_censoring():
    fit = sx.regress(MODELS["cox"], WARDS, method="firth")
    time = WARDS.days.median()
    found = sx.evaluate(fit, WARDS, time=time)
    curve = sm.SurvfuncRight(WARDS.days, WARDS.died)
    close(found.at_time.calibration.observed.value, 1 - curve.surv_prob[curve.surv_times <= time][-1])
    close(found.concordance.value, fit.concordance)
    assert "Decision curve" in found.to_html() and json.loads(found.to_json())["time"] == time


def test_the_decision_curve():
    fit = sx.regress(MODELS["binomial"], WARDS)
    treated, died = fit.predict() >= 0.2, WARDS.died == 1
    expected = [
        ((treated & died).sum() - (treated & ~died).sum() / 4) / len(died),
        died.mean() - (~died).mean() / 4,
    ]
    close(sx.evaluate(fit, WARDS).decision_curve.loc[0.2], expected)


@pytest.mark.parametrize("method", ["firth", "ml"])
def test_survival_under_separation(method):
    fit = sx.regress(MODELS["cox"], WARDS, method=method)
    curves = fit.survival(pd.DataFrame({"ward": ["outpatient", "surgical"], "age": 60}), WARDS.days.median())
    assert ((curves["lower"] > 0) & (curves["lower"] < curves["survival"])).all()
    assert (curves["survival"] <= curves["upper"]).all() and curves["lower"].iloc[0] < 0.999
    assert np.isnan(fit.proportional_hazards().loc["ward", "p"]) == (method == "ml")


def test_copies_in_a_cluster_add_nothing_to_a_band_or_a_test():
    options, new = {"ties": "breslow", "method": "ml"}, HEART[:1]
    once, copied = (sx.regress(SURVIVAL, pd.concat([HEART] * k), cluster="id", **options) for k in (1, 4))
    close(copied.survival(new, 100), once.survival(new, 100), 0.1)
    assert (copied.proportional_hazards()["p"] > 0.1).all()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (
            lambda fit: fit.contrast({"ward": "outpatient"}, {"ward": "surgical"}),
            "ward:age, this contrast depends",
        ),
        (lambda fit: fit.contrast({"age": 1, "ward": "surgical"}, {}), "no difference"),
        (lambda fit: fit.contrast({"age": "old"}, {"age": 1}), "give a number"),
        (lambda fit: fit.contrast({"weight": 1}, {"weight": 2}), "weight"),
        (lambda fit: fit.marginal("age"), "say which to compare"),
        (lambda fit: fit.marginal("ward", ["attic"]), "has not seen"),
        (lambda fit: fit.test("sex"), "no term of the model"),
        (lambda fit: fit.table(per={"ward": 2}), "no single measurement"),
        (lambda fit: fit.table(labels={"sex": "Sex"}), "no line or factor"),
        (lambda fit: fit.survival(WARDS, 1), "Only a Cox model"),
        (lambda _: sx.regress(MODELS["binomial"], WARDS, method="ml").save("none.model"), "not finite"),
        (lambda _: sx.regress(MODELS["cox"], WARDS).marginal("ward"), "compare survival curves"),
        (lambda _: sx.regress(SURVIVAL, HEART.assign(start=HEART.stop)), "start must be the earlier"),
    ],
)
def test_refusals(ask, message):
    with pytest.raises(sx.InputError, match=message):
        ask(sx.regress("died ~ ward * age", WARDS))


@pytest.fixture
def two_sites():
    """The treatment works at one site; the other has no events."""
    counts = [("a", "x", 12, 20), ("b", "x", 5, 20), ("a", "z", 0, 6), ("b", "z", 0, 6)]
    rows = [(rx, site, k < events) for rx, site, events, total in counts for k in range(total)]
    return pd.DataFrame(rows, columns=["rx", "site", "y"])


def test_a_paper_says_where_a_line_holds_and_what_owes_the_penalty(two_sites, tmp_path):
    pairs = [({"rx": "b", "site": site}, {"rx": "a"}) for site in "xz"]
    report = sx.regress("y ~ rx * site", two_sites).report(contrast=pairs, test="rx")
    lines = report.to_latex().splitlines()
    assert sum("(at site=x)" in line for line in lines) == 2  # the ratio and the test
    assert [")*" in line for line in lines if " vs " in line] == [False, True]
    drawn = [" ".join(tick.get_text().split()) for tick in report.plot("forest").get_yticklabels()]
    assert "rx=b (at site=x)" in drawn and drawn[-1] == "rx=b, site=z vs rx=a"
    report.to_csv(tmp_path / "table.csv")
    assert pd.read_csv(tmp_path / "table.csv")["note"].iloc[-1] == "finite by the penalty"


def test_a_cox_paper_has_its_checks_and_true_counts():
    table = pd.DataFrame({"t": np.arange(1.0, 41), "event": np.arange(40) % 3 > 0, "x": np.arange(40) % 7})
    fit = sx.regress("Surv(t, event) ~ x", table)
    assert "constant over time" in fit.report().to_latex()
    assert fit.survival(table[:1])["lower"].iloc[0] < 1  # the band is open before the first event
    told = " ".join(str(sx.evaluate(fit._model(), table, time=39.5)).split())
    assert "26 rows with an event by then and 1 followed beyond it" in told and "for censoring" in told
    with pytest.raises(sx.InputError, match=r"Surv\(TIME, event\)"):
        sx.evaluate(fit._model(), table, "event")


@pytest.mark.parametrize(("limit", "shown"), [(1.0012, "1.001 to"), (0.9996, "0.99960 to"), (1.2, "1.20 to")])
def test_a_limit_shows_its_side_of_one(limit, shown):
    assert shown in ratio_cell(4, limit, 16)


def test_a_factor_is_tested_by_the_name_that_the_table_gives_it():
    table = WARDS.assign(group=WARDS.index % 3, y=WARDS.index % 7 < 3)
    fit = sx.regress("y ~ C(group) + age", table)
    assert fit.test("group").equals(fit.test("C(group)"))
