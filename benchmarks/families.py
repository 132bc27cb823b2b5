"""The check for separation in the families beside the binomial.

    python benchmarks/families.py speed
    python benchmarks/families.py growth
    python benchmarks/families.py levels [--rows N]

speed   `check_separation` beside statsmodels' fit of the same model, on 100,000 rows of 20 standard normal
        columns. Its slowest models get a tenth of the rows. "planted" makes the last column a dummy that is
        1 on 1% of the rows, all with the lowest outcome. Ours is the median of three runs.
growth  Ten times the rows: the time for 500,000 over that for 50,000.
levels  Poisson with 5,000 fixed effects and 5 measurements, as a sparse matrix of dummies and as `strata`,
        beside the one linear programme that finds the same rows, in HiGHS.

Times are CPU seconds.
"""

import time
import warnings

import numpy as np
from common import arguments, brief, heading, row
from scipy import sparse
from scipy.optimize import linprog

import separatrix as sx

ROWS = {"multinomial": 100_000, "ordinal": 10_000, "poisson": 100_000, "conditional": 10_000, "cox": 10_000}


def cpu(call, *args, repeats=1, **kwargs):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = call(*args, **kwargs)
        times.append(time.process_time() - start)
    return result, float(np.median(times))


def table(family, rows, planted):
    """Four classes or ranks, counts of mean 1, sets of one case and four controls, or 70% events."""
    rng = np.random.default_rng(0)
    X, strata = rng.standard_normal((rows, 20)), None
    score, marked = X.sum(axis=1) / 20**0.5, planted & (np.arange(rows) % 100 == 0)
    if family == "multinomial":
        y = (X @ rng.normal(0, 0.2, (20, 4)) + rng.gumbel(size=(rows, 4))).argmax(axis=1) * ~marked
    elif family == "ordinal":
        y = np.digitize(score + rng.logistic(size=rows), [-1, 0, 1]) * ~marked
    elif family == "poisson":
        y = rng.poisson(np.exp(score / 2)) * ~marked
    elif family == "conditional":
        utility, strata = (score + rng.gumbel(size=rows) - 99 * marked).reshape(-1, 5), np.arange(rows) // 5
        y = 1 * (utility == utility.max(axis=1, keepdims=True)).ravel()
    else:
        y = np.column_stack([rng.exponential(np.exp(-score)), (rng.random(rows) < 0.7) & ~marked])
    if planted:
        X[:, -1] = marked
    return X, y, strata


def check(family, X, y, strata, planted):
    found, seconds = cpu(sx.check_separation, X, y, family=family, strata=strata, repeats=3)
    assert found.kind == ("quasi-complete" if planted else "none")
    return seconds


def fit(family, X, y, strata):
    import statsmodels.api as sm
    from statsmodels.discrete.conditional_models import ConditionalLogit
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    make = {
        "multinomial": lambda: sm.MNLogit(y, sm.add_constant(X)),
        "ordinal": lambda: OrderedModel(y, X, distr="logit"),
        "poisson": lambda: sm.Poisson(y, sm.add_constant(X)),
        "conditional": lambda: ConditionalLogit(y, X, groups=strata),
        "cox": lambda: sm.PHReg(y[:, 0], X, y[:, 1]),
    }
    model = make[family]()
    with warnings.catch_warnings(action="ignore"):
        return cpu(model.fit, disp=0, **{"method": "bfgs"} if family == "ordinal" else {})[1]


def speed(options):
    print(heading("Family", "Ours, seconds", "statsmodels", "On rows", "Ours / statsmodels"))
    for family in options.sets or ROWS:
        for planted in (False, True):
            ours = check(family, *table(family, 100_000, planted), planted)
            peer = fit(family, *table(family, ROWS[family], planted))
            name = family + planted * ", planted"
            print(row(name, brief(ours), brief(peer), f"{ROWS[family]:,}", brief(ours / peer)))


def growth(options):
    print(heading("Family", "50,000 rows", "500,000 rows", "Ratio"))
    for family in options.sets or ROWS:
        for planted in (False, True):
            few, many = (check(family, *table(family, n, planted), planted) for n in (50_000, 500_000))
            print(row(family + planted * ", planted", brief(few), brief(many), f"{many / few:.1f}"))


def linear_programme(X, y):
    """Maximise the sum of t, with 0 <= t <= 1 and x . b + t <= 0 where y = 0, and x . b = 0 elsewhere."""
    zeros, (others, columns) = np.flatnonzero(y == 0), X[y > 0].shape
    solved = linprog(
        np.append(np.zeros(columns), -np.ones(len(zeros))),
        sparse.hstack([X[zeros], sparse.eye_array(len(zeros))]),
        np.zeros(len(zeros)),
        sparse.hstack([X[y > 0], sparse.csr_array((others, len(zeros)))]),
        np.zeros(others),
        [(None, None)] * columns + [(0, 1)] * len(zeros),
    )
    return zeros[solved.x[columns:] > 0.5]


def levels(options):
    rng, rows = np.random.default_rng(0), options.rows
    level, X = rng.integers(5000, size=rows), rng.standard_normal((rows, 5))
    y = rng.poisson(np.exp(X.sum(axis=1) / 5 + rng.normal(-1, 1.5, 5000)[level]))
    dummies = sparse.csr_array((np.ones(rows), level, np.arange(rows + 1)))
    wide = sparse.hstack([X, dummies[:, 1:]], format="csr")
    expected, peer = cpu(linear_programme, sparse.hstack([X, dummies], format="csr"), y)
    print(heading("Given as", "Separated rows", "Ours", "HiGHS", "HiGHS / ours"))
    for name, given, strata in [("sparse dummies", wide, None), ("strata", X, level)]:
        found, ours = cpu(sx.check_separation, given, y, family="poisson", strata=strata, repeats=3)
        assert np.array_equal(found.separated_rows, expected)
        print(row(name, f"{len(expected):,}", brief(ours), brief(peer), brief(peer / ours)))


COMMANDS = {"speed": speed, "growth": growth, "levels": levels}

if __name__ == "__main__":
    options = arguments(__doc__, COMMANDS, rows=100_000)
    COMMANDS[options.command](options)
