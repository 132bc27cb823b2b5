"""An outcome of each family is read exactly, from arrays, formulas, models and files, or it is refused."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from reading import read_file
from scipy import stats
from statsmodels.discrete.conditional_models import ConditionalLogit, ConditionalPoisson
from statsmodels.miscmodels.ordinal_model import OrderedModel

import separatrix as sx
from separatrix.core.errors import in_shell
from separatrix.stored.earlier.tables import table_of
from separatrix.table.reading import read_data

pytestmark = pytest.mark.filterwarnings("ignore")

RANKS = ["low", "mid", "high"]
rng = np.random.default_rng(0)
T = pd.DataFrame(
    {
        "x": rng.normal(size=36).round(2),
        "site": np.tile(["a", "b", "c"], 12),
        "word": rng.choice(RANKS, 36),
        "n": rng.poisson(2, 36),
        "hours": rng.integers(1, 9, 36),
        "days": rng.integers(1, 30, 36),
        "dead": rng.integers(0, 2, 36),
        "case": np.tile([1, 0, 0, 0], 9),
        "group": np.repeat(np.arange(9), 4),
    }
)
T["grade"] = pd.Categorical(T["word"], RANKS, ordered=True)
X = T[["x"]]


def poisson_glm(**options):
    return sm.GLM.from_formula("n ~ x + site", T, family=sm.families.Poisson(), **options)


@pytest.mark.parametrize(
    ("make", "family", "is_plain"),
    [
        (lambda: sm.MNLogit.from_formula("n ~ x + site", T), "multinomial", True),
        (lambda: OrderedModel.from_formula("grade ~ x + site", T, distr="logit"), "ordinal", True),
        (lambda: OrderedModel.from_formula("n ~ x + site", T), "ordinal", False),
        (lambda: sm.Poisson.from_formula("n ~ x + site", T), "poisson", True),
        (lambda: sm.NegativeBinomial.from_formula("n ~ x + site", T), "poisson", False),
        (poisson_glm, "poisson", True),
        (lambda: sm.PHReg.from_formula("days ~ x + site", T, status="dead"), "cox", True),
        (lambda: sm.PHReg.from_formula("days ~ x + site", T, ties="efron"), "cox", True),
    ],
)
def test_a_model_and_its_result_name_their_family_and_terms(make, family, is_plain):
    model = make()
    for given in (model, model.fit(disp=0, maxiter=2)):
        data = read_data(given, family=None)
        assert (data.family, data.is_plain) == (family, is_plain)
        assert data.design.terms == {"site": ["site[T.b]", "site[T.c]"], "x": ["x"]}
        assert data.design.references == {"site": "a"}


def test_a_model_brings_its_classes_weights_exposure_and_strata():
    labels, codes = read_data(OrderedModel(T["grade"], X), family=None).classes
    assert (labels.tolist(), codes.tolist()) == (RANKS, T["grade"].cat.codes.tolist())
    labels, codes = read_data(sm.MNLogit(T["word"], sm.add_constant(X)), family=None).classes
    assert (labels.tolist(), labels[codes].tolist()) == (sorted(RANKS), T["word"].tolist())
    counts = read_data(poisson_glm(exposure=T["hours"], freq_weights=T["days"]), family=None)
    assert counts.vectors["offset"] == pytest.approx(np.log(T["hours"]))
    assert counts.weights.tolist() == T["days"].tolist()
    for model, family in [
        (ConditionalLogit(T["case"], X, groups=T["group"]).fit(), "conditional"),
        (ConditionalPoisson(T["n"], X, groups=T["group"]), "poisson"),
        (sm.PHReg(T["days"], X, T["dead"], entry=np.zeros(36), strata=T["group"]), "cox"),
    ]:
        data = read_data(model, family=None)
        assert (data.family, data.strata.tolist()) == (family, T["group"].tolist())


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: sm.PHReg(T["days"], X).fit_regularized(alpha=1.0), "no plain maximum"),
        (lambda: sm.ZeroInflatedPoisson(T["n"], X), "no binary model, nor"),
        (lambda: sm.GLM(T["n"], X, sm.families.Poisson(sm.families.links.Sqrt())), "use a log link"),
        (lambda: sm.Poisson(T["n"], X, exposure=T["hours"] - 1), "no exposure"),
        (lambda: OrderedModel(T["grade"], X, distr=stats.uniform), "bounded"),
        (lambda: OrderedModel(T["grade"].cat.add_categories("top"), X), "No row has the class 'top'"),
        (lambda: sm.MNLogit(np.tile([0.2, 0.3, 0.5], (36, 1)), X.to_numpy()), "shares or counts"),
    ],
)
def test_a_model_that_cannot_be_read_exactly_is_refused(make, cause):
    model = make()
    with pytest.raises(sx.InputError, match=cause):
        read_data(model, family=None)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sx.min_errors(poisson_glm()), 'family="poisson"'),
        (lambda: sx.check_separation(X, T["n"]), 'family="poisson" for counts'),
        (lambda: sx.check_separation(X, T["word"]), 'give family="ordinal" for ranks or'),
        (lambda: read_data(X, T[["days", "dead"]], family=None), 'family="cox"'),
        (lambda: read_data(X, T["case"], family=None, strata=T["group"]), 'family="conditional"'),
        (lambda: read_data(X, T["case"], family="conditional"), "needs strata"),
        (lambda: read_data(X, T["days"], family="cox"), "time and event"),
        (lambda: read_data(X, T[["dead", "days"]], family="cox").outcome.survival(), "time first"),
        (lambda: read_data("Surv(days, days, dead) ~ x", T, family=None).observations(), "be the earlier"),
        (
            lambda: read_data("Surv(days, dead) ~ x + strata(site)", T, family=None, strata="site"),
            "beside it",
        ),
        (lambda: read_data(X, T["word"], family="ordinal").classes, "how the classes rank"),
        (lambda: read_data(X, T["x"], family="poisson").outcome.incidents(), "negative"),
        (lambda: read_data(X, T["n"], family="gamma"), "choose one of"),
    ],
)
def test_another_familys_outcome_is_refused_with_the_cure(call, cause):
    with pytest.raises(sx.InputError, match=cause):
        call()


@pytest.fixture
def load(tmp_path):
    T.assign(status=T["dead"] + 1).to_csv(tmp_path / "t.csv", index=False)

    def load(formula, **model):
        data = read_file(tmp_path / "t.csv", formula=formula, **model)
        with in_shell():
            table_of(data)
        return data

    return load


def test_a_file_gives_what_its_frame_does(load):
    labels, codes = load("word ~ x", family="ordinal", order=("low,mid,high",)).classes
    assert (labels.tolist(), labels[codes].tolist()) == (RANKS, T["word"].tolist())
    assert load("word ~ x", family="multinomial", order=("mid",)).classes[0].tolist() == [
        "mid",
        "high",
        "low",
    ]
    assert load("n ~ x", family="poisson").outcome.incidents().tolist() == T["n"].tolist()
    assert load("case ~ x", family="conditional", strata="group").strata.tolist() == T["group"].tolist()
    for data in (
        load("Surv(days, dead) ~ x"),
        load("Surv(days, status == 2) ~ x"),
        load("dead ~ x", time="days"),
    ):
        assert data.family == "cox"
        assert np.array_equal(np.column_stack(data.outcome.survival()[:2]), T[["days", "dead"]])


@pytest.mark.parametrize(
    ("formula", "model", "cause"),
    [
        ("n ~ x", {}, "--family poisson for counts"),
        ("word ~ x", {"family": "ordinal"}, "--order"),
        ("word ~ x", {"family": "ordinal", "order": ("low,high",)}, "list them all"),
        ("case ~ x", {"strata": "group"}, "--family conditional"),
        ("case ~ x", {"family": "conditional"}, "--strata"),
        ("Surv(days, status) ~ x", {}, "--positive"),
        ("Surv(days, dead) ~ x", {"family": "binomial"}, "--family cox"),
        ("Surv(days, dead) ~ x + days", {}, "cannot predict itself"),
        ("x ~ n", {"family": "poisson"}, "negative"),
    ],
)
def test_a_file_of_another_family_is_refused_with_the_cure(load, formula, model, cause):
    with pytest.raises(sx.InputError, match=cause):
        load(formula, **model)
