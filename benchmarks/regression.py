"""Firth's logistic regression: its speed, its memory, and the coverage of its intervals.

    python benchmarks/regression.py speed [--repeats 5]
    python benchmarks/regression.py memory
    python benchmarks/regression.py coverage [--tables 2000]
    python benchmarks/regression.py hard [--tables 2000]

speed     `regress` with every profile interval and likelihood-ratio test, beside the same from firthmodels
          with Numba, on synthetic data (see common.py). "rare" keeps a twentieth of the events. The two take
          turns, and the times are medians, after compilation. Both may use every core.
memory    The most that the process holds, beyond what it held with the data alone, at 1,000,000 x 20.
coverage  Tables with a rare dummy of large effect, so that many are separated. For each coefficient, the
          share of 95% intervals that hold its true value: over all tables, and over the separated ones.
hard      Small tables that are separated, wide, badly scaled or have rare dummies. A failure is an exception,
          or a NaN in the estimate, interval or test of a column that is not aliased.
"""

import numpy as np
from common import apart, arguments, brief, heading, peak_megabytes, row, synthetic, timed
from scipy.special import expit

import separatrix as sx

TRUTH = np.array([-1.0, 3.0, 1.0, -0.5])  # the intercept, a rare dummy, a common dummy and a measurement


def ours(X, y):
    fit = sx.regress(X, y)
    return fit.conf_int().to_numpy(), fit.pvalues


def theirs(X, y):
    from firthmodels import FirthLogisticRegression

    model = FirthLogisticRegression(backend="numba").fit(X, y).lrt()
    return np.roll(model.conf_int(method="pl"), 1, axis=0), model.lrt_pvalues_


def speed(options):
    for fit in (ours, theirs):
        fit(*synthetic(200, 3))
    print(heading("Rows x columns", "Ours, seconds", "firthmodels", "firthmodels / ours", "Limits differ by"))
    for rows, is_rare in [(5000, False), (5000, True), (100_000, False)]:
        X, y = synthetic(rows, 20)
        y = y * (np.arange(rows) % 20 == 0) if is_rare else y
        runs = [[timed(fit, X, y) for fit in (ours, theirs)] for _ in range(options.repeats)]
        own, peer = np.median([[seconds for _, seconds in run] for run in runs], axis=0)
        gap = np.abs(runs[0][0][0][0] - runs[0][1][0][0]).max()
        print(
            row(
                f"{rows:,} x 20" + ", rare" * is_rare,
                brief(own),
                brief(peer),
                f"{peer / own:.1f}",
                f"{gap:.0e}",
            )
        )


def peaks():
    str(sx.regress(*synthetic(5000, 3)))
    X, y = synthetic(1_000_000, 20)
    before = peak_megabytes()
    fit, seconds = timed(sx.regress, X, y)
    found = [("`regress`", seconds, peak_megabytes() - before)]
    seconds += timed(lambda: (fit.conf_int(), fit.pvalues))[1]
    found.append(("With all intervals and tests", seconds, peak_megabytes() - before))
    seconds += timed(fit.summary)[1]
    return X.nbytes / 1e6, [
        *found,
        ("With the summary, and so the verdict", seconds, peak_megabytes() - before),
    ]


def memory(_):
    data, steps = apart(peaks)
    print(heading("1,000,000 x 20", "Seconds", "MB beyond the data", f"Times the data's {data:.0f} MB"))
    for name, seconds, megabytes in steps:
        print(row(name, brief(seconds), f"{megabytes:.0f}", f"{megabytes / data:.1f}"))


def coverage(options):
    print(heading("Rows", "Tables", "Number", "Intercept", "Rare dummy", "Common dummy", "Measurement"))
    for rows in (30, 80):
        rng, covered, separated = np.random.default_rng(rows), [], []
        for _ in range(options.tables):
            X = np.c_[np.arange(rows) < rows // 8, np.arange(rows) % 2, rng.normal(size=rows)]
            fit = sx.regress(X, rng.random(rows) < expit(TRUTH[0] + X @ TRUTH[1:]))
            lower, upper = fit.conf_int().to_numpy().T
            covered.append((lower <= TRUTH) & (upper >= TRUTH))
            separated.append(fit.separation.kind != "none")
        for name, some in (("all", np.array(covered)), ("separated", np.array(covered)[separated])):
            print(row(rows, name, f"{len(some):,}", *(f"{share:.1%}" for share in some.mean(axis=0))))


def hard_table(seed):
    rng = np.random.default_rng(seed)
    columns = rng.integers(1, 7)
    rows = rng.integers(2, columns + 4) if seed % 5 == 0 else rng.integers(columns + 4, 80)
    shape = (columns, rows)
    kinds = [rng.normal(size=shape), rng.integers(0, 3, shape), rng.lognormal(0, 1.5, shape)]
    kinds += [rng.random(shape) < 0.5, rng.random(shape).argsort() < rng.integers(1, 4)]
    X = np.array(kinds)[rng.integers(len(kinds), size=columns), range(columns)].T
    scores = (X - X.mean(axis=0)) @ rng.normal(size=columns) * rng.choice([1, 3, 100])
    shifts = rng.choice([0, 0, 1e4], columns)
    return (X + shifts) * 10.0 ** rng.integers(-8, 9, columns), scores + rng.logistic(size=rows) > 0


def hard(options):
    failed, separated = [], 0
    for seed in range(options.tables):
        try:
            fit = sx.regress(*hard_table(seed))
            table = fit.table().query("note != 'aliased'")
            separated += fit.separation.kind != "none"
            if not np.isfinite(table[["coef", "std_error", "coef_lower", "coef_upper", "p"]]).all(axis=None):
                failed.append(seed)
        except (ArithmeticError, ValueError):
            failed.append(seed)
    print(heading("Tables", "Separated", "Failures", "Their seeds"))
    print(row(f"{options.tables:,}", f"{separated:,}", len(failed), failed))


COMMANDS = {"speed": speed, "memory": memory, "coverage": coverage, "hard": hard}

if __name__ == "__main__":
    options = arguments(__doc__, COMMANDS, repeats=5, tables=2000)
    COMMANDS[options.command](options)
