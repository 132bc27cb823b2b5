"""Data frames as people have them, and results as people print them."""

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


def test_text_is_refused_with_the_call_that_helps():
    with pytest.raises(sx.InputError, match=r"'site'.*get_dummies"):
        sx.check_separation(X.assign(site=list("ababa")), y)


def test_printing_a_result_shows_the_rule_and_no_control_character():
    shown = str(sx.min_errors(X.rename(columns={"dose": "dose\x1b"}), y))
    assert shown.startswith("Fewest errors (n_co): 1, proved\n") and "dose\\x1b" in shown
