import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import separatrix as sx
from separatrix.kernels import classifiers as tuned

FAST = ("--lambda", "0.001", "--gamma", "0.3")


@pytest.fixture
def patients(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(20, 80, 120), "site": rng.choice(["east", "west"], 120)})
    risk = (frame.age - 50) / 8 + (frame.site == "west") + rng.logistic(size=120)
    frame.assign(status=np.where(risk > 1, "ill", "well")).to_csv(tmp_path / "patients.csv", index=False)
    return tmp_path / "patients.csv"


@pytest.fixture
def fit(run, patients, tmp_path):
    return lambda *options: run("fit", patients, "--target", "status", "--output", tmp_path / "m", *options)


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("svm", sx.TunedSVC, "a smoothed error rate"),
        ("logistic", sx.TunedKernelLogistic, "repeated in 10 folds"),
        ("linear", sx.MinErrorClassifier, "proved to be the fewest"),
    ],
)
def test_each_model_is_the_one_that_python_fits(fit, patients, tmp_path, name, kind, words):
    options = ("--model", name, "--cost", "ILL=3", "--prior", "ill=0.2")
    done = fit(*options)
    assert done.status == 0 and "Warning" not in done.err
    for expected in (words, "3 for a true ill", "Estimated error on new data", "cost per case"):
        assert expected in " ".join(done.out.split())
    frame = pd.read_csv(patients)
    X = pd.DataFrame({"age": frame.age, "site=west": frame.site == "west"})
    twin = kind(costs={"ill": 3}, priors={"ill": 0.2}).fit(X, frame.status)
    np.testing.assert_allclose(sx.load_model(tmp_path / "m").decision_function(X), twin.decision_function(X))

    record = json.loads(fit(*options, "--json").out)
    assert (record["classes"], record["costs"], record["priors"]) == (["ill", "well"], [3, 1], [0.2, 0.8])
    assert 0.05 < record["estimated_error"] <= record["estimated_cost"] < 0.6


def test_the_linear_rule_in_json_follows_the_positive_class(fit, patients):
    chosen = json.loads(fit("--model", "linear", "--positive", "ill", "--json").out)["chosen"]
    frame = pd.read_csv(patients)
    says_ill = np.column_stack([frame.age, frame.site == "west"]) @ chosen["coef"] + chosen["intercept"] > 0
    assert (says_ill != (frame.status == "ill")).sum() == chosen["upper"]


def test_the_linear_rule_is_printed(fit):
    lines = fit("--model", "linear", "--positive", "ill").out.splitlines()
    at = lines.index("The rule: predict status = ill if this holds, and otherwise status = well.")
    assert lines[at + 1].split() == ["+", "1", "*", "age"]


def test_a_missing_output_is_explained(run, patients):
    assert "--output. The model file to write" in run("fit", patients, "--target", "status").err


def test_fixed_settings_and_the_plot(fit, tmp_path):
    chosen = json.loads(fit(*FAST, "--json", "--plot", tmp_path / "path.svg").out)["chosen"]
    assert (chosen["lambda"], chosen["gamma"], chosen["C"]) == pytest.approx((0.001, 0.3, 1 / 0.24))
    assert "GACV" in (tmp_path / "path.svg").read_text()


def test_rows_with_one_id_are_held_out_together(run, tmp_path):
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(50), 4)
    frame = pd.DataFrame(rng.normal(size=(50, 3))[who] + rng.normal(0, 0.01, (200, 3)), columns=list("abc"))
    frame.assign(who=who, y=rng.integers(2, size=50)[who]).to_csv(tmp_path / "d.csv", index=False)
    common = ("fit", tmp_path / "d.csv", "--target", "y", "--output", tmp_path / "m", "--json")
    grouped = run(*common, "--id", "who")
    assert "same who were held out together" in run(*common[:-1], "--id", "who").out
    assert json.loads(grouped.out)["estimated_error"] > 0.25
    assert json.loads(run(*common, "--exclude", "who").out)["estimated_error"] < 0.1


@pytest.mark.parametrize("model", ["svm", "logistic", "linear"])
def test_grouped_trials_are_held_out_in_parts(run, saved, tmp_path, model):
    file = saved("dose,dead,n\n1,10,100\n2,20,100\n3,80,100\n4,90,100\n")
    options = ("--successes", "dead", "--trials", "n", "--model", model, "--output", tmp_path / "m", "--json")
    assert json.loads(run("fit", file, *options).out)["estimated_error"] == pytest.approx(0.15, abs=0.03)


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **options) as cluster:
        yield cluster


