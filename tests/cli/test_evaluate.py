import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

import separatrix as sx

FILES = Path(__file__).parents[1] / "readers"
FIXED = {"lam": 0.01, "gamma": 0.2}
ESTIMATORS = {
    "svm": lambda: sx.TunedSVC(**FIXED),
    "logistic": lambda: sx.TunedKernelLogistic(**FIXED),
    "firth": sx.FirthLogisticRegression,
    "linear": lambda: sx.MinErrorClassifier(max_rounds=2),
    "scorecard": lambda: sx.ScorecardClassifier(max_conditions=2),
}


def patients(seed, rows=90, labels=("ill", "well")):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"dose": rng.normal(size=rows).round(1), "site": rng.choice(["e", "w"], rows)})
    risk = frame.dose + (frame.site == "w") + rng.normal(size=rows)
    return frame.assign(status=pd.qcut(risk, len(labels), labels).astype(str), n=rng.integers(0, 4, rows))


OLD, NEW = patients(0, 60), patients(1)
COLUMNS = ["dose", "site"]


@pytest.fixture
def evaluate(run, saved, tmp_path):
    def evaluate(model, frame, *options, parsed=True):
        if not isinstance(model, Path):
            model.save(tmp_path / "m")
            model = tmp_path / "m"
        file = frame if isinstance(frame, Path) else saved(frame.to_csv(index=False), "new.csv")
        done = run("evaluate", model, file, *options, *["--json"] * parsed)
        assert done.status == 0 or not parsed, done.err
        return json.loads(done.out) if parsed else done

    return evaluate


@pytest.fixture
def fitted(run, saved, tmp_path):
    def fitted(frame, *options):
        file = frame if isinstance(frame, Path) else saved(frame.to_csv(index=False), "old.csv")
        done = run("fit", file, "--lambda", 0.01, "--gamma", 0.2, "--output", tmp_path / "fitted", *options)
        assert done.status == 0, done.err
        return tmp_path / "fitted"

    return fitted


@pytest.fixture(scope="module")
def firth():
    return sx.FirthLogisticRegression().fit(OLD[COLUMNS], OLD.status)


def wilson(holds):
    return pytest.approx([holds.mean(), *proportion_confint(holds.sum(), len(holds), method="wilson")])


def numbers(estimate):
    return [estimate["value"], estimate["lower"], estimate["upper"]]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_kind_of_model_is_measured_as_by_other_libraries(evaluate, name):
    model = ESTIMATORS[name]().fit(OLD[COLUMNS], OLD.status)
    found = evaluate(model, NEW, "--target", "status", "--positive", "ill")
    predicted, ill = model.predict(NEW[COLUMNS]), (NEW.status == "ill").to_numpy()
    assert found["classes"] == ["well", "ill"]
    assert found["confusion"] == metrics.confusion_matrix(ill, predicted == "ill").tolist()
    assert numbers(found["error"]) == wilson(predicted != NEW.status)
    assert numbers(found["sensitivity"]) == wilson(predicted[ill] == "ill")
    assert numbers(found["specificity"]) == wilson(predicted[~ill] == "well")
    auc = metrics.roc_auc_score(ill, -model.decision_function(NEW[COLUMNS]))
    assert found["auc"]["value"] == pytest.approx(auc) and auc > 0.6
    if name == "linear":
        assert found["log_loss"] is found["calibration"] is None
        return
    risk, calibration = model.predict_proba(NEW[COLUMNS])[:, 0], found["calibration"]
    assert found["log_loss"]["value"] == pytest.approx(metrics.log_loss(ill, risk))
    slope = sm.Logit(ill, sm.add_constant(np.log(risk / (1 - risk)))).fit(disp=0).params[1]
    assert calibration["slope"]["value"] == pytest.approx(slope)
    assert calibration["predicted"] == pytest.approx(risk.mean())
    assert sum(part["cases"] * part["observed"] for part in calibration["bins"]) == pytest.approx(ill.sum())


def test_weights_and_counts_are_repeated_rows(evaluate, firth):
    repeated = NEW.loc[NEW.index.repeat(NEW.n)]
    counts = pd.crosstab([repeated.dose, repeated.site], repeated.status).reset_index()
    plain = evaluate(firth, repeated, "--target", "status")
    for found in (
        evaluate(firth, NEW, "--target", "status", "--weight", "n"),
        evaluate(firth, counts, "--successes", "well", "--failures", "ill"),
    ):
        assert found["confusion"] == plain["confusion"]
        for name in ("error", "sensitivity", "specificity", "auc", "log_loss"):
            assert found[name] == pytest.approx(plain[name])
        assert found["calibration"]["slope"] == pytest.approx(plain["calibration"]["slope"])


def test_the_scale_of_sampling_weights_does_not_narrow_the_intervals(evaluate, firth):
    plain = evaluate(firth, NEW, "--target", "status")
    found = evaluate(firth, NEW.assign(n=1234.5), "--target", "status", "--weight", "n")
    assert all(found[name] == pytest.approx(plain[name]) for name in ("error", "sensitivity", "auc"))


