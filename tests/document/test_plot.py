from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse

import separatrix as sx
from separatrix.classify import charts as models
from separatrix.classify.costs import CostsAndPriors


@pytest.fixture
def ax():
    return Figure().subplots()


def example(name):
    table = pd.read_csv(Path(__file__).parents[2] / "examples" / f"{name}.csv")
    return table.drop(columns="y"), table.y


@pytest.fixture(scope="module")
def vaso():
    X, y = example("vaso")
    return sx.min_errors(X, y), X, y


@pytest.fixture(scope="module")
def tuned():
    X, y = example("hemophilia75")
    return sx.TunedKernelLogistic(costs={1: 3}, priors={1: 0.2}).fit(X, y), X, y


def ringed(ax):
    return np.vstack([line.get_xydata() for line in ax.lines if line.get_markerfacecolor() == "none"])


def test_the_plane_rings_the_errors_and_draws_the_rule(vaso, ax):
    result, X, y = vaso
    assert sx.plot.plane(result, sparse.csr_array(X), y, ax=ax) is ax
    assert sorted(ringed(ax).tolist()) == sorted(X.to_numpy()[result.rows].tolist())
    line = ax.collections[-1].get_paths()[0].vertices
    assert len(line) >= 2 and np.allclose(line @ result.coef + result.intercept, 0)


def test_scores_ring_the_errors(vaso, ax):
    result, X, y = vaso
    sx.plot.scores(result, X, y, ax=ax)
    assert np.allclose(np.sort(ringed(ax)[:, 0]), np.sort(X.to_numpy()[result.rows] @ result.coef))


def test_rows_on_the_plane_are_not_among_those_to_remove(ax):
    X, y = example("foodstamp")
    assert len(ringed(sx.plot.scores(sx.min_overlap(X, y), X, y, ax=ax))) == 6


def test_a_histogram_keeps_each_row_on_its_side_however_far_out(vaso, ax):
    rng = np.random.default_rng(0)
    X, y, weights = rng.standard_cauchy((5000, 2)), rng.integers(2, size=5000), rng.integers(3, size=5000)
    result = vaso[0]
    sx.plot.scores(result, X, y, sample_weight=weights, ax=ax)
    (heights, edges, _), (errors, *_) = (patch.get_data() for patch in ax.patches[2:])
    wrong = (y == 1) & (X @ result.coef + result.intercept <= 0)
    assert errors.sum() / heights.sum() == pytest.approx(weights[wrong].sum() / weights[y == 1].sum())
    assert np.array_equal(errors, np.where(edges[1:] <= -result.intercept, heights, 0))
    assert "far out" in ax.get_xlabel()


def test_a_constant_rule_can_be_drawn(vaso, ax):
    result, X, y = vaso
    constant = replace(result, coef=np.zeros(2), intercept=1.0)
    assert len(ringed(sx.plot.scores(constant, X, y, ax=ax))) == 19
    assert len(ringed(sx.plot.plane(constant, X, y, ax=Figure().subplots()))) == 19


def test_bounds_and_baselines(vaso, ax):
    upper, lower = (line.get_ydata() for line in sx.plot.bounds(vaso[0], ax=ax).lines)
    assert (upper[0], upper[-1], lower[0], lower[-1]) == (19, 3, 0, 3)
    assert [bar.get_width() for bar in sx.plot.baselines(*vaso, ax=Figure().subplots()).patches] == [19, 7, 3]


def test_the_surface_holds_every_candidate(tuned, ax):
    model = tuned[0]
    cells = sx.plot.tuning_surface(model, ax=ax).collections[0].get_array().compressed()
    assert sorted(cells) == sorted(model.path_["score"])


def test_the_expected_cost_is_the_populations(tuned, ax):
    model, X, y = tuned
    missed = (model.predict(X) != y).groupby(y).mean()
    widths = [bar.get_width() for bar in sx.plot.expected_cost(model, X, y, ax=ax).patches]
    assert widths == pytest.approx([0.8, 0.6, 0.8 * missed[0] + 0.6 * missed[1]])
    assert sx.plot.calibration(model, X, y, ax=Figure().subplots()).get_xlabel().endswith("of 1")


def test_true_probabilities_are_calibrated_in_a_biased_sample(ax):
    rng = np.random.default_rng(0)
    probability = rng.beta(1, 4, 200_000)
    positive = rng.random(len(probability)) < probability
    kept = positive | (rng.random(len(probability)) < 0.25)
    costs_priors = CostsAndPriors.read(None, {1: 0.2}, np.arange(2), np.bincount(positive[kept]))
    models.calibration(ax, probability[kept], positive[kept], np.ones(kept.sum()), costs_priors, "yes")
    predicted, observed = ax.lines[-1].get_data()
    assert len(predicted) == 12 and np.allclose(predicted, observed, atol=0.02)


def test_other_data_are_refused(vaso, tuned):
    result, X, y = vaso
    for draw, arguments, cause in [
        (sx.plot.scores, (result, X.iloc[:, :1], y), "1 columns"),
        (sx.plot.scores, (result, X.iloc[:, ::-1], y), "another order"),
        (sx.plot.scores, (result, X, y + 1), "labels"),
        (sx.plot.bounds, (tuned[0],), "min_errors"),
        (sx.plot.tuning_surface, (sx.TunedSVC(),), "not fitted"),
        (sx.plot.calibration, (sx.MinErrorClassifier().fit(X, y), X, y), "no probabilities"),
    ]:
        with pytest.raises(sx.InputError, match=cause):
            draw(*arguments)


def test_a_notebook_shows_the_bounds_and_keeps_names_as_text(vaso):
    shown = replace(vaso[0], feature_names=("<b>", "x"))._repr_html_()
    assert "3, proved" in shown and "3, 17, 23" in shown and "not outliers" in shown
    assert "&lt;b&gt;" in shown and "<b>" not in shown
    assert "2 to 3, not closed" in replace(vaso[0], lower=2, is_optimal=False)._repr_html_()
