"""Data frames as people have them, and results as people print them."""

import numpy as np
import pandas as pd
import pytest

import separatrix as sx

X = pd.DataFrame({"dose": [1.0, 2, 3, 4, 5]}, index=[10, 11, 13, 14, 17])
y = pd.Series([0, 1, 0, 1, 1], index=X.index)


@pytest.mark.parametrize("solve", [sx.check_separation, sx.min_errors, sx.min_overlap])
def test_the_same_index_in_another_order_is_refused(solve):
    with pytest.raises(sx.InputError, match=r"y\.loc\[X\.index\]"):
        solve(X, y.sort_values())
    with pytest.raises(sx.InputError, match="sample_weight"):
        solve(X, y, sample_weight=X.dose[::-1])


def test_an_unrelated_index_pairs_by_position():
    assert sx.min_errors(X, y.reset_index(drop=True)).upper == 1


def test_text_in_an_array_is_refused_with_the_cure():
    with pytest.raises(sx.InputError, match="give a data frame"):
        sx.check_separation(X.assign(site=list("ababa")).to_numpy(), y)


def test_printing_a_result_shows_the_rule_and_no_control_character():
    shown = str(sx.min_errors(X.rename(columns={"dose": "dose\x1b"}), y))
    assert shown.startswith("Fewest errors (n_co): 1, proved\n") and "dose\\x1b" in shown


def tied_frame():
    """Quasi-complete, but only to within the rounding of the first column's float32."""
    a, b = np.float32([0.1, 0.2, 0.3, 0.4, 0.7, 0.9, 0.0]), np.array([0.1, 0.2, 0.3, 0.4, 0.7, 0.1, 0.8])
    a, b = np.append(a, np.float32([0.6, 0.8])), np.append(b, [0.6, 0.8])
    return pd.DataFrame({"a": a, "b": b}), [0, 1, 0, 1, 0, 1, 0, 0, 1]


@pytest.mark.parametrize("fill", [0, 0.0, np.nan, 0.5])
@pytest.mark.parametrize("columns", ["a", "ab"])
def test_a_sparse_frame_gives_the_dense_frames_answer(columns, fill):
    dense, labels = tied_frame()
    frame = dense.astype({name: pd.SparseDtype(dense[name].dtype, fill) for name in columns})
    found, expected = sx.check_separation(frame, labels), sx.check_separation(dense, labels)
    assert (
        found.kind
        == expected.kind
        == "quasi-complete"
        != sx.check_separation(dense.astype(float), labels).kind
    )
    assert found.separated_rows.tolist() == expected.separated_rows.tolist() == [5, 6]
    assert sx.verify(found.certificate, dense, labels).kind == "quasi-complete"
    fits = [sx.MinErrorClassifier().fit(table, labels).upper_ for table in (frame, dense)]
    assert fits[0] == fits[1]


@pytest.mark.parametrize("dtype", ["Sparse[float]", "Sparse[int]", pd.SparseDtype(int, 3)])
def test_sparse_columns_of_any_fill_value(dtype):
    assert sx.min_errors(X.astype(dtype), y).upper == 1


def test_a_sparse_frame_of_dummies_and_one_with_a_gap():
    assert sx.min_errors(pd.get_dummies(y, sparse=True), y).upper == 0
    with pytest.raises(sx.InputError, match=r"'dose' is missing \(NaN\) in row 2"):
        sx.min_errors(X.where(X != 3).astype("Sparse[float]"), y)
