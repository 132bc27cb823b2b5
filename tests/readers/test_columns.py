from datetime import datetime

import numpy as np
import pytest


def table(*cells):
    return "x,y\n" + "".join(f"{cell},{k % 2}\n" for k, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "parts"),
    [
        (["7", "<5", "9"], ["'x' has '<5' in line 3", "not a number", "--categorical"]),
        (["<5", "<5", "<5", "9"], ["'9' in line 5", "'<5' in line 2"]),
        (["1", "", "3"], ["'x' is empty in line 3", "--drop-missing", "1 of 3"]),
        (["a", "b", "NA", "a"], ["'NA' in line 4", "--drop-missing"]),
        (["1", "-inf"], ["'-inf' in line 3", "finite"]),
        (["1", "1e999"], ["line 3", "finite"]),
        (["Ann", "Bob", "Cy", "Di"], ["every row", "--id", "--exclude"]),
        ([f"p{k}" for k in range(30)] + ["p1"], ["nearly every row", "--id"]),
        (["5%", "7%", "5%", "7%"], ["'5%' in line 2", "unit"]),
        (["$5", "$7", "$5", "$7"], ["'$5' in line 2", "unit"]),
        (["01/02/2024", "03/02/2024"] * 2, ["'01/02/2024' in line 2", "2024-01-31"]),
        (["01/02/24", "23/02/24"] * 2, ["'01/02/24' in line 2", "2024-01-31"]),
        (["23/02/2024", "02/23/2024", "24/02/2024"], ["'02/23/2024' in line 3", "one way"]),
        (["23.02.2024", "30.02.2024"], ["'30.02.2024' in line 3", "date"]),
        (["a", "#DIV/0!", "b", "a"], ["'#DIV/0!' in line 3", "--drop-missing"]),
        (["2024-01-05", "soon"], ["'soon' in line 3", "date"]),
        (["2024-01-05", "2024-02-30"], ["'2024-02-30' in line 3", "date"]),
        (["", ""], ["no values", "--exclude"]),
    ],
)
def test_a_doubtful_column_is_refused_by_cell(refusal, cells, parts):
    message = refusal(table(*cells))
    assert all(part in message for part in parts), message


def test_spellings_of_a_label_are_one_level_and_the_user_is_told(load):
    data = load(table("Caf\u00e9", "Cafe\u0301", " CAF\u00c9", "None", "Caf\u00e9", "None"))
    assert data.coding.terms[0].levels == ("Caf\u00e9", "None")
    assert data.X["x=None"].tolist() == [0, 0, 0, 1, 0, 1]
    assert "count as one label" in data.notes[0]


def test_categorical_takes_cells_as_written(load):
    assert load(table("AA", "Aa", "aa", "AA"), categorical=["x"]).coding.terms[0].levels == (
        "AA",
        "Aa",
        "aa",
    )
    assert load(table("10", "2", "3+", "2"), categorical=["x"]).coding.names == ["x=10", "x=3+"]


def test_dates_are_days_since_1970(load):
    data = load(table("1970-01-03", "1969-12-31 12:00", "1970-01-01T06:00:00Z"))
    assert data.X["x"].tolist() == [2, -0.5, 0.25]
    assert data.coding.terms[0].kind == "date"


@pytest.mark.parametrize(
    "spelling",
    ["%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%d-%B-%Y", "%d%b%Y", '"%B %d, %Y"'],
)
@pytest.mark.parametrize("time", ["", " %H:%M", " %I:%M:%S %p"])
def test_dates_that_can_be_read_one_way_only(load, spelling, time):
    moments = [datetime(1970, 5, 2, 18), datetime(1970, 1, 23, 6), datetime(1969, 12, 1, 12)]
    pattern = '"' + spelling.strip('"') + time + '"'
    data = load(table(*(moment.strftime(pattern) for moment in moments), ""), drop_missing=True)
    assert data.X["x"].tolist() == ([121.75, 22.25, -30.5] if time else [121, 22, -31])


def test_dropping_counts_rows_and_forgets_their_levels(load):
    data = load("x,g,z,y\n1,a,,0\n,c,,1\n3,b,,1\n4,a,,\n5,b,,0\n", exclude=["z"], drop_missing=True)
    assert data.coding.names == ["x", "g=b"]
    assert data.rows.tolist() == [0, 2, 4]
    assert data.dropped.tolist() == [1, 3]
    assert "Dropped 2 of 5 rows" in data.notes[0]


