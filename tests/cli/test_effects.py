"""What `fit` shows of a kernel model's terms."""

import json

import numpy as np
import pandas as pd
import pytest

import separatrix as sx
from separatrix.document.page import _environment
from separatrix.kernels.effects import dependence


@pytest.fixture
def frame(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(20, 80, 150), "site": rng.choice(["$a$", "<b>", "c"], 150)})
    risk = (frame.age - 50) / 8 + 2 * (frame.site == "c") + rng.logistic(size=150)
    frame = frame.assign(status=np.where(risk > 1, "ill", "well"), stage=np.digitize(risk, [-1, 2]))
    frame.to_csv(tmp_path / "data.csv", index=False)
    return frame


@pytest.fixture
def fit(run, frame, tmp_path):
    def fit(target, *options):
        files = ("--output", tmp_path / "m", "--report", tmp_path / "page.html")
        done = run("fit", tmp_path / "data.csv", "--formula", f"{target} ~ age + site", *files, *options)
        assert done.status == 0 and "Warning" not in done.err
        return done.out, (tmp_path / "page.html").read_text()

    return fit


def test_the_effects_are_those_of_python_for_the_positive_class(fit, frame, tmp_path):
    out, page = fit(
        "status", "--kernel", "additive", "--interaction", "AGE:site", "--positive", "ill", "--json"
    )
    twin = sx.TunedKernelLogistic(kernel="additive", interactions=[("age", "site")])
    twin.fit(frame[["age", "site"]], frame.status)
    terms = json.loads(out)["chosen"]["terms"]
    assert [term["term"] for term in terms] == list(twin.terms_.index) == ["age", "site", "age:site"]
    np.testing.assert_allclose(terms[0]["upper"], -twin.effect("age").lower, atol=1e-6)
    pd.testing.assert_frame_equal(sx.load_model(tmp_path / "m").effect("site"), twin.effect("site"))
    assert (
        "The effects on status = ill" in page
        and "<td>rises</td>" in page
        and "whole fit was repeated" in page
    )
    assert ">$a$</text>" in page and "&lt;b&gt;" in page and "<b>" not in page


def test_each_pair_of_classes_has_its_effects(fit, monkeypatch):
    monkeypatch.setitem(_environment().filters, "svg", lambda chart: "")
    out, page = fit("stage", "--kernel", "additive")
    assert out.count("Effects on the log odds of") == page.count("<h2>The effects on") == 3
    assert "of stage = 2 against stage = 0" in out


def test_partial_dependence_is_the_mean_prediction(fit, frame, tmp_path, monkeypatch):
    found = []

    def keep(*arguments):
        found.extend(dependence.partial_dependence(*arguments))
        return found

    monkeypatch.setattr("separatrix.kernels.effects.views.partial_dependence", keep)
    monkeypatch.setitem(_environment().filters, "svg", lambda chart: "")
    assert (
        "partial dependence" in fit("status", "--positive", "ill", "--lambda", "0.001", "--gamma", "0.1")[1]
    )
    model, (age, site) = sx.load_model(tmp_path / "m"), found

    def mean_at(**value):
        return model.predict_proba(frame.assign(**value))[:, 0].mean()

    np.testing.assert_allclose(age.probabilities[1], [mean_at(age=x) for x in age.variable.grid[:, 0]])
    by_site = {level: mean_at(site=level) for level in site.variable.labels}
    np.testing.assert_allclose(site.probabilities[1], list(by_site.values()))
    assert site.spread == pytest.approx(frame.site.map(by_site).std(ddof=0))
