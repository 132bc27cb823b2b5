import numpy as np
import pandas as pd
import pytest

from separatrix.table import limits

TEXT = """id,dose,site,stage,Body.Mass,exp,remark,y
1,1,north,1,60,5,,no
2,2,South,2,70,6,,yes
3,4,east,3,80,7,,no
4,8,South,1,90,8,late,yes
5,0,south,2,50,9,,yes
"""


def test_terms_hold_their_columns_and_factors_their_reference(load):
    data = load(TEXT, target=None, formula="y ~ site * dose + C(stage, Treatment(2))")
    stage = "C(stage, Treatment(2))"
    assert data.design.terms == {
        "site": ["site[T.north]", "site[T.South]"],
        "dose": ["dose"],
        stage: [f"{stage}[T.1]", f"{stage}[T.3]"],
        "site:dose": ["site[T.north]:dose", "site[T.South]:dose"],
    }
    assert data.design.references == {"site": "east", stage: "2"}
    assert data.design.fit_intercept
    assert list(data.X.columns) == data.design.names
    assert data.X["site[T.South]:dose"].tolist() == [0, 2, 0, 8, 0]
    assert data.classes == ("no", "yes")


@pytest.mark.parametrize("formula", ["y ~ site - 1", "y ~ 0 + site", "~ -1 + site"])
def test_without_an_intercept_a_factor_has_every_dummy(load, formula):
    design = load(TEXT, formula=formula).design
    assert (design.fit_intercept, design.references) == (False, {})
    assert design.X.sum().tolist() == [1, 1, 3]


@pytest.mark.parametrize(
    ("term", "values"),
    [
        ("Body.Mass", [60, 70, 80, 90, 50]),
        ("I(`Body.Mass` / 10)", [6, 7, 8, 9, 5]),
        ("Q('Body.Mass')", [60, 70, 80, 90, 50]),
        ("DOSE", [1, 2, 4, 8, 0]),
        ("exp", [5, 6, 7, 8, 9]),
        ("center(exp)", [-2, -1, 0, 1, 2]),
        ("sqrt(dose**2)", [1, 2, 4, 8, 0]),
        ("np.maximum(abs(dose), 2)", [2, 2, 4, 8, 2]),
        ("dose.clip(2)", [2, 2, 4, 8, 2]),
        ("I(site == 'South')", [0, 1, 0, 1, 1]),
    ],
)
def test_names_are_found_in_the_file(load, term, values):
    assert load(TEXT, formula=f"y ~ {term}").X.to_numpy().ravel().tolist() == values


def test_a_dot_is_every_column_with_no_other_part(load):
    data = load(TEXT, formula="y ~ . - SITE - exp", id="id", exclude=["remark"])
    assert data.design.names == ["dose", "stage", "Body.Mass"]


def test_missing_values_are_dropped_on_request_only_and_before_any_transform(load, refusal):
    text = TEXT.replace("3,4,east", "3,,east")
    formula = "y ~ center(dose) + site"
    assert "'dose' is empty in line 4" in refusal(text, formula=formula)
    data = load(text, formula=formula, drop_missing=True)
    assert data.dropped.tolist() == [2]
    assert data.design.names == ["center(dose)", "site[T.South]"]
    assert data.X["center(dose)"].tolist() == [-1.75, -0.75, 5.25, -2.75]


def test_grouped_data_take_a_right_side(load):
    data = load("x,s,n\n1,0,4\n2,2,5\n", successes="s", trials="n", formula="~ I(x**2)")
    assert data.X.to_numpy().ravel().tolist() == [1, 4, 4]


def test_float32_keeps_its_coarser_rounding(load, tmp_path):
    frame = pd.DataFrame({"x": np.float32([0.1, 0.2, 0.3]), "g": list("aba"), "y": [0, 1, 1]})
    frame.to_parquet(tmp_path / "data.parquet")
    X = load(tmp_path / "data.parquet", formula="y ~ x * g").X
    assert X["x"].dtype == X["x:g[T.b]"].dtype == np.float32


@pytest.mark.parametrize(
    ("formula", "part"),
    [
        ("y ~ log(dose)", "makes log(dose) -inf in line 6, where 'dose' is '0'"),
        ("y ~ stage + sqrt(3 - dose)", "no value in line 4, where 'dose' is '4';"),
        ("y ~ C(stage.map({1: 'a', 2: 'b'}))", "no value in line 4"),
        ("y ~ C(site, levels=['north', 'South'])", "'east'"),
        ("y ~ dosse", "Did you mean 'dose'?"),
        ("y ~ log(dosse)", "Did you mean 'dose'?"),
        ("y ~ dose - sight", "no column 'sight'"),
        ("y ~ log(dose", "cannot be read"),
        ("y ~ dose | site", "--strata"),
        ("y ~ dose + y", "cannot predict itself"),
        ("stage ~ dose", "--target is 'y' but --formula predicts 'stage'"),
        ("cbind(dose, stage) ~ site", "give one"),
    ],
)
def test_a_formula_that_does_not_fit_is_refused(refusal, formula, part):
    message = refusal(TEXT, formula=formula)
    assert part in message and "\n" not in message


