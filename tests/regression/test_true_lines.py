"""Defaults that must not mislead: maxima, predictions and survival times."""

import numpy as np
import pandas as pd
import pytest

import separatrix as sx


def patients(seed, count=150):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.integers(20, 85, count),
            "site": rng.choice(["east", "north", "west"], count),
            "sex": rng.choice(["f", "m"], count),
            "year": rng.integers(2018, 2024, count),
            "y": rng.integers(0, 2, count),
            "grade": rng.integers(0, 3, count),
            "time": np.ceil(rng.exponential(5, count)) / 10,
            "pair": np.arange(count) // 3,
        }
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("left", "options"),
    [
        ("Surv(time, y)", {}),
        ("grade", {"family": "multinomial"}),
        ("grade", {"family": "poisson", "strata": "pair"}),
        ("y", {"family": "conditional", "strata": "pair"}),
    ],
)
def test_an_ordinary_fit_has_one_maximum(seed, left, options):
    fit = sx.regress(f"{left} ~ age + sex", patients(seed), **options)
    assert fit.other_maxima.empty
    assert not fit.has_branches
    assert "maxima" not in str(fit)


def test_relative_hazards_stay_finite_beside_a_calendar_year():
    d = patients(0).assign(time=lambda d: d.time * np.exp(2020 - d.year))
    fit = sx.regress("Surv(time, y) ~ year + sex", d)
    hazards = fit.predict(pd.DataFrame({"year": [d.year.mean(), d.year.mean() + 1], "sex": "f"}))
    np.testing.assert_allclose(hazards, [1, np.exp(fit.params["year"])])


def test_times_are_tied_by_rounding_alone():
    d = patients(1)
    entry = np.random.default_rng(0).uniform(20, 80, len(d)).round(1)
    wanted = sx.regress("Surv(time, y) ~ age", d).params["age"]
    computed = sx.regress("Surv(time, y) ~ age", d.assign(time=(entry + d.time).round(1) - entry))
    assert computed.params["age"] == pytest.approx(wanted)
    assert "count as tied" in " ".join(str(computed).split())
    for times in (1.7e12 + 10 * d.time, 10.0 ** (-100 / d.time.rank(method="dense"))):
        assert sx.regress("Surv(time, y) ~ age", d.assign(time=times)).params["age"] == pytest.approx(wanted)


def test_a_negative_time_is_refused():
    d = patients(2)
    d.loc[7, "time"] = -999
    with pytest.raises(sx.InputError, match="-999"):
        sx.regress("Surv(time, y) ~ age", d)


def test_a_cell_without_rows_has_no_prediction():
    d = patients(3).query("not (site == 'west' and sex == 'm')")
    fit, new = sx.regress("y ~ site * sex", d), pd.DataFrame({"site": "west", "sex": ["m", "f"]})
    with pytest.warns(UserWarning, match="NaN for 1 row"):
        assert fit.predict(new).isna().tolist() == [True, False]
    with pytest.warns(UserWarning, match="NaN for 1 row"):
        assert fit.predict_interval(new).iloc[0].isna().all()
    assert fit.predict(d).notna().all()
