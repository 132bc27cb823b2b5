"""Frames, formulas and models all lead to the same design."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import sparse

import separatrix as sx
from separatrix.table.reading import read_data, read_design

TABLE = pd.DataFrame(
    {
        "age": pd.array([50, 61, 47, None, 58, 70, 44, 66], "Int64"),
        "site": ["west", "East", "north", "west", "north", "East", "west", "north"],
        "grade": pd.Categorical(list("hllhlhhl"), ["none", "l", "h"], ordered=True),
        "smokes": pd.array([True, False, True, True, None, False, False, True], "boolean"),
        "seen": pd.to_datetime("1970-01-11") + pd.to_timedelta([0, 1, 2, 3, 4, 5, 6, 7.5], "D"),
        "y": ["no", "yes", "yes", "no", "no", "no", "no", "yes"],
    },
    index=list("abcdefgh"),
)
COMPLETE = TABLE.dropna()
X, y = COMPLETE.drop(columns="y"), COMPLETE["y"]
NAMES = ["age", "site=north", "site=west", "grade=h", "smokes", "seen"]
CODED = [
    [50, 0, 1, 1, 1, 10],
    [61, 0, 0, 0, 0, 11],
    [47, 1, 0, 0, 1, 12],
    [70, 0, 0, 1, 0, 15],
    [44, 0, 1, 1, 0, 16],
    [66, 1, 0, 0, 1, 17.5],
]
LIBRARIES = {
    "pandas": lambda frame: frame,
    "objects": lambda frame: frame.astype({"age": object, "site": object, "smokes": object}),
    "arrow types": lambda frame: LIBRARIES["pyarrow"](frame).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda frame: pl.from_pandas(frame).with_columns(
        pl.col("grade").cast(pl.String).cast(pl.Enum(["none", "l", "h"])), pl.col("site").cast(pl.Categorical)
    ),
    "pyarrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_each_type_of_column_in_each_library(library):
    frame = LIBRARIES[library](TABLE)
    data = read_data(LIBRARIES[library](TABLE.drop(columns="y")), frame["y"], missing="drop")
    design = data.design
    assert (design.names, design.matrix.tolist()) == (NAMES, CODED)
    assert design.terms["site"] == ["site=north", "site=west"]
    assert design.levels == {"site": ("East", "north", "west"), "grade": ("l", "h")}
    assert design.references == {"site": "East", "grade": "l"}
    assert (design.rows.tolist(), data.dropped.tolist()) == ([0, 1, 2, 5, 6, 7], [3, 4])
    assert data.outcome.values.tolist() == y.tolist()
    assert read_data("y ~ .", frame, missing="drop").design.matrix.tolist() == CODED


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_of_numbers_is_not_coded(make):
    design = read_design(make({"a": np.float32([1, 2]), "b": [3, 4], "c": [True, False]}))
    assert design.coding is None and design.X is design.matrix
    assert design.matrix.tolist() == [[1, 3, 1], [2, 4, 0]]
    assert design.eps[0] == np.finfo(np.float32).eps > design.eps[1]


@pytest.mark.parametrize(
    "dates",
    [
        ["1970-01-02", "1970-01-03"],
        [datetime.date(1970, 1, 2), datetime.date(1970, 1, 3)],
        pd.to_datetime(["1970-01-02 01:00+01:00", "1970-01-03 01:00+01:00"]),
    ],
)
def test_dates_count_days(dates):
    assert read_design(pd.DataFrame({"seen": dates})).matrix.tolist() == [[1], [2]]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (list("abcd"), "different text in every row"),
        (["1", "2", "?", "1"], r"'\?' in row 2 .* not a number"),
        (["1.5", "2.5", "1.5", "2.5"], "as text; convert the column to numbers"),
        (["1/2/2024", "3/2/2024"] * 2, "write dates like"),
        (["2024-01-31", "2024-02-30"] * 2, "'2024-02-30' in row 1"),
        ([1, "a", 1, "a"], "holds text"),
        (pd.to_timedelta([1, 2, 3, 4], "D"), "durations"),
    ],
)
def test_a_column_that_dummies_would_misread_is_refused(values, cause):
    with pytest.raises(sx.InputError, match=cause):
        read_design(pd.DataFrame({"x": values}))
    assert read_design(pd.DataFrame({"x": pd.Categorical(values)})).references.keys() == {"x"}


def test_new_rows_are_coded_alone_as_among_others():
    coding = read_design(X).coding
    for at in range(len(X)):
        assert read_design(COMPLETE.iloc[[at], ::-1], coding=coding).matrix.tolist() == [CODED[at]]
    with pytest.raises(sx.InputError, match=r"'site' has 'south' in row 0 .* not seen"):
        read_design(X.assign(site="south"), coding=coding)
    with pytest.raises(sx.InputError, match="where a date belongs"):
        read_design(X.assign(seen=1970), coding=coding)
    with pytest.raises(sx.InputError, match="not a number"):
        read_design(X.assign(age="old"), coding=coding)


def test_without_an_intercept_the_first_factor_has_every_dummy():
    design = read_design(X[["site", "grade"]], fit_intercept=False)
    assert design.names == ["site=East", "site=north", "site=west", "grade=h"]
    assert design.references == {"grade": "l"}
    for formula, flag in [("y ~ site + grade - 1", True), ("y ~ site + grade", False)]:
        twin = read_data(formula, COMPLETE, fit_intercept=flag).design
        assert not twin.fit_intercept and (twin.matrix == design.matrix).all()


def test_a_missing_value_is_refused_with_the_count():
    with pytest.raises(sx.InputError, match=r"'age' is missing .* row 3.*missing=\"drop\".*\(2 of 8\)"):
        sx.min_errors("y ~ .", TABLE)
    with pytest.raises(sx.InputError, match='"raise" or "drop"'):
        sx.min_errors("y ~ .", TABLE, missing="omit")


@pytest.mark.parametrize("store", [np.array, sparse.csr_array, pd.DataFrame, np.ma.masked_invalid])
def test_the_same_rows_are_dropped_from_everything(store):
    values = store(np.array([[0.0, 1], [np.nan, 2], [2, 0], [3, 0], [4, 5], [5, 6]]))
    labels = pd.Series([0, 1, None, 1, 0, 1], dtype="Int64")
    strata, weights = ["a", "a", "b", None, "c", "c"], [1, 2, 3, 4, np.nan, 6]
    data = read_data(
        values,
        labels,
        sample_weight=weights,
        strata=strata,
        family="conditional",
        offset=None,
        missing="drop",
    )
    assert (data.design.rows.tolist(), data.dropped.tolist()) == ([0, 5], [1, 2, 3, 4])
    assert sparse.csr_array(data.design.matrix).toarray().tolist() == [[0, 1], [5, 6]]
    assert (data.weights.tolist(), data.outcome.values.dtype) == ([1, 6], np.int64)
    assert {name: vector.tolist() for name, vector in data.vectors.items()} == {"strata": ["a", "c"]}


def test_a_vector_may_be_a_columns_name():
    for given in [("y ~ .", COMPLETE), (X, y)]:
        data = read_data(*given, sample_weight="age", strata="site", family="conditional")
        assert list(data.design.terms) == ["grade", "smokes", "seen"]
        assert (data.weights.tolist(), data.strata.tolist()) == (list(X.age), list(X.site.factorize()[0]))


def test_the_outcome_stays_raw():
    ranked = read_data("grade ~ age", COMPLETE).outcome
    labels, codes = ranked.categories()
    assert (labels.tolist(), codes.tolist(), ranked.is_ordered) == (["l", "h"], [1, 0, 0, 1, 1, 0], True)
    survival = read_data("Surv(age, y == 'yes') ~ site", TABLE, missing="drop", family=None).outcome
    assert (survival.form, survival.numbers()[0][:2].tolist()) == ("survival", [[50, 0], [61, 1]])
    assert len(survival.values) == 7
    with pytest.raises(sx.InputError, match="two classes"):
        sx.min_errors("Surv(age, smokes) ~ site", COMPLETE)
    with pytest.raises(sx.InputError, match="'y' is missing"):
        read_data("I(y == 'yes') ~ age", COMPLETE.assign(y=y.where(y == "no")))


@pytest.mark.parametrize("left", ["cbind(dead, alive)", "cbind(dead, n - dead)", "dead + alive"])
def test_grouped_counts_equal_their_trials(left):
    table = pd.DataFrame({"dose": [1, 2, 3, 4], "dead": [0, 1, 3, 4], "alive": [4, 2, 1, 0]}, list("pqrs"))
    table["n"] = table.dead + table.alive
    result = sx.min_errors(f"{left} ~ dose", table, certify=True)
    assert (result.upper, result.is_optimal, list(result.row_labels)) == (2, True, ["q", "r"])
    assert "predict success if this holds" in str(result)
    assert sx.verify(result.certificate, table[["dose"]], table[["dead", "alive"]]).upper == 2
    trials = table.dose.repeat(table.n), [0] * 4 + [1, 0, 0] + [1, 1, 1, 0] + [1] * 4
    twin = sx.min_overlap(trials[0].to_frame(), trials[1])
    assert sx.min_overlap(f"{left} ~ dose", table).upper == twin.upper
    depth = sx.regression_depth(f"{left} ~ dose", table, [1], -2.5, link="logit")
    assert depth == sx.regression_depth(
        table[["dose"]], table.dead / table.n, [1], -2.5, link="logit", sample_weight=table.n
    )


def test_results_name_the_callers_rows_after_rows_are_dropped():
    found = sx.check_separation("y ~ site", TABLE.assign(site=TABLE.site.drop("b")), missing="drop")
    assert (found.separated_rows.tolist(), list(found.separated_labels)) == ([0, 3, 5, 6], list("adfg"))
    assert found.dropped_rows.tolist() == [1]
    assert "for missing values" in str(found) and "site = west" in str(found)

    result = pickle.loads(pickle.dumps(sx.min_errors("y ~ age", TABLE, missing="drop")))
    wrong = (result.decision_function(TABLE.drop("d")) > 0) != (TABLE.y.drop("d") == "yes")
    assert list(result.row_labels) == list(wrong.index[wrong]) == list(TABLE.index[result.rows])
    assert result.dropped_rows.tolist() == [3] and "missing values: 1 row" in str(result)


@pytest.mark.filterwarnings("ignore")
def test_a_model_that_dropped_a_row_keeps_the_labels_and_the_names_of_the_classes():
    table = TABLE.astype({"age": float})
    model = smf.glm("y ~ age + site", table, family=sm.families.Binomial())
    found = sx.check_separation(model)
    assert list(found.separated_labels) == list(table.drop("d").index[found.separated_rows])
    assert "site = west have y = no" in str(found)
    result = sx.min_errors(model, certify=True)
    assert result.upper == sx.min_errors("y ~ age + site", table, missing="drop").upper
    assert "= no if this holds" in str(result)
    assert sx.verify(result.certificate, model).upper == result.upper


def test_a_sentence_shows_a_date_as_a_date():
    assert "seen > 1970-01-13" in str(sx.check_separation(X[["seen"]], X.seen > "1970-01-14"))


def test_a_formula_decides_whether_a_certificate_needs_an_intercept():
    result = sx.min_errors("y ~ age - 1", COMPLETE, certify=True)
    assert not sx.verify(result.certificate, "y ~ age - 1", COMPLETE).fit_intercept
    with pytest.raises(sx.CertificateError, match="no intercept"):
        sx.verify(result.certificate, "y ~ age", COMPLETE)
    result = sx.min_errors(X[["site"]], y, fit_intercept=False, certify=True)
    assert sx.verify(result.certificate, X[["site"]], y).upper == result.upper


def test_the_depth_of_a_row_of_a_frame():
    frame = X[["age", "grade"]]
    expected = sx.halfspace_depth([61, 0], np.array(CODED)[:, [0, 3]])
    for point in (frame.iloc[1], frame.iloc[[1]], {"grade": "l", "age": 61}, [61, 0]):
        assert sx.halfspace_depth(point, frame) == expected
    assert sx.halfspace_depth([61], TABLE[["age"]], missing="drop").dropped_rows == (3,)


@pytest.mark.parametrize("term", ["age**2", "age^2", "(age)**2", "log(age)**2"])
def test_a_power_that_collapses_is_pointed_out(term):
    with pytest.warns(UserWarning, match=r"is just .*age.*; for its power write I\("):
        sx.check_separation(f"y ~ site + {term}", COMPLETE)


@pytest.mark.filterwarnings("error")
def test_a_true_power_or_a_crossing_is_not():
    assert len(read_data("y ~ (age + seen)**2 + I(age**2)", COMPLETE).design.names) == 4


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("~ age", "no outcome"),
        ("y ~ y", "cannot predict itself"),
        ("y ~ agee", "mean 'age'"),
        ("cbind(y) ~ age", "cbind"),
    ],
)
def test_a_formula_that_does_not_fit_is_refused(formula, cause):
    with pytest.raises(sx.InputError, match=cause):
        sx.min_errors(formula, COMPLETE)