def test_choosing_columns(load):
    text = 'key,a,"b, c",d,w,y\n007,1,2,3,1,0\n008,4,5,6,2,1\n'
    assert load(text, features=["d, A"]).coding.names == ["d", "a"]
    data = load(text, exclude=["b, c"], id="key", weight="w")
    assert data.coding.names == ["a", "d"]
    assert data.row_names(np.array([1, 0])) == ["008", "007"]
    assert data.weights.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("options", "part"),
    [
        ({"target": "outcom"}, "Did you mean 'outcome'?"),
        ({"target": "outcome", "features": ["age,zzz"]}, "no column 'zzz', which --features names"),
        ({"target": "outcome", "features": ["outcome"]}, "cannot predict itself"),
        ({"target": "outcome", "weight": "outcome"}, "give each its own"),
        ({"target": "outcome", "weight": "w"}, "'w' has -2 in line 3; weights must be"),
        ({"target": "outcome", "weight": "age"}, "total weight of zero"),
        ({"target": "outcome", "positive": "maybe"}, "holds 'no', 'yes'"),
        ({"target": None}, "--target"),
        ({"successes": "age"}, "--trials"),
    ],
)
def test_options_that_do_not_fit_the_file(refusal, options, part):
    assert part in refusal("age,w,outcome\n0,1,no\n2,-2,yes\n", **options)


def test_columns_of_one_name_are_refused_only_if_used(load, refusal):
    text = "a,b,a,y\n1,2,3,0\n4,5,6,1\n"
    assert "Columns 1 and 3" in refusal(text)
    assert load(text, exclude=["a"]).coding.names == ["b"]


def test_a_row_counter_among_the_predictors_is_pointed_out(load):
    assert "--id" in load(table(*range(1, 21))).notes[0]


def test_classes(load, refusal):
    assert load("x,y\n1,10\n2,9.0\n3,9\n").classes == (9, 10)
    flipped = load("x,y\n1,-1\n2,1\n", positive="-1.0")
    assert (flipped.classes, flipped.positive.tolist()) == ((1, -1), [True, False])
    assert load("x;y\n1;0,0\n2;1,0\n3;1\n").classes == (0, 1)
    assert "'inf' in line 3" in refusal("x,y\n1,0\n2,inf\n")
    assert "one class only ('yes')" in refusal("x,y\n1,yes\n2,yes \n")
    three = "x,y\n1,yes\n2,no\n3,yse\n4,yes\n5,no\n"
    assert "'yse', first in line 4" in refusal(three)
    rest = load(three, positive="YES")
    assert rest.classes == ("not yes", "yes")
    assert "'no', 'yse'" in rest.notes[0]


def test_grouped_rows_become_weighted_observations(load, refusal):
    grouped = {"successes": "s", "trials": "n"}
    data = load("x,s,n\n1,0,4\n2,2,5\n3,0,0\n4,3,3\n", **grouped)
    assert data.X["x"].tolist() == [1, 2, 2, 4]
    assert data.rows.tolist() == [0, 1, 1, 3]
    assert data.positive.tolist() == [False, False, True, True]
    assert data.weights.tolist() == [4, 3, 2, 3]
    assert "line 3; counts cannot be negative, nor successes outnumber" in refusal(
        "x,s,n\n1,0,4\n2,6,5\n", **grouped
    )
    assert "0.5 in line 2" in refusal("x,s,n\n1,0.5,4\n2,1,5\n", **grouped)
    assert "failures only" in refusal("x,s,n\n1,0,4\n2,0,5\n", **grouped)


def test_a_column_that_costs_most_rows_is_named_with_its_cure(load, refusal):
    text = "x,remark,y\n1,late,0\n2,moved,1\n3,late,1\n,,0\n5,,1\n6,,0\n7,,1\n"
    hint = "Leaving out 'remark' with --exclude would keep 6 rows."
    assert refusal(text).endswith(hint) and load(text, drop_missing=True).notes[-1].endswith(hint)
    assert "--exclude" not in refusal(text, exclude=["remark"])


def test_one_class_against_the_rest_has_labels_of_one_type(load):
    assert load("x,y\n1,1\n2,2\n3,3\n", positive="2").classes == ("not 2", "2")


def test_the_decimal_comma_is_found_beside_no_break_spaces_and_long_minus_signs(load):
    assert load("x;y\n15\u00a0089,73;0\n1\u202f200,5;1\n").X["x"].tolist() == [15089.73, 1200.5]
    assert load("x;y\n\u22121,5;0\n2;1\n").X["x"].tolist() == [-1.5, 2]