@pytest.mark.parametrize(("model", "figure"), [("svm", "score"), ("linear", "upper")])
def test_a_scheduler_gives_the_same_fit_and_is_not_saved(run, examples, cluster, tmp_path, model, figure):
    command = (
        "fit",
        examples / "haberman.csv",
        "--target",
        "y",
        "--model",
        model,
        "--output",
        tmp_path / "m",
    )
    worker = cluster.workers[0]
    here, tasks = json.loads(run(*command, "--json").out), worker.state.executed_count
    there = json.loads(run(*command, "--json", "--scheduler", cluster.scheduler_address).out)
    assert worker.state.executed_count > tasks or model == "linear"  # so brief a proof is not sent
    assert there["chosen"][figure] == pytest.approx(here["chosen"][figure], abs=0.01)
    assert sx.load_model(tmp_path / "m").client is None


def test_running_out_of_time_saves_a_model_and_names_the_option(fit, tmp_path):
    done = fit("--time-limit", "0")
    assert done.status == 0 and "Raise --time-limit" in done.err
    assert len(sx.load_model(tmp_path / "m").path_["C"]) == 1


def test_ctrl_c_saves_the_best_so_far(fit, tmp_path, monkeypatch):
    monkeypatch.setattr(tuned, "run_until_interrupted", lambda pool, work, clock: (work(), True))
    done = fit(*FAST)
    assert done.status == 130 and "best fit so far" in done.out
    assert sx.load_model(tmp_path / "m").gamma_ == 0.3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--cost", "3"), "write LABEL=V"),
        (("--cost", "sick=3"), "holds 'ill'"),
        (("--cost", "ill=0"), "above 0"),
        (("--cost", "ill=2", "--cost", "Ill=3"), "twice"),
        (("--prior", "ill=5%"), "0.05 for 5%"),
        (("--prior", "ill=0.2", "--prior", "well=0.7"), "sum to 0.9"),
        (("--model", "linear", "--gamma", "1"), "--gamma is for --model"),
        (("--kernel", "linear", "--gamma", "1"), "--gamma is for --kernel"),
        (("--model", "logistic", "--criterion", "span"), "--criterion is 'span'"),
        (("--model", "svm", "--kernel", "additive"), "no bands; use --model logistic"),
        (("--interaction", "age:site"), "--interaction is for --kernel additive"),
        (
            ("--kernel", "additive", "--interaction", "age"),
            "--interaction has 'age', which is no pair; write A:B",
        ),
        (("--lambda", "0"), "--lambda is 0"),
        (("--max-memory", "lots"), "--max-memory is 'lots'"),
        (("--plot", "path.doc"), ".png"),
        (("--formula", "status ~ age.clip(30)"), "cannot be saved"),
    ],
)
def test_bad_options_are_named_and_an_old_model_is_kept(fit, tmp_path, options, message):
    old = (Path(__file__).parents[1] / "readers/version-1/ordered.dta.model").read_bytes()
    (tmp_path / "m").write_bytes(old)
    done = fit(*options)
    assert done.status == 2 and message in done.err and done.out == ""
    assert (tmp_path / "m").read_bytes() == old


def test_the_data_file_is_never_overwritten(run, patients):
    done = run("fit", patients, "--target", "status", "--output", patients)
    assert done.status == 2 and "overwrite the data" in done.err


def test_the_measures_follow_the_positive_class_and_copies_are_named(run, patients, tmp_path):
    frame = pd.read_csv(patients).assign(mass=lambda table: np.sin(table.index))
    pd.concat([frame] * 2).to_csv(tmp_path / "twice.csv", index=False)
    common = (
        "fit",
        tmp_path / "twice.csv",
        "--target",
        "status",
        "--features",
        "age,mass",
        "--output",
        tmp_path / "m",
    )
    record = json.loads(run(*common, "--positive", "ill", "--json").out)
    stored = sx.load_model(tmp_path / "m").performance_
    assert record["chosen"]["copies"] == len(frame)
    assert record["performance"]["sensitivity"] == stored.loc["sensitivity"].to_dict()
    said = " ".join(run(*common, "--positive", "ill").out.split())
    assert "sensitivity, for status = ill {:.1%} {:.1%} to {:.1%}".format(*stored.loc["sensitivity"]) in said
    assert f"against copies, {len(frame)} rows stayed in the same fold as an equal row" in said


def test_the_default_is_logistic_and_only_an_svm_s_file_holds_rows(fit):
    done = fit("--min-sensitivity", "0.95", "--positive", "ill")
    said = " ".join(done.out.split())
    assert "kernel logistic regression" in said and "at least 95% of status = ill" in said
    assert "training rows" not in done.err and "GACV" not in said
    assert "holds training rows" in fit("--model", "svm", *FAST).err


def test_a_cost_may_name_the_predicted_class_too(run, patients, tmp_path):
    frame = pd.read_csv(patients)
    frame.assign(status=frame.status.where(frame.age < 70, "a:b")).to_csv(patients, index=False)
    costs = "--cost", "ill=3", "--cost", "ill:a:b=0", "--cost", "a:b=2"
    done = run("fit", patients, "--target", "status", "--output", tmp_path / "m", *FAST, *costs)
    assert "true ill: 0 as a:b, 3 as well" in done.out and "true a:b: 2 as ill, 2 as well" in done.out