def test_options_that_a_formula_rules_out(refusal):
    assert "--features" in refusal(TEXT, formula="y ~ dose", features=["site"])
    assert "give one" in refusal(TEXT, formula="y ~ dose", successes="stage", trials="exp")
    assert "SVMlight" in refusal("1 1:1\n-1 1:2\n", "data.svm", formula="y ~ x1")


def test_too_many_dummies_are_refused_before_they_are_built(refusal, monkeypatch):
    monkeypatch.setattr(limits, "FORMULA_COLUMNS", 12)
    assert "up to 16 predictors" in refusal(TEXT, formula="y ~ site:C(dose)")
    monkeypatch.setattr(limits, "LEVELS", 4)
    assert "'dose' has 5 categories" in refusal(TEXT, formula="y ~ C(dose)")


def test_grouped_rows_count_once_each_even_without_trials(load):
    text = "x,s,n\n1,0,4\n0,0,0\n2,2,5\n9,3,3\n"
    data = load(text, successes="s", trials="n", formula="~ center(x) + log(x) + sqrt(x - 1)")
    assert data.X["center(x)"].tolist() == [-2, -1, -1, 6]
    assert data.X["log(x)"].tolist() == np.log([1, 2, 2, 9]).tolist()


@pytest.fixture(params=["parquet", "csv"])
def flags(request, tmp_path):
    flag, other = [True, False, True, False], [True, True, False, False]
    frame = pd.DataFrame({"flag": flag, "is new": other, "x": [1, 2, 3, 4], "y": [0, 1, 1, 0]})
    if request.param == "csv":
        return frame.to_csv(index=False).replace("True", "true").replace("False", "false")
    frame.to_parquet(tmp_path / "data.parquet")
    return tmp_path / "data.parquet"


@pytest.mark.parametrize(
    ("term", "values"),
    [
        ("I(flag == True)", [1, 0, 1, 0]),
        ("I(flag != 1)", [0, 1, 0, 1]),
        ("I(flag == 'true')", [1, 0, 1, 0]),
        ("I(flag.isin(['false']))", [0, 1, 0, 1]),
        ("I(~flag)", [0, 1, 0, 1]),
        ("I(flag & (x > 1))", [0, 0, 1, 0]),
        ("I(flag + `is new`)", [2, 1, 1, 0]),
        ("I(Q('is new') * x)", [1, 2, 0, 0]),
        ("np.where(flag, x, -1)", [1, -1, 3, -1]),
        ("x.where(flag, 0)", [1, 0, 3, 0]),
        ("center(flag)", [0.5, -0.5, 0.5, -0.5]),
    ],
)
def test_true_and_false_are_booleans_in_a_computation(load, flags, term, values):
    data = load(flags, formula=f"y ~ {term}")
    assert data.design.terms == {term: [term]}
    assert data.X[term].tolist() == values


def test_true_and_false_are_a_factor_on_their_own(load, flags):
    design = load(flags, formula="y ~ flag + I(flag * x) + C(`is new`, Treatment('true'))").design
    assert design.names == ["flag[T.true]", "I(flag * x)", "C(`is new`, Treatment('true'))[T.false]"]
    assert load(flags, formula="y ~ C(flag, Treatment(True))").X.iloc[:, 0].tolist() == [0, 1, 0, 1]


def test_a_comparison_that_can_never_hold_is_refused(refusal):
    assert "in quotes, as in '1'" in refusal(TEXT, formula="y ~ I(stage == 2)", categorical=["stage"])
    message = refusal(TEXT, formula="y ~ I(`Body.Mass` == '60')")
    assert "has `Body.Mass` == '60', but column 'Body.Mass' holds numbers" in message


@pytest.mark.parametrize(
    ("term", "values"),
    [
        ("I(`body mass` + body_mass)", [11, 22, 33]),
        ("I(`body mass` + `body-mass`)", [101, 202, 303]),
        ("I(`body mass index` - `body mass`)", [4, 4, 4]),
        ("I(`g` == 'big')", [1, 0, 1]),
        ("{`body mass` * body_mass}", [10, 40, 90]),
    ],
)
def test_names_in_backticks_do_not_collide(load, term, values):
    text = "body mass,body_mass,body-mass,body mass index,g,y\n"
    text += "1,10,100,5,big,0\n2,20,200,6,low,1\n3,30,300,7,big,1\n"
    assert load(text, formula=f"y ~ {term}").X[term.strip("{}")].tolist() == values
