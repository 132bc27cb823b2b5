"""Firth's logistic regression: its speed, its memory, and the coverage of its intervals.

    python benchmarks/regression.py speed [--repeats 5]
    python benchmarks/regression.py separated [--repeats 5]
    python benchmarks/regression.py cox [--peer 10000]
    python benchmarks/regression.py memory
    python benchmarks/regression.py coverage [--tables 2000]
    python benchmarks/regression.py hard [--tables 2000]

speed     `regress` with every profile interval and likelihood-ratio test, beside the same from firthmodels
          with Numba, on synthetic data (see common.py). "rare" keeps a twentieth of the events. The two take
          turns, and the times are medians, after compilation. Both may use every core.
separated A fit with every profile interval, on tables with one separated dummy, beside firthmodels. Also a
          scan that tests each of 200 rare variants, and a bootstrap of the estimates; their times are for one
          fit. The two take turns, and the times are the least, by the clock: with their defaults, and on
          one thread.
cox       A Cox model with delayed entry, Efron's rule and a separated dummy, on 20 columns: the fit with its
          standard errors, and with every profile interval. lifelines, which gives Wald's, runs up to
          --peer rows.
memory    The most that the process holds, beyond what it held with the data alone, at 1,000,000 x 20.
coverage  Tables with a rare dummy of large effect, so that many are separated. For each coefficient, the
          share of 95% intervals that hold its true value: over all tables, and over the separated ones.
hard      Small tables that are separated, wide, badly scaled or have rare dummies. A failure is an exception,
          or a NaN in the estimate, interval or test of a column that is not aliased.
"""

import time
import warnings

import numpy as np
import pandas as pd
from common import apart, arguments, brief, heading, peak_megabytes, row, synthetic, timed
from scipy.special import expit
from threadpoolctl import threadpool_limits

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


def cpu_seconds(work, repeats=1):
    times = []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for _ in range(repeats):
            start = time.process_time()
            work()
            times.append(time.process_time() - start)
    return min(times)


def spared_table(rows, columns):
    """Rows with delayed entry, in which those with the first column's dummy have no event."""
    rng = np.random.default_rng(0)
    X = np.c_[rng.random(rows) < 0.08, rng.normal(size=(rows, columns - 1))]
    start, followed = rng.uniform(0, 1, rows), rng.exponential(1, rows)
    lasts = rng.exponential(np.exp(X @ rng.normal(size=columns) / np.sqrt(2 * columns)))
    return X, start, start + np.minimum(lasts, followed), (lasts < followed) & (X[:, 0] == 0)


def separated_cases():
    """Each is a name, its number of fits, and what we and the peer do; we take a number of threads."""
    from firthmodels import FirthCoxPH
    from firthmodels import FirthLogisticRegression as Firth

    for rows, columns in [(100, 5), (400, 15), (5000, 20), (30_000, 20)]:
        X, _, _, y = spared_table(rows, columns)
        yield (
            f"Logistic, {rows:,} x {columns}",
            1,
            lambda jobs, X=X, y=y: sx.regress(X, y, n_jobs=jobs).conf_int(),
            lambda X=X, y=y: Firth().fit(X, y).conf_int(method="pl"),
        )
    for rows, columns in [(100, 5), (400, 15)]:
        X, _, time, event = spared_table(rows, columns)
        yield (
            f"Cox, {rows:,} x {columns}",
            1,
            lambda jobs, X=X, y=np.c_[time, event]: sx.regress(X, y, family="cox", n_jobs=jobs).conf_int(),
            lambda X=X, y=(event, time): FirthCoxPH().fit(X, y).conf_int(method="pl"),
        )
    rng = np.random.default_rng(0)
    others, cases = rng.normal(size=(500, 4)), rng.random(500) < 0.15
    variants = [np.c_[g, others] for g in rng.binomial(2, rng.uniform(0.01, 0.05, 200), (500, 200)).T]
    yield (
        "A variant's test, 500 x 5",
        len(variants),
        lambda jobs: [sx.regress(X, cases, n_jobs=jobs).test("x0") for X in variants],
        lambda: [Firth().fit(X, cases).lrt(0) for X in variants],
    )
    X, _, _, y = spared_table(80, 4)
    resamples = [(X[rows], y[rows]) for rows in rng.integers(80, size=(200, 80)) if X[rows, 0].any()]
    yield (
        "A resample's estimate, 80 x 4",
        len(resamples),
        lambda jobs: [sx.regress(*resample, n_jobs=jobs).params for resample in resamples],
        lambda: [Firth().fit(*resample).coef_ for resample in resamples],
    )


def least_times(own, peer, repeats):
    """Ours and the peer's with their defaults, and then on one thread."""
    least = []
    for threads, jobs in ((None, -1), (1, 1)):
        turns, start = [], time.perf_counter()
        with threadpool_limits(threads), warnings.catch_warnings(action="ignore"):
            while len(turns) < repeats or time.perf_counter() < start + 2:
                turns.append([timed(own, jobs)[1], timed(peer)[1]])
        least.append(np.min(turns, axis=0))
    return np.array(least)


def separated(options):
    print(heading("Work", "Ours, ms", "firthmodels", "Ratio", "On one thread: ours", "firthmodels", "Ratio"))
    for name, fits, own, peer in separated_cases():
        pairs = 1000 * least_times(own, peer, options.repeats) / fits
        print(
            row(name, *(cell for a, b in pairs for cell in (brief(a), brief(b), f"{b / a:.2f}"))), flush=True
        )


def cox_times(rows, with_peer):
    X, start, stop, event = spared_table(rows, 20)
    table = pd.DataFrame(X).add_prefix("x").assign(start=start, stop=stop, event=event)
    fits = []
    own = cpu_seconds(
        lambda: fits.append(sx.regress("Surv(start, stop, event) ~ .", table, n_jobs=1)) or fits[-1].bse
    )
    times = [own, own + cpu_seconds(fits[0].conf_int)]
    if with_peer:
        from lifelines import CoxPHFitter

        times.append(cpu_seconds(lambda: CoxPHFitter().fit(table, "stop", "event", entry_col="start")))
    return times


def cox(options):
    cox_times(300, with_peer=False)
    print(heading("Rows", "Ours, CPU seconds", "With profile intervals", "lifelines"))
    for rows in (10_000, 100_000):
        print(row(f"{rows:,}", *[*map(brief, cox_times(rows, rows <= options.peer)), ""][:3]), flush=True)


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


COMMANDS = {
    "speed": speed,
    "separated": separated,
    "cox": cox,
    "memory": memory,
    "coverage": coverage,
    "hard": hard,
}

if __name__ == "__main__":
    options = arguments(__doc__, COMMANDS, repeats=5, tables=2000, peer=10_000)
    COMMANDS[options.command](options)