def test_the_error_and_the_cost_are_those_of_the_population(evaluate, fitted):
    model = fitted(OLD, "--target", "status", "--exclude", "n", "--cost", "ill=4", "--prior", "ill=0.2")
    found, wrong = evaluate(model, NEW), sx.load_model(model).predict(NEW[COLUMNS]) != NEW.status
    ill, well = wrong.groupby(NEW.status).mean()
    assert found["error"]["value"] == pytest.approx(0.2 * ill + 0.8 * well)
    assert found["cost"]["value"] == pytest.approx(0.8 * ill + 0.8 * well)
    assert found["error_in_file"]["value"] == pytest.approx(wrong.mean())
    assert found["estimated_cost"] == sx.load_model(model).estimated_cost_
    assert "Error in the population" in evaluate(model, NEW, parsed=False).out


def test_three_classes_are_each_set_against_the_rest(evaluate, fitted, tmp_path):
    old, new = (patients(seed, labels=("a", "b", "<c>")) for seed in (0, 1))
    model = fitted(old, "--target", "status", "--exclude", "n")
    found, loaded = evaluate(model, new, "--report", tmp_path / "r.html"), sx.load_model(model)
    assert found["confusion"] == metrics.confusion_matrix(new.status, loaded.predict(new[COLUMNS])).tolist()
    aucs = metrics.roc_auc_score(
        new.status, loaded.predict_proba(new[COLUMNS]), multi_class="ovr", average=None
    )
    assert [its["auc"]["value"] for its in found["by_class"]] == pytest.approx(aucs)
    page = (tmp_path / "r.html").read_text()
    assert "&lt;c&gt;" in page and "<c>" not in page and "<svg" in page

    one = fitted(old, "--target", "status", "--exclude", "n", "--positive", "a")
    found = evaluate(one, new)
    assert found["classes"] == ["not a", "a"] and list(map(sum, found["confusion"])) == [60, 30]


def test_other_labels_are_refused_until_they_are_explained(evaluate, firth):
    renamed = NEW.replace({"ill": "sick"})
    refused = evaluate(firth, renamed, "--target", "status", parsed=False)
    assert refused.status == 2 and "'sick'" in refused.err and "--label" in refused.err
    found = evaluate(firth, renamed, "--target", "status", "--label", "sick=ill")
    assert found == evaluate(firth, NEW.replace({"ill": "ILL "}), "--target", "status")


def test_rows_of_one_class_give_what_they_can(evaluate, firth, tmp_path):
    options = NEW[NEW.status == "well"], "--target", "status"
    found = evaluate(firth, *options, "--report", tmp_path / "r.html")
    assert found["sensitivity"]["value"] == pytest.approx(1 - found["error"]["value"])
    assert found["specificity"] is found["auc"] is found["calibration"] is None
    assert "No row has status = ill" in evaluate(firth, *options, parsed=False).out


@pytest.mark.parametrize(
    ("frame", "options", "words"),
    [
        (NEW.drop(columns="status"), [], "no column 'status'"),
        (NEW, ["--target", "site"], "site"),
        (NEW, ["--target", "status", "--positive", "dead"], "the model's classes are"),
        (NEW, ["--target", "status", "--label", "ill"], "as in yes=well"),
        (NEW.assign(n=0), ["--target", "status", "--weight", "n"], "weight of zero"),
        (NEW.assign(status=[None, *NEW.status[1:]]), ["--target", "status"], "--drop-unlabelled"),
        (NEW.drop(columns="dose"), ["--target", "status"], "dose"),
    ],
)
def test_refusals(evaluate, firth, frame, options, words):
    done = evaluate(firth, frame, *options, parsed=False)
    assert done.status == 2 and words in done.err and not done.out


@pytest.mark.parametrize("name", ["labelled_outcome.dta", "same_label.dta"])
def test_a_model_of_version_1(evaluate, name):
    stored = json.loads((FILES / "version-1/predictions.json").read_text())[name]["prediction"]
    found = evaluate(FILES / f"version-1/{name}.model", FILES / "cases" / name)
    assert np.sum(found["confusion"], axis=0).tolist() == [stored.count(label) for label in found["classes"]]
    assert found["error"]["value"] < 0.35


def test_a_labelled_class_is_known_by_its_code(evaluate, fitted):
    file = FILES / "cases/labelled_outcome.dta"
    model = fitted(file, "--target", "y", "--cost", "1=3")
    found = evaluate(model, file)
    assert found["costs"] == [1, 3]
    codes = pd.read_stata(file).assign(y=pd.read_stata(file, convert_categoricals=False).y)
    assert evaluate(model, codes)["confusion"] == found["confusion"]


def test_rows_without_an_outcome_go_and_those_with_a_gap_in_a_predictor_stay(run, saved, tmp_path):
    table = NEW.drop(columns="n").assign(
        status=NEW.status.mask(NEW.index < 7), dose=NEW.dose.mask(NEW.index >= 70)
    )
    file, model = saved(table.to_csv(index=False), "gaps.csv"), tmp_path / "gaps.model"
    for command in ("fit", file, "--target", "status", "--output", model), ("evaluate", model, file):
        assert "pass --drop-unlabelled to leave out the rows that lack it (7 of 90)" in run(*command).err
        assert "Data: 63 rows" in run(*command, "--drop-missing").out
        assert "Data: 83 rows" in run(*command, "--drop-unlabelled").out
    assert "is a model, not a certificate" in run("verify", model, file, "--target", "status").err
    with pytest.raises(
        sx.InputError, match=r'missing="drop" to leave out the rows that lack a value \(27 of'
    ):
        sx.evaluate(sx.regress("status ~ dose", OLD), table, missing="drop-unlabelled")
